#include "compute/algorithm/fixed_sum.h"

#include "compute/kernel/for_each.cuh"

namespace penumbra::internal {
namespace {

template <class T>
struct MeasureValues {
  Span<const T> values;
  int64_t stride;
  float factor;
  FixedAdder sums;
  PENUMBRA_HD void operator()(int64_t first) const {
    uint32_t largest = 0;
    for (int64_t index = first; index < values.size(); index += stride) {
      largest = max(largest, bit_cast<uint32_t>(std::fabs(static_cast<float>(values[index]))));
    }
    sums.measure(bit_cast<float>(largest) * factor);
  }
};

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

FixedSums::FixedSums(const Device& device, int64_t count, float bound)
    : cells_(zeros<int64_t>(device, count)), scale_(device, 1) {
  set_bound(device, bound);
}

void FixedSums::set_bound(const Device& device, float bound) const {
  fill(device, scale_.span(), {.bound = bit_cast<uint32_t>(bound), .overflow = 0});
}

template <class T>
void FixedSums::set_bound_from(const Device& device, Span<const T> values, float factor) const {
  constexpr int64_t values_per_thread = 8;
  const int64_t stride = divide_up(values.size(), values_per_thread);
  clear(device, scale_.span());
  for_each(device, "measure terms", stride, MeasureValues<T>{values, stride, factor, adder()});
}

template <class T>
void FixedSums::flush(const Device& device, Span<T> out, double factor, int64_t first) const {
  for_each(device, "flush sums", out.size(), Flush<T>{adder(), out, factor, first});
}

template void FixedSums::set_bound_from(const Device&, Span<const float>, float) const;
template void FixedSums::set_bound_from(const Device&, Span<const double>, float) const;
template void FixedSums::flush(const Device&, Span<float>, double, int64_t) const;
template void FixedSums::flush(const Device&, Span<double>, double, int64_t) const;

}  // namespace penumbra::internal
