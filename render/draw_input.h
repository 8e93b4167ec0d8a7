// What the CPU's and the GPU's schedules for drawing faces share.
#pragma once

#include "render/depth_buffer.h"

namespace penumbra {

/// The tiles that a box of pixels overlaps.
PENUMBRA_HD inline PixelBox tiles_under(const PixelBox& box) {
  const auto tile = [](int pixel) { return static_cast<int>(static_cast<unsigned>(pixel) / DepthKeys::tile_side); };
  return {tile(box.left), tile(box.top), tile(box.right - 1) + 1, tile(box.bottom - 1) + 1};
}

/// The part of a box in the tile that comes `index`th, by rows, among those under it.
PENUMBRA_HD inline PixelBox part_in_tile(const PixelBox& box, int index) {
  constexpr int side = DepthKeys::tile_side;
  const PixelBox tiles = tiles_under(box);
  const int left = (tiles.left + index % tiles.width()) * side;
  const int top = (tiles.top + index / tiles.width()) * side;
  return {max(left, box.left), max(top, box.top), min(left + side, box.right), min(top + side, box.bottom)};
}

struct DrawInput {
  MeshView<float> mesh;
  Span<const Projection<float>> cameras;
  Culling culling;
  DepthKeys out;

  PENUMBRA_HD void touch(int view, const PixelBox& box) const {
    const PixelBox tiles = tiles_under(box);
    uint8_t* flags = &out.touched(view, tiles.top, tiles.left);
    raise(flags);
    if (tiles.width() + tiles.height() == 2) return;
    for (int row = 0; row < tiles.height(); ++row) {
      for (int column = 0; column < tiles.width(); ++column) raise(flags + row * out.touched.extent.width + column);
    }
  }

 private:
  /// Thousands of faces share a flag. Stores to one address queue up, while reads of it hit the nearest cache.
  PENUMBRA_HD static void raise(uint8_t* flag) {
    if (*flag == 0) *flag = 1;
  }
};

}  // namespace penumbra
