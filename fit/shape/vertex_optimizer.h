// Gradient descent on the vertices of a mesh whose faces stay the same.
#pragma once

#include "fit/shape/smoother.h"
#include "fit/solver/state.h"

namespace penumbra::internal {

/// How the vertices move during one stage.
struct Pace {
  /// About the farthest that a vertex moves in the first step and in the last.
  float first_step = 0, last_step = 0;
  /// See Smoother.
  float stiffness = 0;
  /// The weight of the prior that evens out curvature.
  float bending = 0;
  /// The share of the way to the middle of its neighbours that a vertex slides along the surface in each step.
  float relaxation = 0;

  /// If not 0, every vertex is taken to have edges this long: an uneven mesh's tiny faces would feel huge forces.
  float even_spacing = 0;
};

/// Adam on the smoothed force per area, with its update smoothed again.
class VertexOptimizer {
 public:
  /// The bending prior holds the curvatures to `rest_curvatures`, which must outlive this, if they are given.
  VertexOptimizer(const Device& device, const DeviceMesh& mesh, const Pace& pace,
                  Span<const float> rest_curvatures = {});

  /// The curvature at each vertex now.
  [[nodiscard]] Buffer<float> curvatures(const Device& device) const;

  [[nodiscard]] Surface surface() const { return {{positions_, faces_}, topology_.view()}; }
  [[nodiscard]] Span<Vec3f> gradient() const { return gradient_; }
  void step(const Device& device, const Clock* clock) const;

  /// What a step knows of the surface around a vertex.
  struct alignas(16) Patch {
    Vec3f normal;
    float area;
    /// To the middle of the neighbours, along the surface.
    Vec3f slide;
    float squared_spacing;
  };

 private:
  void measure_patches(const Device& device) const;

  Pace pace_;
  Span<const float> rest_curvatures_;
  Span<Vec3f> positions_;
  Span<const Face> faces_;
  Topology topology_;
  Smoother smoother_;
  Buffer<Vec3f> gradient_;
  Buffer<Patch> patches_;
  Buffer<float> curvatures_, strains_;
  Buffer<Vec4f> field_;
  /// Adam's first moment, and in w its second.
  Buffer<Vec4f> moments_;
  Buffer<uint32_t> largest_moment_;
};

}  // namespace penumbra::internal
