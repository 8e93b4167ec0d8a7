#pragma once

#include "compute/math/vec.h"
#include "penumbra/span.h"

namespace penumbra::internal {

/// 0 where it is unknown.
PENUMBRA_HD inline int grey_at(Images<const uint8_t> greys, int view, const Vec2i& at) {
  return min(at.x, at.y) >= 0 && at.x < greys.extent.width && at.y < greys.extent.height ? greys(view, at.y, at.x) : 0;
}

/// The second difference across of the second difference down (Immerkaer 1996), which is 0 on smooth shading. The cap
/// keeps a few sharp edges from counting for much. It is -1 beside an unknown pixel.
PENUMBRA_HD inline int fine_texture(Images<const uint8_t> greys, int view, const Vec2i& at) {
  constexpr int step = 2, cap = 100;
  int sum = 0;
  for (int k = 0; k < 9; ++k) {
    const int value = grey_at(greys, view, at + Vec2i{k % 3 - 1, k / 3 - 1} * step);
    if (value == 0) return -1;
    sum += value * (k / 3 == 1 ? -2 : 1) * (k % 3 == 1 ? -2 : 1);
  }
  return min(std::abs(sum), cap);
}

}  // namespace penumbra::internal
