// What a functor of `for_each_group` needs to work on a tile: a block's shared memory on a GPU, and plain loops that
// vectorise on the CPU.
#pragma once

#include "compute/kernel/atomic.h"
#include "compute/kernel/group.cuh"

namespace penumbra::internal {

/// One T for the group. It starts undefined.
template <class T>
PENUMBRA_HD T& group_memory() {
#ifdef __CUDA_ARCH__
  __shared__ T memory;
#else
  alignas(64) static thread_local T memory;
#endif
  return memory;
}

/// Calls `body(index)` for each index in [0, count), spread over the group's lanes, and waits for them all.
template <class Body>
PENUMBRA_HD void group_for(int count, const Body& body) {
#ifdef __CUDA_ARCH__
  for (int index = static_cast<int>(threadIdx.x); index < count; index += static_cast<int>(blockDim.x)) body(index);
  __syncthreads();
#else
  for (int index = 0; index < count; ++index) body(index);
#endif
}

/// The same for `body(y, x)`, whose calls must not depend on each other.
template <int rows, int columns, class Body>
PENUMBRA_HD void group_for_cells(const Body& body) {
#ifdef __CUDA_ARCH__
  group_for(rows * columns, [&](int index) { body(index / columns, index % columns); });
#else
  for (int y = 0; y < rows; ++y) {
#pragma omp simd
    for (int x = 0; x < columns; ++x) body(y, x);
  }
#endif
}

/// Adds to a cell that no other group touches. Returns the value before.
PENUMBRA_HD inline int32_t group_add(int32_t& cell, int32_t value) {
#ifdef __CUDA_ARCH__
  return atomic_add(&cell, value);
#else
  return (cell += value) - value;
#endif
}

}  // namespace penumbra::internal
