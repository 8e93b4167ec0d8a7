// Drawing, comparing with target images and the whole backward pass, fused so that no image is ever written. The
// gradient is the exact one within surfaces plus the edge gradient at their boundaries.
#pragma once

#include "compute/kernel/table.h"
#include "render/losses/loss_options.h"
#include "render/raster/depth_buffer.h"

namespace penumbra::internal {

/// RGBA from vertex colors, with alpha 1 on the mesh and all 0 off it, against bytes over 255: the squared error.
struct ColorTarget {
  Images<const Rgba8> pixels;
};

/// Powers of two that bring a pixel's terms to about 1, where the sums expect them.
struct TermScales {
  float position = 1, attribute = 1, loss = 1;
};

/// RGB or RGBA from vertex colors against floats, both of any size: the squared error where the mesh is.
struct FloatColorTarget {
  Table<const float> pixels;
  /// In the device's memory.
  const TermScales* scales;
};

/// The mask alone against costs as in `silhouette_loss`, for meshes that near, far or the camera's plane cut.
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
  /// The gradients of the weighted sum of the losses.
  Span<Vec3f> grad_positions;
  Span<Vec3f> grad_attributes;
};

/// Target is one of those above, but for floats. `attributes` are the vertices' colors or normals, or empty if it needs
/// none.
template <class Target>
void image_loss(const Device& device, const Drawing<float>& drawing, In<Vec3f> attributes, const Target& target,
                const ImageLossOutputs& outputs, Scratch& scratch, const LossOptions& options);

/// The second half of that, for keys that were drawn of `safe`, which has been checked. It erases them.
template <class Target>
void compare_drawn(Lease& lease, const Drawing<float>& safe, DepthKeys drawn, In<Vec3f> attributes,
                   const Target& target, const ImageLossOutputs& outputs, const LossOptions& options);

}  // namespace penumbra::internal
