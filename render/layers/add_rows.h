// A scatter-add of rows that repeats to the bit.
#pragma once

#include "compute/kernel/table.h"
#include "compute/runtime/lease.h"

namespace penumbra::internal {

/// Term i is `weights[i]` times row i / `repeats` of `values`, and goes to row `rows[i]`, unless that is negative.
struct WeightedRows {
  Span<const float> values;
  int channels;
  Span<const int32_t> rows;
  /// Empty for ones.
  Span<const float> weights{};
  int repeats = 1;
};

void add_rows(Lease& lease, const WeightedRows& terms, Span<float> out, Update how);

}  // namespace penumbra::internal
