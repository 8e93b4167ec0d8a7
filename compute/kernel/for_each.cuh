// The launch points. nvcc compiles the .cu files that include this for both back ends, any other compiler for the
// CPU alone. Functors are named structs with a const PENUMBRA_HD call operator.
#pragma once

#include "compute/math/vec.h"
#include "compute/runtime/cuda_check.cuh"
#include "compute/runtime/device.h"
#include "compute/runtime/launch.h"
#include "compute/runtime/parallel.h"
#include "compute/runtime/profile.h"
#include "penumbra/span.h"

namespace penumbra::internal {

/// Calls `body(task)` for each task in [0, count) on the host's threads: the schedule of a CPU-only kernel.
template <class Body>
void for_each_task(const Device& device, const char* name, int64_t count, const Body& body) {
  named(device, name,
        [&] { parallel_for(device.threads(), count, [&](int64_t task) { run_vectorized(body, task); }); });
}

#ifdef __CUDACC__
constexpr int warp_size = 32;
constexpr unsigned whole_warp = 0xffffffffU;
constexpr int block_size = 256;

struct LaunchShape {
  dim3 blocks;
  dim3 threads = block_size;
};

/// The launch before a kernel's own. Where the device overlaps launches, blocks may start before its writes are seen,
/// so every kernel takes this first and waits for it before it touches memory.
struct Predecessor {
  __device__ void wait() const {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
  }
};

/// Launches a kernel that has a schedule of its own.
template <class... Parameters>
void launch(const Device& device, const char* name, LaunchShape shape, void (*kernel)(Predecessor, Parameters...),
            const std::type_identity_t<Parameters>&... arguments) {
  const auto [blocks, threads] = shape;
  if (blocks.x == 0 || blocks.y == 0 || blocks.z == 0) return;
  static constexpr std::byte predecessor[sizeof(Predecessor)]{};
  const KernelArgument bytes[]{predecessor, std::as_bytes(std::span(&arguments, 1))...};
  launch_kernel(
      device,
      {name, reinterpret_cast<const void*>(kernel), {blocks.x, blocks.y, blocks.z}, {threads.x, threads.y, threads.z}},
      bytes);
}

inline unsigned blocks_for(int64_t threads) { return static_cast<unsigned>(divide_up<int64_t>(threads, block_size)); }

template <class Functor>
__global__ void __launch_bounds__(block_size)
    for_each_kernel(Predecessor predecessor, int64_t count, const __grid_constant__ Functor functor) {
  predecessor.wait();
  const int64_t index = int64_t{blockIdx.x} * block_size + threadIdx.x;
  if (index < count) functor(index);
}

constexpr int pixel_block_rows = block_size / warp_size;

template <class Functor>
__global__ void __launch_bounds__(block_size)
    for_each_pixel_kernel(Predecessor predecessor, Extent extent, const __grid_constant__ Functor functor) {
  predecessor.wait();
  const auto x = static_cast<int>(blockIdx.y * warp_size + threadIdx.x);
  const auto y = static_cast<int>(blockIdx.z * pixel_block_rows + threadIdx.y);
  if (x < extent.width && y < extent.height) functor(static_cast<int>(blockIdx.x), y, x);
}
#endif

/// Calls `functor(int64_t index)` for each index in [0, count), in any order.
template <class Functor>
void for_each(const Device& device, const char* name, int64_t count, const Functor& functor) {
#ifdef __CUDACC__
  if (device.is_cuda()) return launch(device, name, {blocks_for(count)}, for_each_kernel<Functor>, count, functor);
#endif
  // Several chunks a thread even out the load; the floor keeps small launches from waking threads for nothing.
  const int64_t chunk = max<int64_t>(512, count / (8 * device.threads()));
  for_each_task(device, name, divide_up(count, chunk), [&](int64_t task) {
    const Functor local = functor;
    const int64_t end = min(count, (task + 1) * chunk);
    for (int64_t index = task * chunk; index < end; ++index) local(index);
  });
}

/// Calls `functor(int view, int y, int x)` for each pixel, in any order.
template <class Functor>
void for_each_pixel(const Device& device, const char* name, Extent extent, const Functor& functor) {
#ifdef __CUDACC__
  if (device.is_cuda()) {
    const dim3 blocks(extent.views, divide_up(extent.width, warp_size), divide_up(extent.height, pixel_block_rows));
    return launch(device, name, {blocks, dim3(warp_size, pixel_block_rows)}, for_each_pixel_kernel<Functor>, extent,
                  functor);
  }
#endif
  constexpr int band_rows = 16;
  const int bands = divide_up(extent.height, band_rows);
  for_each_task(device, name, int64_t{extent.views} * bands, [&](int64_t task) {
    const Functor local = functor;
    const auto view = static_cast<int>(task / bands);
    const int top = static_cast<int>(task % bands) * band_rows;
    for (int y = top; y < min(top + band_rows, extent.height); ++y) {
      for (int x = 0; x < extent.width; ++x) local(view, y, x);
    }
  });
}

template <class T>
struct Fill {
  Span<T> span;
  T value;
  PENUMBRA_HD void operator()(int64_t index) const { span[index] = value; }
};

template <class T>
void fill(const Device& device, Span<T> span, std::type_identity_t<T> value) {
  for_each(device, "fill", span.size(), Fill<T>{span, value});
}

}  // namespace penumbra::internal
