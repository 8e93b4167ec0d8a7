// The pass of squared_error.h, for a target in any form.
#pragma once

#include "compute/kernel/for_each.cuh"
#include "render/soft/rasterizer.h"

namespace penumbra::internal::soft {

/// `compare(canvas, view, y, x)` pulls a pixel and returns its error.
template <class Compare>
struct SumErrors {
  /// A few rows a thread keep the additions to a view's error few.
  static constexpr int rows = 4;

  Canvas<float> canvas;
  Compare compare;
  FixedAdder errors;

  PENUMBRA_HD void operator()(int view, int band, int x) const {
    float error = 0;
    for (int row = 0; row < rows; ++row) {
      if (band * rows + row < canvas.extent.height) error += compare(canvas, view, band * rows + row, x);
    }
    if (error != 0) errors.add_contended(view, error);
  }
};

template <class Compare>
void sum_errors(const Device& device, const Canvas<float>& canvas, const Compare& compare, FixedAdder errors) {
  const Extent bands{canvas.extent.views, divide_up(canvas.extent.height, SumErrors<Compare>::rows),
                     canvas.extent.width};
  for_each_pixel(device, "soft error", bands, SumErrors<Compare>{canvas, compare, errors});
}

}  // namespace penumbra::internal::soft
