#pragma once

#include "compute/math/vec.h"

namespace penumbra::internal {

PENUMBRA_HD inline float srgb_to_linear(float value) {
  return value <= 0.04045F ? value / 12.92F : std::pow((value + 0.055F) / 1.055F, 2.4F);
}

PENUMBRA_HD inline float linear_to_srgb(float value) {
  return value <= 0.0031308F ? value * 12.92F : 1.055F * std::pow(value, 1 / 2.4F) - 0.055F;
}

/// [0, 1] to the nearest of 0 to 255, clamped.
PENUMBRA_HD inline uint8_t to_byte(float value) {
  return static_cast<uint8_t>(std::rint(clamp(value, 0.0F, 1.0F) * 255));
}

/// Linear RGB and an alpha as the bytes of an sRGB image.
PENUMBRA_HD inline Rgba8 to_srgb_bytes(Vec3f color, float alpha) {
  return {to_byte(linear_to_srgb(color.x)), to_byte(linear_to_srgb(color.y)), to_byte(linear_to_srgb(color.z)),
          to_byte(alpha)};
}

PENUMBRA_HD inline Vec3f srgb_to_linear(Vec3f color) {
  return {srgb_to_linear(color.x), srgb_to_linear(color.y), srgb_to_linear(color.z)};
}

}  // namespace penumbra::internal
