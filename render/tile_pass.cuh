// The pass that ends a draw: it hands each pixel's key to a functor, and leaves the depth buffer empty.
#pragma once

#include "compute/for_each.cuh"
#include "render/depth_buffer.h"

namespace penumbra {

#ifdef __CUDACC__
/// A block for each tile; each warp takes every eighth row.
template <class Reader>
__global__ void __launch_bounds__(block_size)
    take_keys_kernel(DepthKeys drawn, int first_view, const __grid_constant__ Reader reader) {
  constexpr int rows = DepthKeys::tile_side / pixel_block_rows;
  const int view = first_view + static_cast<int>(blockIdx.z);
  uint8_t& flag = drawn.touched(view, static_cast<int>(blockIdx.y), static_cast<int>(blockIdx.x));
  const bool touched = flag != 0;
  const auto x = static_cast<int>(blockIdx.x * DepthKeys::tile_side + threadIdx.x);
  const auto top = static_cast<int>(blockIdx.y * DepthKeys::tile_side + threadIdx.y);
  const auto inside = [&](int row) {
    return x < drawn.keys.extent.width && top + row * pixel_block_rows < drawn.keys.extent.height;
  };
  uint64_t keys[rows] = {};
  if (touched) {
#pragma unroll
    for (int row = 0; row < rows; ++row) {
      if (inside(row)) keys[row] = drawn.keys(view, top + row * pixel_block_rows, x);
    }
    __syncthreads();
    if (threadIdx.x + threadIdx.y == 0) flag = 0;
  }
#pragma unroll
  for (int row = 0; row < rows; ++row) {
    if (!inside(row)) continue;
    // Whole rows are cleared, so that memory sees no partial sectors.
    if (touched) drawn.keys(view, top + row * pixel_block_rows, x) = 0;
    reader(view, top + row * pixel_block_rows, x, keys[row]);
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
        if (drawn.touched(view, row, column) != 0) {
          for (int x = box.left; x < box.right; ++x) local(view, y, x, std::exchange(keys[x], 0));
        } else {
          for (int x = box.left; x < box.right; ++x) local(view, y, x, 0);
        }
      }
    }
    std::fill_n(&drawn.touched(view, row, 0), tiles.width, 0);
  });
}

}  // namespace penumbra
