#include "compute/algorithm/fixed_sum.h"

#include "compute/kernel/for_each.cuh"

namespace penumbra::internal {
namespace {

template <class T>
struct Flush {
  FixedAdder sums;
  Span<T> out;
  double factor;
  int64_t first;
  PENUMBRA_HD void operator()(int64_t index) const {
    const double sum = sums.take(first + index);
    if (sum != 0) out[index] += static_cast<T>(sum * factor);
  }
};

}  // namespace

FixedSums::FixedSums(Lease& lease, int64_t count, std::optional<float> bound) : size_(count) {
  take_from(lease, bound);
}

FixedSums::FixedSums(const Device& device, int64_t count, std::optional<float> bound) : size_(count) {
  Lease lease(device, own_memory_);
  take_from(lease, bound);
}

void FixedSums::take_from(Lease& lease, std::optional<float> bound) {
  const Span<int64_t> cells = lease.take_zeros<int64_t>(size_);
  adder_ = {.cells = cells.empty() ? nullptr : cells.data(),
            .measured_bound = bound ? nullptr : lease.take<uint32_t>(1).data(),
            .known_bound = bit_cast<uint32_t>(bound.value_or(0))};
}

void FixedSums::begin_measuring(const Device& device) const { clear(device, Span<uint32_t>(adder_.measured_bound, 1)); }

template <class T>
void FixedSums::flush(const Device& device, Span<T> out, double factor, int64_t first) const {
  for_each(device, "flush sums", out.size(), Flush<T>{adder(), out, factor, first});
}

template void FixedSums::flush(const Device&, Span<float>, double, int64_t) const;
template void FixedSums::flush(const Device&, Span<double>, double, int64_t) const;

}  // namespace penumbra::internal
