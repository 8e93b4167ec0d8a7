// The first half of the hard rasterizer: the winning depth key of every pixel.
#pragma once

#include "compute/runtime/buffer.h"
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

  [[nodiscard]] PENUMBRA_HD PixelBox tile(int row, int column) const {
    return {column * tile_side, row * tile_side, min((column + 1) * tile_side, keys.extent.width),
            min((row + 1) * tile_side, keys.extent.height)};
  }
};

class DepthBuffer {
 public:
  /// Holds the memory to draw up to `faces` faces into images of up to `extent`.
  DepthBuffer(const Device& device, Extent extent, int64_t faces);

  /// Makes room for another number of faces. Allocates.
  void reserve(const Device& device, int64_t faces);

  /// Draws the mesh into images of `extent`, one a camera. The caller must set all keys and flags back to zero
  /// before the next draw: as it reads them, or with `erase`. The CPU's threads may draw at once, each in a `place` of
  /// its own, which leaves that many times `extent` free before it.
  [[nodiscard]] DepthKeys draw(const Device& device, MeshView<float> mesh, Span<const Projection<float>> cameras,
                               Extent extent, Culling culling, int place = 0) const;

  static void erase(const Device& device, DepthKeys drawn);

  /// A face that is too large for one warp, with the number of tiles of all that were queued before it.
  struct QueuedFace {
    uint64_t first_tile;
    int32_t view, face;
  };

 private:
  int views_;
  Buffer<uint64_t> keys_;
  Buffer<TileFlag> touched_;
  /// Has room for every face in every view of a launch, so it cannot overflow.
  Buffer<QueuedFace> queue_;
  Buffer<uint64_t> queue_state_;
};

}  // namespace penumbra::internal
