// Launches for the compute tests, kept apart so that nvcc need not compile Catch2.
#pragma once

#include "compute/fixed_sum.h"

namespace penumbra::test {

/// Adds every term to sum 0, the even ones to sum 1 and the odd ones to sum 2.
void add_terms(const Device& device, Span<const float> terms, FixedAdder sums);

/// Adds 1 to each pixel through each of the three launch points. `rows` holds views times height.
void visit_with_each_launch_point(const Device& device, Images<int32_t> visits, const uint32_t* rows);

}  // namespace penumbra::test
