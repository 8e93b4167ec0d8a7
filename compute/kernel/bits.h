// Bit counting for both back ends.
#pragma once

#include <cstdint>

#include "penumbra/host_device.h"

namespace penumbra::internal {

PENUMBRA_HD inline int count_bits(uint32_t word) {
#ifdef __CUDA_ARCH__
  return __popc(word);
#else
  return __builtin_popcount(word);
#endif
}

/// The place of the lowest set bit. `word` may not be zero.
PENUMBRA_HD inline int lowest_bit(uint32_t word) {
#ifdef __CUDA_ARCH__
  return __ffs(static_cast<int>(word)) - 1;
#else
  return __builtin_ctz(word);
#endif
}

}  // namespace penumbra::internal
