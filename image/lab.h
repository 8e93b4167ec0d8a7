#pragma once

#include <array>

#include "image/srgb.h"

namespace penumbra::internal {

/// CIE L*a*b* under D65 of the three sRGB bytes at `rgb`. L runs from 0 to 100; a step of about 2 is just visible.
inline Vec3f srgb_to_lab(const uint8_t* rgb) {
  // The lightness curve is tabulated, since three cube roots would cost more than a step of SLIC.
  constexpr int steps = 4096;
  struct Tables {
    std::array<float, 256> linear;
    std::array<float, steps + 2> curve;
  };
  static const Tables tables = [] {
    Tables made{};
    for (int i = 0; i < 256; ++i) made.linear[i] = srgb_to_linear(static_cast<float>(i) / 255);
    for (int i = 0; i < steps + 2; ++i) {
      const float t = static_cast<float>(i) / steps;
      made.curve[i] = t > 216.0F / 24389 ? std::cbrt(t) : t * (841.0F / 108) + 4.0F / 29;
    }
    return made;
  }();
  const auto curve = [](float t) {
    const int low = static_cast<int>(t * steps);
    return tables.curve[low] + (t * steps - static_cast<float>(low)) * (tables.curve[low + 1] - tables.curve[low]);
  };
  const float r = tables.linear[rgb[0]], g = tables.linear[rgb[1]], b = tables.linear[rgb[2]];
  // X, Y and Z, each over its value for white.
  const float x = curve(0.43395F * r + 0.37621F * g + 0.18984F * b);
  const float y = curve(0.21267F * r + 0.71515F * g + 0.07218F * b);
  const float z = curve(0.01776F * r + 0.10947F * g + 0.87277F * b);
  return {116 * y - 16, 500 * (x - y), 200 * (y - z)};
}

}  // namespace penumbra::internal
