// What colours the object and the background have: a mixture of Gaussians in sRGB for each, as in GrabCut (Rother,
// Kolmogorov and Blake, 2004).
#pragma once

#include <array>

#include "compute/vec.h"
#include "image/image.h"

namespace penumbra {

/// Colours are counted in bins of 4 x 4 x 4 levels, so the work on a model does not grow with the photos.
constexpr int colour_bins = 1 << 18;

inline int colour_bin(const uint8_t* rgb) { return (rgb[0] >> 2) << 12 | (rgb[1] >> 2) << 6 | rgb[2] >> 2; }

/// How many pixels fall in each bin.
struct ColourCounts {
  std::vector<double> bins = std::vector<double>(colour_bins);
};

class ColourMixture {
 public:
  static constexpr int components = 8;

  /// With no colours counted, every colour is a stray one.
  ColourMixture();
  explicit ColourMixture(const ColourCounts& counts);

  /// Minus the logarithm of the colour's likelihood.
  [[nodiscard]] float cost(int bin) const;

 private:
  using Costs = std::array<float, components>;
  [[nodiscard]] Costs component_costs(const Vec3f& colour) const;

  /// Each number is stored for all components together, so that they are evaluated side by side. A cost is the floor
  /// plus the offset's products xx, yy, zz, xy, xz and yz times the curvatures.
  Costs floors_{};
  std::array<Costs, 3> means_{};
  std::array<Costs, 6> curvatures_{};
};

struct ColourModels {
  ColourMixture background, object;

  /// How much more the colour costs as background than as object.
  [[nodiscard]] float preference(int bin) const { return background.cost(bin) - object.cost(bin); }
};

}  // namespace penumbra
