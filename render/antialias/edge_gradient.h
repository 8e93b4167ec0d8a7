#pragma once

#include "render/raster/rasterizer.h"

namespace penumbra::internal {

/// Adds the gradient that an image gets from the motion of its silhouettes, occlusions and intersections. It completes
/// the exact gradients within surfaces, and takes the image to be continuous across faces that share a vertex.
/// `image` and `grad_image` are [views, height, width, channels]. `sums` is scratch with three sums a vertex.
void edge_gradient(const Device& device, MeshView<float> mesh, Span<const Projection<float>> cameras,
                   Images<const Fragment<float>> fragments, Span<const float> image, Span<const float> grad_image,
                   const FixedSums& sums, Span<Vec3f> grad_positions);

}  // namespace penumbra::internal
