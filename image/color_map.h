#pragma once

#include "compute/math/vec.h"

namespace penumbra::internal {

/// The sRGB color, in [0, 1], that shows `value` in [0, 1]: from dark blue through purple and orange to pale yellow.
/// It brightens steadily, so it still reads in grey or without full color vision.
inline Vec3f color_map(float value) {
  constexpr int spans = 5;
  constexpr Vec3f stops[spans + 1] = {{0.08F, 0.09F, 0.30F}, {0.33F, 0.15F, 0.52F}, {0.63F, 0.23F, 0.52F},
                                      {0.88F, 0.39F, 0.36F}, {0.98F, 0.65F, 0.27F}, {0.99F, 0.94F, 0.60F}};
  const float place = value > 0 ? min(value, 1.0F) * spans : 0;
  const int span = min(static_cast<int>(place), spans - 1);
  return scale_add(place - static_cast<float>(span), stops[span + 1] - stops[span], stops[span]);
}

}  // namespace penumbra::internal
