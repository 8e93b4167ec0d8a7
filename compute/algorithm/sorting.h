// Sorting and prefix sums. Each object holds the scratch memory for up to `capacity` elements, so its calls neither
// allocate nor wait.
#pragma once

#include "compute/runtime/buffer.h"

namespace penumbra::internal {

class PrefixSum {
 public:
  PrefixSum() = default;
  PrefixSum(const Device& device, int64_t capacity);

  /// out[i] = in[0] + ... + in[i - 1]. The two may be the same. For the total, give one element more.
  void exclusive_sum(const Device& device, Span<const uint32_t> in, Span<uint32_t> out) const;

 private:
  Buffer<uint8_t> scratch_;
};

/// Key is uint32_t or uint64_t.
template <class Key>
class Sorter {
 public:
  Sorter() = default;
  Sorter(const Device& device, int64_t capacity);

  /// A stable sort of pairs by the low `key_bits` bits of the key. Inputs and outputs may not overlap.
  void sort(const Device& device, Span<const Key> keys, Span<const uint32_t> values, Span<Key> sorted_keys,
            Span<uint32_t> sorted_values, int key_bits = 8 * sizeof(Key)) const;

 private:
  Buffer<uint8_t> scratch_;
};

}  // namespace penumbra::internal
