#pragma once

#include "compute/math/vec.h"
#include "penumbra/half.h"

namespace penumbra::internal {

PENUMBRA_HD inline float widened(Half half) {
  const uint16_t bits = half.bits;
#ifdef __CUDA_ARCH__
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
#else
  // In a float's place, the bits stand for a number 2^112 times too small.
  const uint32_t moved = (bits & 0x7fffU) << 13;
  const float size = moved >= 0x0f800000U ? bit_cast<float>(moved | 0x7f800000U) : bit_cast<float>(moved) * 0x1p112F;
  return (bits & 0x8000U) != 0 ? -size : size;
#endif
}

template <std::floating_point T>
PENUMBRA_HD T widened(T value) {
  return value;
}

}  // namespace penumbra::internal
