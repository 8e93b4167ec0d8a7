#pragma once

#include <cstdint>
#include <utility>

#include "penumbra/host_device.h"

namespace penumbra::internal {

/// Steele, Lea and Flood's SplitMix64: the same numbers on every platform and back end, and cheap to seed per thread.
class Random {
 public:
  PENUMBRA_HD explicit Random(uint64_t seed, uint64_t stream = 0) : state_(mix(mix(seed) + stream)) {}

  PENUMBRA_HD uint64_t bits() { return mix(state_ += 0x9e3779b97f4a7c15ULL); }
  /// In [0, 1).
  PENUMBRA_HD double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  PENUMBRA_HD double uniform(double low, double high) { return low + (high - low) * uniform(); }
  /// In [0, count).
  PENUMBRA_HD int64_t below(int64_t count) { return static_cast<int64_t>(bits() % static_cast<uint64_t>(count)); }

  template <class Container>
  void shuffle(Container& values) {
    for (auto left = static_cast<int64_t>(values.size()); left > 1; --left)
      std::swap(values[left - 1], values[below(left)]);
  }

 private:
  PENUMBRA_HD static uint64_t mix(uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ULL;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebULL;
    return z ^ (z >> 31);
  }

  uint64_t state_;
};

}  // namespace penumbra::internal
