// What colors the object and the background have: a mixture of Gaussians in sRGB for each, as in GrabCut (Rother,
// Kolmogorov and Blake, 2004).
#pragma once

#include <array>

#include "compute/math/vec.h"
#include "penumbra/image.h"

namespace penumbra::internal {

/// Colors are counted in bins of 4 x 4 x 4 levels, so the work on a model does not grow with the photos.
constexpr int color_bins = 1 << 18;

inline int color_bin(const uint8_t* rgb) { return (rgb[0] >> 2) << 12 | (rgb[1] >> 2) << 6 | rgb[2] >> 2; }

/// How many pixels fall in each bin.
struct ColorCounts {
  std::vector<double> bins = std::vector<double>(color_bins);
};

class ColorMixture {
 public:
  static constexpr int components = 8;

  /// With no colors counted, every color is a stray one.
  ColorMixture();
  explicit ColorMixture(const ColorCounts& counts);

  /// Minus the logarithm of the color's likelihood.
  [[nodiscard]] float cost(int bin) const;

 private:
  using Costs = std::array<float, components>;
  [[nodiscard]] Costs component_costs(const Vec3f& color) const;

  /// Each number is stored for all components together, so that they are evaluated side by side. A cost is the floor
  /// plus the offset's products xx, yy, zz, xy, xz and yz times the curvatures.
  Costs floors_{};
  std::array<Costs, 3> means_{};
  std::array<Costs, 6> curvatures_{};
};

struct ColorModels {
  ColorMixture background, object;

  /// How much more the color costs as background than as object.
  [[nodiscard]] float preference(int bin) const { return background.cost(bin) - object.cost(bin); }
};

}  // namespace penumbra::internal
