// The first two dimensions of Sobol's sequence, shuffled and scrambled anew for each use (Burley, Practical Hash-based
// Owen Scrambling, 2020). Any aligned run of a power of two of its points is evenly spread.
#pragma once

#include "compute/math/vec.h"

namespace penumbra::internal {

PENUMBRA_HD inline uint32_t hashed(uint32_t seed, uint32_t value) {
  uint32_t bits = seed ^ (value + 1) * 0x9e3779b9U;
  bits = (bits ^ bits >> 16) * 0x7feb352dU;
  bits = (bits ^ bits >> 15) * 0x846ca68bU;
  return bits ^ bits >> 16;
}

/// In [0, 1).
PENUMBRA_HD inline float as_fraction(uint32_t bits) { return static_cast<float>(bits >> 8) * 0x1p-24F; }

class SobolPoint {
 public:
  PENUMBRA_HD SobolPoint(uint32_t seed, uint32_t index)
      : seed_(seed), index_(reversed(scrambled(reversed(index), seed))) {}

  /// In units of 2^-32.
  [[nodiscard]] PENUMBRA_HD uint32_t first() const { return reversed(scrambled(index_, seed_ * 0x2c1b3c6dU + 1)); }

  [[nodiscard]] PENUMBRA_HD Vec2f both() const {
    // The second dimension's matrix is Pascal's triangle, modulo 2.
    uint32_t bits = index_ ^ index_ >> 16;
    bits ^= bits >> 8 & 0x00ff00ffU;
    bits ^= bits >> 4 & 0x0f0f0f0fU;
    bits ^= bits >> 2 & 0x33333333U;
    bits ^= bits >> 1 & 0x55555555U;
    return {as_fraction(first()), as_fraction(reversed(scrambled(bits, hashed(seed_, 0))))};
  }

 private:
  PENUMBRA_HD static uint32_t reversed(uint32_t bits) {
#ifdef __CUDA_ARCH__
    return __brev(bits);
#else
    bits = __builtin_bswap32(bits);
    bits = (bits & 0x0f0f0f0fU) << 4 | (bits >> 4 & 0x0f0f0f0fU);
    bits = (bits & 0x33333333U) << 2 | (bits >> 2 & 0x33333333U);
    return (bits & 0x55555555U) << 1 | (bits >> 1 & 0x55555555U);
#endif
  }

  /// Each bit is flipped by a hash of the bits below it (Laine and Karras 2011).
  PENUMBRA_HD static uint32_t scrambled(uint32_t bits, uint32_t seed) {
    bits ^= bits * 0x3d20adeaU;
    bits = (bits + seed) * (seed >> 16 | 1);
    bits ^= bits * 0x05526c56U;
    return bits ^ bits * 0x53a22864U;
  }

  uint32_t seed_, index_;
};

}  // namespace penumbra::internal
