#pragma once

#include "compute/algorithm/fixed_sum.h"
#include "compute/kernel/for_each.cuh"
#include "penumbra/rasterize.h"

namespace penumbra::internal {

template <class T>
struct MeasureCovered {
  Images<const Fragment<T>> fragments;
  Span<const T> gradient;
  int channels;
  FixedAdder sums;

  PENUMBRA_HD void operator()(int64_t pixel) const {
    if (fragments[pixel].face < 0) return;
    for (int channel = 0; channel < channels; ++channel)
      sums.measure_often(std::fabs(static_cast<float>(gradient[pixel * channels + channel])));
  }
};

/// Bounds `sums` by an image's gradient where it shows a face. On the background a caller's may be huge, or NaN.
template <class T>
void measure_covered(const Device& device, const FixedSums& sums, Images<const Fragment<T>> fragments,
                     Span<const T> gradient, int channels) {
  sums.begin_measuring(device);
  for_each(device, "measure covered", fragments.extent.pixels(),
           MeasureCovered<T>{fragments, gradient, channels, sums.adder()});
}

}  // namespace penumbra::internal
