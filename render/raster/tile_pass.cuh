// The pass that ends a draw: it hands each pixel's key to a functor, and leaves the depth buffer empty.
#pragma once

#include "compute/kernel/for_each.cuh"
#include "compute/kernel/unrolled.h"
#include "render/raster/depth_buffer.h"

namespace penumbra::internal {

/// A reader may have `fetch(key)`, whose result it is then given after the key. A GPU thread fetches for all its pixels
/// before it reads one, so that the waits overlap.
template <class Reader>
concept FetchingReader = requires(const Reader& reader) { reader.fetch(0); };

template <class Reader>
PENUMBRA_HD void read_key(const Reader& reader, int view, int y, int x, uint64_t key) {
  if constexpr (FetchingReader<Reader>) {
    reader(view, y, x, key, reader.fetch(key));
  } else {
    reader(view, y, x, key);
  }
}

/// A reader may also have `read_run`, with which the CPU reads a row of a tile at once.
template <class Reader>
void read_run(const Reader& reader, int view, int y, int left, int count, const uint64_t* keys) {
  if constexpr (requires { reader.read_run(view, y, left, count, keys); }) {
    reader.read_run(view, y, left, count, keys);
  } else {
    for (int k = 0; k < count; ++k) read_key(reader, view, y, left + k, keys[k]);
  }
}

#ifdef __CUDACC__
/// A block for each tile; each warp takes every eighth row. The last views come first, as they are still in the cache.
template <class Reader>
__global__ void __launch_bounds__(block_size)
    take_keys_kernel(Predecessor predecessor, DepthKeys drawn, int first_view, const __grid_constant__ Reader reader) {
  predecessor.wait();
  constexpr int rows = DepthKeys::tile_side / pixel_block_rows;
  const int view = first_view + static_cast<int>(gridDim.z - 1 - blockIdx.z);
  int32_t& flag = drawn.touched(view, static_cast<int>(blockIdx.y), static_cast<int>(blockIdx.x)).raised;
  const auto x = static_cast<int>(blockIdx.x * DepthKeys::tile_side + threadIdx.x);
  const auto y = [](int row) {
    return static_cast<int>(blockIdx.y * DepthKeys::tile_side + threadIdx.y) + row * pixel_block_rows;
  };
  const auto for_each_row = [&](const auto& body) {
    unrolled<rows>([&](int row) {
      if (x < drawn.keys.extent.width && y(row) < drawn.keys.extent.height) body(row);
    });
  };
  if (flag == 0) return for_each_row([&](int row) { read_key(reader, view, y(row), x, 0); });
  uint64_t keys[rows] = {};
  for_each_row([&](int row) { keys[row] = drawn.keys(view, y(row), x); });
  __syncthreads();
  if (threadIdx.x + threadIdx.y == 0) flag = 0;
  // No key is cleared while its load is under way, as the store would hold later loads up.
  const auto clear = [&](int row) { drawn.keys(view, y(row), x) = 0; };
  if constexpr (FetchingReader<Reader>) {
    decltype(reader.fetch(0)) fetched[rows];
    unrolled<rows>([&](int row) { fetched[row] = reader.fetch(keys[row]); });
    for_each_row([&](int row) {
      if (keys[row] != 0) clear(row);
      reader(view, y(row), x, keys[row], fetched[row]);
    });
  } else {
    for_each_row([&](int row) { reader(view, y(row), x, keys[row]); });
    // Whole rows, so that memory sees no partial sectors of what was never loaded.
    for_each_row(clear);
  }
}

/// Calls `launch_group(blocks, first_view)` for grids of `across` x `down` blocks a view that together hold all views.
template <class LaunchGroup>
void for_each_view_group(int views, int down, int across, const LaunchGroup& launch_group) {
  constexpr int most_grid_layers = 65535;
  for (int first = 0; first < views; first += most_grid_layers)
    launch_group(dim3(across, down, min(most_grid_layers, views - first)), first);
}
#endif

/// Calls `reader(view, y, x, key)` for every pixel, and sets keys and flags to zero.
template <class Reader>
void take_keys(const Device& device, const char* name, DepthKeys drawn, const Reader& reader) {
  const Extent tiles = drawn.touched.extent;
#ifdef __CUDACC__
  if (device.is_cuda()) {
    return for_each_view_group(tiles.views, tiles.height, tiles.width, [&](dim3 blocks, int first_view) {
      launch(device, name, {blocks, dim3(warp_size, pixel_block_rows)}, take_keys_kernel<Reader>, drawn, first_view,
             reader);
    });
  }
#endif
  for_each_task(device, name, int64_t{tiles.views} * tiles.height, [&](int64_t task) {
    const Reader local = reader;
    const auto view = static_cast<int>(task / tiles.height);
    const auto row = static_cast<int>(task % tiles.height);
    for (int y = drawn.tile(row, 0).top; y < drawn.tile(row, 0).bottom; ++y) {
      uint64_t* keys = &drawn.keys(view, y, 0);
      for (int column = 0; column < tiles.width; ++column) {
        const PixelBox box = drawn.tile(row, column);
        if (drawn.touched(view, row, column).raised != 0) {
          read_run(local, view, y, box.left, box.width(), keys + box.left);
          std::fill_n(keys + box.left, box.width(), 0);
        } else {
          for (int x = box.left; x < box.right; ++x) read_key(local, view, y, x, 0);
        }
      }
    }
    std::fill_n(&drawn.touched(view, row, 0), tiles.width, TileFlag{});
  });
}

}  // namespace penumbra::internal
