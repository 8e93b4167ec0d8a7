// What each pixel centre sees through a lens. Straight edges curve there, so instead of walking over faces this follows
// each pixel's own ray through a tree of them. That is exact for faces of any size, out to a fisheye's 180 degrees.
#pragma once

#include <span>

#include "geometry/query/tree.h"
#include "penumbra/rasterize.h"

namespace penumbra::internal {

class LensRasterizer {
 public:
  /// The mesh must stay where and as it is.
  LensRasterizer(const Device& device, MeshView<float> mesh);

  /// Writes every pixel of `out`, which has one image for each of the perspective `cameras`. Faces that share an edge
  /// leave no crack, and ties in depth go to the lower face number.
  void rasterize(const Device& device, std::span<const Camera> cameras, Images<Fragment<float>> out,
                 Culling culling) const;

 private:
  FaceTree tree_;
};

}  // namespace penumbra::internal
