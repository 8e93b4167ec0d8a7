// Functions that a GPU has single instructions for, good to about 2^-22. Doubles, and the CPU, get the library's.
#pragma once

#include "compute/math/clamping.h"

namespace penumbra::internal {

template <class T>
PENUMBRA_HD T quick_exp2(T value) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, float>) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
  }
#endif
  return std::exp2(value);
}

template <class T>
PENUMBRA_HD T quick_log2(T value) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, float>) {
    asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
  }
#endif
  return std::log2(value);
}

template <class T>
PENUMBRA_HD T quick_inverse(T value) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, float>) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
  }
#endif
  return 1 / value;
}

template <class T>
PENUMBRA_HD T quick_inverse_root(T value) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, float>) {
    asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
  }
#endif
  return 1 / std::sqrt(value);
}

}  // namespace penumbra::internal
