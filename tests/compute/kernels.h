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

/// A stream made with CUDA's own calls, as a host program would. Needs a GPU.
class CallersStream {
 public:
  CallersStream();

  [[nodiscard]] CUstream_st* get() const { return stream_.get(); }
  /// Captures `step` in the strictest mode, and returns what launches it.
  [[nodiscard]] std::function<void()> capture(const std::function<void()>& step) const;

 private:
  std::shared_ptr<CUstream_st> stream_;
};

bool thread_has_context();

}  // namespace penumbra::internal::test
