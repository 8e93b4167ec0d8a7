// Photos differ in exposure and white balance. Where several show one point, the differences can be told.
#pragma once

#include <vector>

#include "compute/math/vec.h"

namespace penumbra::internal {

/// What views saw of one sample, best first: enough to outvote a few, and few enough to stay sharp where the shape is a
/// little off.
struct alignas(16) ViewColors {
  static constexpr int count = 8;

  /// sRGB, and in w a quality. 0 is no view.
  Rgba8 colors[count];
  int32_t views[count];
};

/// With this added, sRGB in [0, 1] is a power of the light, so that an exposure is a factor on it.
constexpr float srgb_offset = 0.055F;

/// A brighter byte may be clipped, and is then only a lower bound.
constexpr int brightest_unclipped = 250;

/// For each view, the factors that bring its colors to those of the usual one. Where the shape `is_rough`, its errors
/// pass for small differences of exposure, so all factors are 1 unless the differences are large.
std::vector<Vec3f> exposure_factors(const std::vector<ViewColors>& samples, int views, bool is_rough);

}  // namespace penumbra::internal
