// The first half of the hard rasterizer: the winning depth key of every pixel.
#pragma once

#include "render/raster/coverage.h"

namespace penumbra::internal {

/// Thousands of faces share a flag, and stores to one sector of a GPU's cache queue up, so each flag has its own.
struct alignas(32) TileFlag {
  int32_t raised;
};

/// Keys, and a flag for each square tile that may hold any, so that readers skip the empty parts of an image.
struct DepthKeys {
  static constexpr int tile_side = 32;

  Images<uint64_t> keys;
  Images<TileFlag> touched;

  PENUMBRA_HD static Extent tiles_of(Extent extent) {
    return {extent.views, divide_up(extent.height, tile_side), divide_up(extent.width, tile_side)};
  }

  /// Empty keys, from an operator's scratch.
  static DepthKeys take(Lease& lease, Extent extent) {
    const Extent tiles = tiles_of(extent);
    return {{lease.take_zeros<uint64_t>(extent.pixels()).data(), extent},
            {lease.take_zeros<TileFlag>(tiles.pixels()).data(), tiles}};
  }

  [[nodiscard]] PENUMBRA_HD PixelBox tile(int row, int column) const {
    return {column * tile_side, row * tile_side, min((column + 1) * tile_side, keys.extent.width),
            min((row + 1) * tile_side, keys.extent.height)};
  }
};

/// Adds to keys that were taken from the lease or an older one. It also draws PlacedVertices and CutOutVertices.
template <class Source>
void draw_into(Lease& lease, const Source& source, DepthKeys keys, Culling culling);

/// Draws WorldVertices<float> or ClipVertices, plain or Peeled, which have been checked, into images of `extent`.
/// Before the lease ends, the caller must set the keys back to zero: with `take_keys` as it reads them, or with
/// `erase`.
template <class Source>
[[nodiscard]] DepthKeys draw_depth(Lease& lease, const Source& source, Extent extent, Culling culling = Culling::none) {
  const DepthKeys keys = DepthKeys::take(lease, extent);
  draw_into(lease, source, keys, culling);
  return keys;
}

void erase(const Device& device, DepthKeys drawn);

}  // namespace penumbra::internal
