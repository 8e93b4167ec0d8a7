// Minima, maxima and clamps of floating-point numbers, for inner loops.
#pragma once

#include "compute/math/vec.h"

namespace penumbra::internal {

/// `min` and `max` for numbers that are not NaN: one instruction on either back end.
template <class T>
PENUMBRA_HD T lesser(T a, T b) {
#ifdef __CUDA_ARCH__
  return std::fmin(a, b);
#else
  return min(a, b);
#endif
}

template <class T>
PENUMBRA_HD T greater(T a, T b) {
#ifdef __CUDA_ARCH__
  return std::fmax(a, b);
#else
  return max(a, b);
#endif
}

/// Clamps to [0, 1], which a GPU does for nothing as part of the operation before.
template <class T>
PENUMBRA_HD T saturate(T value) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, float>) return __saturatef(value);
#endif
  return greater(lesser(value, T(1)), T(0));
}

}  // namespace penumbra::internal
