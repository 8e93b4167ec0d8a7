#include "io/image/maps/maps.h"
#include "io/image/maps/pixels.h"

namespace penumbra::internal {

Image<uint16_t> as_labels(const StoredImage& image, const std::string& name) {
  const auto fail = [&](const char* fault) {
    throw Error(name + ": " + fault +
                "; an instance image is a grey PNG or an array, of 0 for nothing and 1, 2, ... for the objects");
  };
  if (image.is_lossy) fail("its compression has blurred its numbers");
  if (!is_grey(image.narrow) || !is_grey(image.wide) || !is_grey(image.real)) fail("it is in colour");
  const auto first = [](const auto* pixel) { return static_cast<uint16_t>(*pixel); };
  if (!image.narrow.empty()) {
    return per_pixel<uint16_t>(image.narrow, [&](const uint8_t* pixel) {
      return static_cast<uint16_t>((*pixel * image.narrow_maximum + UINT8_MAX / 2) / UINT8_MAX);
    });
  }
  if (!image.wide.empty()) return per_pixel<uint16_t>(image.wide, first);
  if (!std::ranges::all_of(image.real.values,
                           [](float value) { return value >= 0 && value <= UINT16_MAX && value == std::rint(value); }))
    fail("not all its numbers are whole, and from 0 to 65,535");
  return per_pixel<uint16_t>(image.real, first);
}

}  // namespace penumbra::internal
