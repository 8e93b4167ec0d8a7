// Integer atomics for both back ends. Integer sums, minima and maxima do not depend on order, so they repeat.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "penumbra/host_device.h"

namespace penumbra::internal {

/// The type by which CUDA's atomic functions know T.
template <std::integral T>
using CudaInteger =
    std::conditional_t<sizeof(T) == 4, T, std::conditional_t<std::is_signed_v<T>, long long, unsigned long long>>;

/// Returns the value before the addition.
template <std::integral T>
PENUMBRA_HD T atomic_add(T* cell, std::type_identity_t<T> value) {
#ifdef __CUDA_ARCH__
  using Word = std::make_unsigned_t<CudaInteger<T>>;
  return static_cast<T>(atomicAdd(reinterpret_cast<Word*>(cell), static_cast<Word>(value)));
#else
  return __atomic_fetch_add(cell, value, __ATOMIC_RELAXED);
#endif
}

template <std::unsigned_integral T>
PENUMBRA_HD void atomic_or(T* cell, std::type_identity_t<T> bits) {
#ifdef __CUDA_ARCH__
  atomicOr(reinterpret_cast<CudaInteger<T>*>(cell), bits);
#else
  if ((__atomic_load_n(cell, __ATOMIC_RELAXED) & bits) != bits) __atomic_fetch_or(cell, bits, __ATOMIC_RELAXED);
#endif
}

template <std::integral T>
PENUMBRA_HD void atomic_max(T* cell, std::type_identity_t<T> value) {
#ifdef __CUDA_ARCH__
  atomicMax(reinterpret_cast<CudaInteger<T>*>(cell), static_cast<CudaInteger<T>>(value));
#else
  T seen = __atomic_load_n(cell, __ATOMIC_RELAXED);
  while (seen < value && !__atomic_compare_exchange_n(cell, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
#endif
}

template <std::integral T>
PENUMBRA_HD void atomic_min(T* cell, std::type_identity_t<T> value) {
#ifdef __CUDA_ARCH__
  atomicMin(reinterpret_cast<CudaInteger<T>*>(cell), static_cast<CudaInteger<T>>(value));
#else
  T seen = __atomic_load_n(cell, __ATOMIC_RELAXED);
  while (value < seen && !__atomic_compare_exchange_n(cell, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
#endif
}

/// Reads a cell that other threads of the launch may be changing.
template <std::integral T>
PENUMBRA_HD T atomic_load(T* cell) {
#ifdef __CUDA_ARCH__
  return *static_cast<volatile T*>(cell);
#else
  return __atomic_load_n(cell, __ATOMIC_RELAXED);
#endif
}

/// Returns the value that was there. It depends on the threads' order, so a result must not.
PENUMBRA_HD inline int32_t atomic_exchange(int32_t* cell, int32_t value) {
#ifdef __CUDA_ARCH__
  return atomicExch(cell, value);
#else
  return __atomic_exchange_n(cell, value, __ATOMIC_RELAXED);
#endif
}

/// Writes `value` if the cell holds `expected`, and says whether it did.
PENUMBRA_HD inline bool atomic_replace(int32_t* cell, int32_t expected, int32_t value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(cell, expected, value) == expected;
#else
  return __atomic_compare_exchange_n(cell, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
#endif
}

/// `atomic_max` for a cell that most of a launch's threads aim at: those that cannot raise it only read it.
template <std::integral T>
PENUMBRA_HD void atomic_max_contended(T* cell, std::type_identity_t<T> value) {
#ifdef __CUDA_ARCH__
  if (*static_cast<volatile T*>(cell) >= value) return;
#endif
  atomic_max(cell, value);
}

/// `atomic_add` for a cell that many threads of a warp aim at: they add up among themselves first.
PENUMBRA_HD inline void atomic_add_contended(int64_t* cell, int64_t value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  const unsigned peers = __match_any_sync(__activemask(), reinterpret_cast<uint64_t>(cell));
  // The warp's adder is 32 bits wide; pieces of 22 bits leave room for 32 terms.
  constexpr int piece_bits = 22;
  uint64_t sum = 0;
  for (int shift = 0; shift < 64; shift += piece_bits) {
    const auto piece = static_cast<unsigned>(static_cast<uint64_t>(value) >> shift) & ((1U << piece_bits) - 1);
    sum += uint64_t{__reduce_add_sync(peers, piece)} << shift;
  }
  const unsigned lane = (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32;
  if (lane + 1 != static_cast<unsigned>(__ffs(static_cast<int>(peers)))) return;
  value = static_cast<int64_t>(sum);
#endif
  if (value != 0) atomic_add(cell, value);
}

}  // namespace penumbra::internal
