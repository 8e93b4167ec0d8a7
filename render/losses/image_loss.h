// Drawing, comparing with target images and the whole backward pass, fused so that no image is ever written. The
// gradient is the exact one within surfaces plus the edge gradient at their boundaries.
#pragma once

#include "compute/algorithm/fixed_sum.h"
#include "render/raster/depth_buffer.h"

namespace penumbra::internal {

/// RGBA from vertex colors, with alpha 1 on the mesh and all 0 off it, against bytes over 255: the squared error.
struct ColorTarget {
  Images<const Rgba8> pixels;
};

/// The mask alone against costs as in SilhouetteTarget, for meshes that near, far or the camera's plane cut.
struct CoverageTarget {
  Images<const int8_t> costs;
};

/// Normals, from vertex normals, and depths, where the mesh and the target both have one. Each error e costs
/// sqrt(e^2 + tolerance^2) - tolerance, which is square within the tolerance and linear beyond it.
struct SurfaceTarget {
  /// (n + 1) / 2 in bytes, with alpha 0 where unknown. May be empty.
  Images<const Rgba8> normals;
  /// 0 where unknown. May be empty.
  Images<const float> depths;
  float normal_weight = 1;
  float normal_tolerance = 0.05F;
  float depth_weight = 1;
  float depth_tolerance = 0.002F;
};

struct ImageLossOutputs {
  /// Written, one a view, unweighted. Color and coverage give the loss less that of an empty image.
  Span<float> losses;
  /// Added to: `factor` times the gradients of the weighted sum of the losses.
  Span<Vec3f> grad_positions;
  Span<Vec3f> grad_attributes;
  float factor = 1;
};

class ImageLoss {
 public:
  /// `pixels_per_unit` is about how far a unit step moves a vertex in an image.
  ImageLoss(const Device& device, Extent extent, float pixels_per_unit);

  /// Makes room for a mesh of this size. Allocates.
  void reserve(const Device& device, int64_t vertices, int64_t faces);

  /// Target is one of the three above. `attributes` are the vertices' colors or normals, or empty if it needs none.
  /// `weights` is a factor of at most about 1 on each view's gradient; empty for all 1.
  template <class Target>
  void compare(const Device& device, MeshView<float> mesh, Span<const Vec3f> attributes,
               Span<const Projection<float>> cameras, const Target& target, Span<const float> weights,
               const ImageLossOutputs& outputs) const;

  /// Empty between comparisons, and free for another pass to draw in.
  [[nodiscard]] const DepthBuffer& depth_buffer() const { return depth_; }

 private:
  Extent extent_;
  float bound_;
  DepthBuffer depth_;
  /// Position and attribute of each vertex side by side, so that a pixel's additions fall in few cache lines.
  FixedSums vertex_sums_;
  FixedSums loss_sums_;
};

}  // namespace penumbra::internal
