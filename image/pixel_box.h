#pragma once

#include "compute/math/vec.h"

namespace penumbra::internal {

/// The pixels with left <= x < right and top <= y < bottom.
struct PixelBox {
  int left = 0, top = 0, right = 0, bottom = 0;

  static PixelBox around(int y, int x, int reach) { return {x - reach, y - reach, x + reach + 1, y + reach + 1}; }

  [[nodiscard]] PENUMBRA_HD int width() const { return right - left; }
  [[nodiscard]] PENUMBRA_HD int height() const { return bottom - top; }
  [[nodiscard]] PENUMBRA_HD bool empty() const { return right <= left || bottom <= top; }
  [[nodiscard]] int64_t area() const { return empty() ? 0 : int64_t{width()} * height(); }
  [[nodiscard]] bool contains(int y, int x) const { return x >= left && x < right && y >= top && y < bottom; }
  /// The part within a picture of that size.
  [[nodiscard]] PixelBox clipped(int columns, int rows) const {
    return {clamp(left, 0, columns), clamp(top, 0, rows), clamp(right, 0, columns), clamp(bottom, 0, rows)};
  }
  bool operator==(const PixelBox&) const = default;
};

}  // namespace penumbra::internal
