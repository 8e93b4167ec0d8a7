#pragma once

#include "compute/vec.h"
#include "image/image.h"

namespace penumbra {

/// The pixels with left <= x < right and top <= y < bottom.
struct PixelBox {
  int left = 0, top = 0, right = 0, bottom = 0;

  static PixelBox around(int y, int x, int reach) { return {x - reach, y - reach, x + reach + 1, y + reach + 1}; }

  [[nodiscard]] bool empty() const { return right <= left || bottom <= top; }
  [[nodiscard]] int64_t area() const { return empty() ? 0 : int64_t{right - left} * (bottom - top); }
  [[nodiscard]] bool contains(int y, int x) const { return x >= left && x < right && y >= top && y < bottom; }
  /// The part within a picture of that size.
  [[nodiscard]] PixelBox clipped(int width, int height) const {
    return {clamp(left, 0, width), clamp(top, 0, height), clamp(right, 0, width), clamp(bottom, 0, height)};
  }
  bool operator==(const PixelBox&) const = default;
};

/// Counts a mask's set pixels in any box in constant time: Crow's summed-area table.
class BoxCounts {
 public:
  BoxCounts() = default;
  explicit BoxCounts(const Image8& mask) : sums_(mask.width + 1, mask.height + 1) {
    for (int y = 0; y < mask.height; ++y) {
      int32_t row = 0;
      for (int x = 0; x < mask.width; ++x) {
        row += mask(y, x) != 0;
        sums_(y + 1, x + 1) = sums_(y, x + 1) + row;
      }
    }
  }

  /// The box lies within the mask.
  [[nodiscard]] int32_t operator()(const PixelBox& box) const {
    return sums_(box.bottom, box.right) - sums_(box.top, box.right) - sums_(box.bottom, box.left) +
           sums_(box.top, box.left);
  }

 private:
  Image<int32_t> sums_;
};

}  // namespace penumbra
