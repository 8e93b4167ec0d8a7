// The hard rasterizer: which face each pixel centre sees.
//
// Coverage is decided on corners snapped to 1/256 of a pixel, with exact edge functions and a top-left rule, so faces
// that share an edge neither crack nor overlap. A face may be of any size and may cross the camera's plane. Ties in
// depth go to the lower face number. Both back ends give the same bits.
#pragma once

#include "compute/buffer.h"
#include "geometry/camera.h"
#include "geometry/mesh.h"

namespace penumbra {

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

enum class Culling { none, back };

class Rasterizer {
 public:
  /// Holds the memory to draw up to `faces` faces into images of up to `extent`.
  Rasterizer(const Device& device, Extent extent, int64_t faces);

  /// Draws the mesh from each camera and writes every pixel of `out`, which has one image a camera.
  void rasterize(const Device& device, MeshView<float> mesh, Span<const Projection<float>> cameras,
                 Images<Fragment<float>> out, Culling culling = Culling::none) const;
};

}  // namespace penumbra
