#pragma once

#include "image/pixel_box.h"
#include "penumbra/image.h"

namespace penumbra::internal {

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

}  // namespace penumbra::internal
