// The textures of pictures, which are kept as sRGB bytes. Their levels are as <penumbra/texture.h> defines them.
#pragma once

#include "compute/runtime/device.h"
#include "image/sampling.h"
#include "image/srgb.h"
#include "penumbra/span.h"

namespace penumbra::internal {

/// Where one level lies in an array of texels. Smaller levels follow it, down to 1 x 1.
struct MipLevel {
  int width = 0;
  int height = 0;
  int64_t first = 0;

  [[nodiscard]] PENUMBRA_HD int64_t size() const { return int64_t{width} * height; }
  [[nodiscard]] PENUMBRA_HD int64_t index(int y, int x) const { return first + int64_t{y} * width + x; }
  [[nodiscard]] PENUMBRA_HD bool is_last() const { return size() <= 1; }
  [[nodiscard]] PENUMBRA_HD MipLevel next() const { return {max(width / 2, 1), max(height / 2, 1), first + size()}; }
  /// One past the last texel of the last level.
  [[nodiscard]] int64_t chain_end() const { return is_last() ? first + size() : next().chain_end(); }
};

/// Texels kept as sRGB bytes, in a third of the memory of floats, and read as linear RGB.
struct SrgbTexels {
  Span<Rgba8> bytes;
  /// `srgb_to_linear` of each of the 256 values.
  Span<const float> table;

  PENUMBRA_HD Vec3f operator[](int64_t index) const {
    const Rgba8 texel = bytes[index];
    return {table[texel.x], table[texel.y], table[texel.z]};
  }
};

/// Calls `visit(index, weight)` for each texel of a trilinear sample of a repeating texture. `level` is the
/// base-2 logarithm of the filter's width in texels, and is clamped to the levels that there are.
template <class Visit>
PENUMBRA_HD void for_each_texture_tap(MipLevel texture, Vec2f uv, float level, const Visit& visit) {
  while (level >= 1 && !texture.is_last()) {
    texture = texture.next();
    level -= 1;
  }
  const float coarse_share = level > 0 && !texture.is_last() ? level : 0;
  for (int coarse = 0; coarse < (coarse_share > 0 ? 2 : 1); ++coarse) {
    const float share = coarse == 0 ? 1 - coarse_share : coarse_share;
    const Vec2f scale{static_cast<float>(texture.width), -static_cast<float>(texture.height)};
    const AxisTaps<float> x = axis_taps(uv.x * scale.x - 0.5F, texture.width, Padding::repeat);
    const AxisTaps<float> y = axis_taps((uv.y - 1) * scale.y - 0.5F, texture.height, Padding::repeat);
    for (int corner = 0; corner < 4; ++corner) {
      const BilinearTap<float> tap = bilinear_tap(x, y, corner);
      visit(texture.index(tap.y, tap.x), share * tap.weight);
    }
    texture = texture.next();
  }
}

PENUMBRA_HD inline Vec3f texture_color(MipLevel texture, const SrgbTexels& texels, Vec2f uv, float level) {
  Vec3f sum{};
  for_each_texture_tap(texture, uv, level,
                       [&](int64_t index, float weight) { sum = scale_add(weight, texels[index], sum); });
  return sum;
}

/// Fills every level after the first from the one before it. `weights`, unless empty, says how much each texel of the
/// first level counts. Texels that count for nothing, and are too far from any that do to be read with it, then take
/// the color of the nearest that do. The first level keeps its alpha, and the others hold weights there.
void build_mipmaps(const Device& device, MipLevel texture, SrgbTexels texels, Span<const uint8_t> weights);

}  // namespace penumbra::internal
