// Depth peeling (Everitt, Interactive Order-Independent Transparency, 2001): a layer is drawn under the keys that won
// the pixels of the last.
#pragma once

#include "compute/kernel/for_each.cuh"
#include "render/raster/draw_input.h"
#include "render/raster/pixels.h"

namespace penumbra::internal {

/// What lies behind a key has one whose upper half is less than this.
PENUMBRA_HD inline uint32_t peel_depth_of(uint64_t key) {
  // One surface that is listed twice, with its corners in another order, may differ by this many last bits.
  constexpr uint32_t rounding = 2;
  const auto nearness = static_cast<uint32_t>(key >> 32);
  return nearness > rounding ? nearness - rounding : 0;
}

/// A layer's depths were found from unsnapped corners, and differ a little from its keys. So those are worked out
/// again.
template <class Source, class Pixel>
struct FindPeelDepths {
  Source source;
  Rows faces;
  Images<const Pixel> layer;
  Images<uint32_t> peel_depths;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    const int32_t number = face_number(layer(view, y, x));
    peel_depths(view, y, x) = peel_depth_of(faces.has(number) ? key_at(view, y, x, number) : 0);
  }

  [[nodiscard]] PENUMBRA_HD uint64_t key_at(int view, int y, int x, int32_t number) const {
    const typename Source::Camera camera = source.cameras[view];
    const Face ids = source.faces[number];
    const auto vertices = source.vertices(view);
    const typename Source::Vertex corners[3]{vertices[ids.x], vertices[ids.y], vertices[ids.z]};
    const ScreenFace face(camera, to_screen(camera, corners[0]), to_screen(camera, corners[1]),
                          to_screen(camera, corners[2]));
    const PixelBox& box = face.box;
    if (x < box.left || x >= box.right || y < box.top || y >= box.bottom) return 0;
    if (!drawn_as_small(face)) return WideFace(face, camera, corners, Culling::none).key(x, y, number);
    const SmallFace small(face.corners, box, 0);
    return depth_key(small.nearness_at(small.edges(x - box.left, y - box.top)), number);
  }
};

/// `draw_depth`, but of what lies behind `layer`, unless that is empty. The layer was drawn from the same source.
template <class Source, class Pixel>
[[nodiscard]] DepthKeys draw_behind(Lease& lease, const Source& source, Extent extent, Images<const Pixel> layer,
                                    Culling culling = Culling::none) {
  if (layer.empty()) return draw_depth(lease, source, extent, culling);
  const Images<uint32_t> peel_depths = lease.take<uint32_t>(extent);
  for_each_pixel(
      lease.device(), "find peel depths", extent,
      FindPeelDepths<Source, Pixel>{source, fragment_faces(lease.device(), source.faces.size()), layer, peel_depths});
  return draw_depth(lease, Peeled<Source>{source, peel_depths}, extent, culling);
}

}  // namespace penumbra::internal
