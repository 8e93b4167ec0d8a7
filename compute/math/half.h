#pragma once

#include "compute/math/vec.h"
#include "penumbra/half.h"

namespace penumbra::internal {

/// The nearest half, with ties to even. Sizes from 65520 on become infinite.
PENUMBRA_HD inline Half to_half(float value) {
  const uint32_t sign = (bit_cast<uint32_t>(value) >> 16) & 0x8000U;
  const float size = std::fabs(value);
  if (!(size < 65520.0F)) return {static_cast<uint16_t>(sign | (size >= 65520.0F ? 0x7c00U : 0x7e00U))};
  // Subnormal halves share the exponent of the smallest normal one. A carry out of the fraction raises the exponent.
  const int exponent = max(static_cast<int>(bit_cast<uint32_t>(size) >> 23) - 127, -14);
  const auto steps = static_cast<uint32_t>(std::rint(size * bit_cast<float>((127 + 10 - exponent) << 23)));
  return {static_cast<uint16_t>(sign | (((exponent + 14) << 10) + steps))};
}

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
