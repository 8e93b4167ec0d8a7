#pragma once

#include "compute/math/vec.h"

namespace penumbra::internal {

/// An IEEE 754 binary16 number, for storage alone: arithmetic is done in float.
struct Half {
  uint16_t bits;

  /// The nearest half, with ties to even. Sizes from 65520 on become infinite.
  PENUMBRA_HD static Half nearest(float value) {
    const uint32_t sign = (bit_cast<uint32_t>(value) >> 16) & 0x8000U;
    const float size = std::fabs(value);
    if (!(size < 65520.0F)) return {static_cast<uint16_t>(sign | (size >= 65520.0F ? 0x7c00U : 0x7e00U))};
    // Subnormal halves share the exponent of the smallest normal one. A carry out of the fraction raises the exponent.
    const int exponent = max(static_cast<int>(bit_cast<uint32_t>(size) >> 23) - 127, -14);
    const auto steps = static_cast<uint32_t>(std::rint(size * bit_cast<float>((127 + 10 - exponent) << 23)));
    return {static_cast<uint16_t>(sign | (((exponent + 14) << 10) + steps))};
  }

  PENUMBRA_HD explicit operator float() const {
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
};

}  // namespace penumbra::internal
