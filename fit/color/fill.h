// Filling the gaps in a grid of colors, by the pull and push of Gortler et al., The Lumigraph (1996).
#pragma once

#include "compute/runtime/device.h"
#include "image/sampling.h"
#include "penumbra/span.h"

namespace penumbra::internal {

/// Cells by layer, row and column. An image has one layer.
struct ColorGrid {
  Vec3i size;
  Span<Vec4f> cells;

  [[nodiscard]] PENUMBRA_HD int64_t index(const Vec3i& at) const {
    return (int64_t{at.z} * size.y + at.y) * size.x + at.x;
  }

  /// Trilinear, but cells that had no weight of their own count only where no other does. Cell i is at position i.
  [[nodiscard]] PENUMBRA_HD Vec3f color_at(const Vec3f& position) const {
    const AxisTaps<float> x = axis_taps(position.x, size.x, Padding::border);
    const AxisTaps<float> y = axis_taps(position.y, size.y, Padding::border);
    const AxisTaps<float> z = axis_taps(position.z, size.z, Padding::border);
    constexpr float least_trust = 1e-3F;
    Vec4f sum{};
    for (int corner = 0; corner < 8; ++corner) {
      const BilinearTap<float> tap = bilinear_tap(x, y, corner % 4);
      const Vec4f cell = cells[index({tap.x, tap.y, z.index[corner / 4]})];
      const float trust = clamp(cell.w, least_trust, 1.0F);
      sum = scale_add(tap.weight * z.weight[corner / 4] * trust, Vec4f{cell.x, cell.y, cell.z, 1}, sum);
    }
    return sum.xyz() / sum.w;
  }
};

/// Where a point lies in a cubic grid over the ball of this radius.
PENUMBRA_HD inline Vec3f grid_position(const ColorGrid& grid, const Vec3f& point, float radius) {
  const auto last = static_cast<float>(grid.size.x - 1);
  return map([&](float value) { return clamp((value / radius + 1) / 2, 0.0F, 1.0F) * last; }, point);
}

/// Each cell comes with a weighted sum of colors and, in w, its weight. It leaves with a color: its own mean if its
/// weight is far above `faint`, and else that of ever wider surroundings. Allocates.
void fill_gaps(const Device& device, const ColorGrid& grid, float faint);

}  // namespace penumbra::internal
