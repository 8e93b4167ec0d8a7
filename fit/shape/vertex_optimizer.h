// Adam (Kingma and Ba 2015) on the vertices of a mesh whose faces stay the same. With the preconditioner P of Nicolet
// et al. (2021), the gradient per area g and the step size a, a step is x -= a P Adam(P g).
#pragma once

#include "fit/observations/half_space.h"
#include "fit/shape/crossing_guard.h"
#include "fit/shape/rest_shape.h"
#include "geometry/topology/preconditioner.h"

namespace penumbra::internal {

/// How the vertices move during one phase.
struct StepSettings {
  /// About the farthest that a vertex moves in the first step and in the last.
  float first_step = 0, last_step = 0;
  /// Of the preconditioner.
  float stiffness = 0;
  /// The weight of the prior that evens out curvature.
  float bending = 0;
  /// The share of the way to the middle of its neighbours that a vertex slides along the surface in each step.
  float relaxation = 0;

  /// If not 0, every vertex is taken to have edges this long: an uneven mesh's tiny faces would get huge gradients.
  float even_spacing = 0;
  /// For a given mesh, the weight of the prior that keeps each vertex in its place among its neighbours.
  float tension = 0;
  /// The thinnest that a wall or a slit may become.
  float gap = 0;
  int steps_per_review = 10;
  HalfSpace allowed{};
};

class VertexOptimizer {
 public:
  /// The priors hold the mesh to `rest`, which must outlive this, unless that is null.
  VertexOptimizer(const Device& device, const DeviceMesh& mesh, const StepSettings& settings,
                  const RestShape* rest = nullptr);

  /// The mesh as it is now.
  [[nodiscard]] RestShape rest_shape(const Device& device) const;

  [[nodiscard]] Surface surface() const { return {{positions_, faces_}, topology_.view()}; }
  [[nodiscard]] Span<Vec3f> gradient() const { return gradient_; }
  void step(const Device& device, const Clock* clock) const;
  void review() { guard_.review(); }

  /// What a step knows of the surface around a vertex.
  struct alignas(16) Patch {
    Vec3f normal;
    float area;
    /// To the middle of the neighbours, along the surface.
    Vec3f tangential_laplacian;
    float squared_spacing;
  };

 private:
  void measure_patches(const Device& device) const;

  StepSettings settings_;
  const RestShape* rest_;
  Span<Vec3f> positions_;
  Span<const Face> faces_;
  Topology topology_;

  CrossingGuard guard_;
  Buffer<Vec3f> gradient_, proposed_;
  Buffer<Patch> patches_;
  Buffer<float> curvatures_, strains_;
  /// The second and third are the preconditioner's.
  Buffer<Vec4f> field_, even_, odd_;
  /// Adam's first moment, and in w its second.
  Buffer<Vec4f> moments_;
  Buffer<uint32_t> largest_moment_;
};

}  // namespace penumbra::internal
