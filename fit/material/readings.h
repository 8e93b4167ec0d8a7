// A point's base color from its photos. With the rest of the material and the light fixed, each photo's color is linear
// in it, so it is found by iteratively reweighted least squares.
#pragma once

#include "fit/color/exposure.h"
#include "fit/material/transport.h"
#include "image/srgb.h"

namespace penumbra::internal::material {

/// What one photo shows of a point.
struct Reading {
  /// Linear RGB.
  Vec3f color;
  /// As in ViewColors, up to 1. 0 is no photo.
  float quality;
  int32_t view;

  PENUMBRA_HD static Reading of(const Rgba8& bytes, int32_t view) {
    return {srgb_to_linear(cast<float>(bytes.xyz()) / UINT8_MAX), static_cast<float>(bytes.w) / UINT8_MAX, view};
  }
};

/// The linear value from which a color may be clipped: between `brightest_unclipped` and the next byte.
constexpr float clipping_level = 0.96F;

/// The color that a photo is expected to have, as a function of the base color.
struct Expectation {
  Vec3f slope, offset;

  PENUMBRA_HD static Expectation of(const Lobes<Vec3f>& shading, bool is_metal, const Vec3f& exposure) {
    return {shading.slope(is_metal) * exposure, shading.offset(is_metal) * exposure};
  }
};

/// Colors are compared by their roots, which is about as sRGB does.
struct Mismatch {
  /// The factor from a difference of linear colors to that of their roots; 0 where a clipped color is exceeded.
  Vec3f scale;
  Vec3f residual;

  PENUMBRA_HD static Mismatch of(const Vec3f& seen, const Vec3f& expected) {
    constexpr float dark = 0.004F;
    const Vec3f scale = map(
        [](float one, float other) {
          const float inverse = quick_inverse(quick_root(one + dark) + quick_root(other + dark));
          return one > clipping_level && other > one ? 0 : inverse;
        },
        seen, expected);
    return {scale, (seen - expected) * scale};
  }

  [[nodiscard]] PENUMBRA_HD float mean_square() const { return squared_length(residual) * (1.0F / 3); }
  /// The pseudo-Huber loss, and its weight in least squares.
  [[nodiscard]] PENUMBRA_HD float loss(float noise) const {
    return 2 * noise * (quick_root(square(noise) + mean_square()) - noise);
  }
  [[nodiscard]] PENUMBRA_HD float weight(float noise) const {
    return noise * quick_inverse_root(square(noise) + mean_square());
  }
};

struct BaseColor {
  Vec3f color;
  /// For each channel, the share of the photos that are not clipped. Near 0, the color is only a lower bound.
  Vec3f certainty;
  /// The mean over the photos.
  float loss;
};

/// `expect(k)` gives the Expectation of reading k. The readings that exist come first. `noise` is the usual residual.
/// The color lies between `darkest` and `lightest`.
template <class Expect>
PENUMBRA_HD BaseColor fit_base_color(Span<const Reading> readings, const Expect& expect, float noise, float lightest,
                                     float darkest = 0) {
  constexpr int passes = 4;
  constexpr float tiny = 1e-12F;
  BaseColor found{};
  for (int pass = 0; pass < passes; ++pass) {
    Vec3f sum{}, weights = grey(tiny), unclipped{};
    float loss = 0, qualities = tiny;
    for (int k = 0; k < readings.size() && readings[k].quality > 0; ++k) {
      const auto [seen, quality, view] = readings[k];
      const Expectation line = expect(k);
      const Mismatch mismatch =
          Mismatch::of(seen, pass == 0 ? seen : max(found.color * line.slope + line.offset, Vec3f{}));
      const Vec3f weight = mismatch.scale * mismatch.scale * line.slope * (quality * mismatch.weight(noise));
      sum += weight * (seen - line.offset);
      weights += weight * line.slope;
      unclipped += map([&](float value) { return value > clipping_level ? 0 : quality; }, seen);
      loss += quality * mismatch.loss(noise);
      qualities += quality;
    }
    const auto solve = [&](float top, float bottom, float old) {
      return bottom > 2 * tiny ? clamp(top / bottom, darkest, lightest) : old;
    };
    found = {map(solve, sum, weights, found.color), unclipped / qualities, loss / qualities};
  }
  return found;
}

/// Gives the channels that are clipped in nearly all photos the values of the points that are most like this one.
class ClippedColor {
 public:
  PENUMBRA_HD explicit ClippedColor(const BaseColor& own)
      : color_(own.color), doubt_(map([](float share) { return saturate(1.5F - 5 * share); }, own.certainty)) {}

  [[nodiscard]] PENUMBRA_HD bool is_in_doubt() const { return !(doubt_ == Vec3f{}); }
  /// From 0 to 1.
  [[nodiscard]] PENUMBRA_HD float doubt() const { return max(doubt_.x, max(doubt_.y, doubt_.z)); }

  PENUMBRA_HD void compare(const Vec3f& other, float weight) {
    constexpr float tolerance = 0.05F;
    const auto gap = [](float own, float theirs, float doubt) {
      const float excess = quick_root(theirs) - quick_root(own);
      return excess > 0 ? excess * (1 - 0.9F * doubt) : excess;
    };
    weight *= quick_exp2(-squared_length(map(gap, color_, other, doubt_)) / square(tolerance));
    sum_ = scale_add(weight, Vec4f{other.x, other.y, other.z, 1}, sum_);
  }

  [[nodiscard]] PENUMBRA_HD Vec3f color() const {
    constexpr float own_weight = 1e-3F;
    return max(color_, color_ + doubt_ * (sum_.xyz() - color_ * sum_.w) / (sum_.w + own_weight));
  }

 private:
  Vec3f color_, doubt_;
  Vec4f sum_{};
};

}  // namespace penumbra::internal::material
