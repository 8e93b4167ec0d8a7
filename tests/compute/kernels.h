// Launches for the compute tests, kept apart so that nvcc need not compile Catch2.
#pragma once

#include "compute/algorithm/fixed_sum.h"

namespace penumbra::internal::test {

/// Adds every term to sum 0, the even ones to sum 1 and the odd ones to sum 2.
void add_terms(const Device& device, Span<const float> terms, FixedAdder sums);

/// Adds 1 to each pixel through each of the two launch points.
void visit_with_each_launch_point(const Device& device, Images<int32_t> visits);

/// Each element becomes one more than an element that another block wrote.
void rotate_and_increment(const Device& device, Span<const int32_t> from, Span<int32_t> to);

}  // namespace penumbra::internal::test
