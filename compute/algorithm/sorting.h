// Sorting and prefix sums, of up to 2^31 - 1 elements.
#pragma once

#include "compute/runtime/lease.h"

namespace penumbra::internal {

/// out[i] = in[0] + ... + in[i - 1]. The two may be the same. For the total, give one element more.
void exclusive_sum(const Device& device, Span<const uint32_t> in, Span<uint32_t> out, Scratch& scratch);

/// A stable sort of pairs by the low `key_bits` bits of the key. Inputs and outputs may not overlap.
void sort_pairs(const Device& device, Span<const uint64_t> keys, Span<const uint32_t> values,
                Span<uint64_t> sorted_keys, Span<uint32_t> sorted_values, Scratch& scratch, int key_bits);

}  // namespace penumbra::internal
