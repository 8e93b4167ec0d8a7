// Collective operations of a whole warp, for kernels with a schedule of their own.
#pragma once

#include "compute/for_each.cuh"

#ifdef __CUDACC__
namespace penumbra {

/// For blocks whose width is a multiple of the warp's.
__device__ inline int lane_index() { return static_cast<int>(threadIdx.x % warp_size); }

template <class T, class Combine>
__device__ T warp_reduce(T value, Combine combine) {
  for (int distance = warp_size / 2; distance > 0; distance /= 2)
    value = combine(value, __shfl_xor_sync(whole_warp, value, distance));
  return value;
}

__device__ inline unsigned warp_or(unsigned bits) {
#if __CUDA_ARCH__ >= 800
  return __reduce_or_sync(whole_warp, bits);
#else
  return warp_reduce(bits, [](unsigned a, unsigned b) { return a | b; });
#endif
}

__device__ inline int warp_max(int value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(whole_warp, value);
#else
  return warp_reduce(value, [](int a, int b) { return max(a, b); });
#endif
}

__device__ inline int warp_sum(int value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(whole_warp, value);
#else
  return warp_reduce(value, [](int a, int b) { return a + b; });
#endif
}

/// The sum over this lane and those below it.
__device__ inline int warp_inclusive_sum(int value) {
  for (int distance = 1; distance < warp_size; distance *= 2) {
    const int below = __shfl_up_sync(whole_warp, value, distance);
    if (lane_index() >= distance) value += below;
  }
  return value;
}

}  // namespace penumbra
#endif
