// The hard rasterizer: which face each pixel centre sees.
//
// Coverage is decided on corners snapped to 1/256 of a pixel, with exact edge functions and a top-left rule, so faces
// that share an edge neither crack nor overlap. A face may be of any size and may cross the camera's plane. Ties in
// depth go to the lower face number. Both back ends give the same bits.
#pragma once

#include "compute/algorithm/fixed_sum.h"
#include "render/raster/depth_buffer.h"

namespace penumbra::internal {

/// What a pixel centre sees. The background is {-1, 0, 0, 0}.
template <class T>
struct alignas(16) Fragment {
  int32_t face;
  /// Perspective-correct weights of the face's second and third corners.
  T u, v;
  /// Camera z.
  T depth;

  [[nodiscard]] PENUMBRA_HD Vec3<T> weights() const { return {1 - u - v, u, v}; }
};

class Rasterizer {
 public:
  /// Holds the memory to draw up to `faces` faces into images of up to `extent`.
  Rasterizer(const Device& device, Extent extent, int64_t faces) : depth_(device, extent, faces) {}

  /// Draws the mesh from each camera and writes every pixel of `out`, which has one image a camera.
  void rasterize(const Device& device, MeshView<float> mesh, Span<const Projection<float>> cameras,
                 Images<Fragment<float>> out, Culling culling = Culling::none) const;

  /// For a pass that reads the keys itself.
  [[nodiscard]] const DepthBuffer& depth_buffer() const { return depth_; }

 private:
  DepthBuffer depth_;
};

/// The exact gradient by the positions of the fragments' (u, v, depth), with each pixel keeping its face. `sums` is
/// scratch with three sums a vertex. T is float or double.
template <class T>
void rasterize_backward(const Device& device, MeshView<T> mesh, Span<const Projection<T>> cameras,
                        Images<const Fragment<T>> fragments, Images<const Vec3<T>> grad_fragments,
                        const FixedSums& sums, Span<Vec3<T>> grad_positions);

}  // namespace penumbra::internal
