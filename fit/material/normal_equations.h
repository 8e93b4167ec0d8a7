// The Gauss-Newton system for the light, with each site's base color eliminated (variable projection; Golub and Pereyra
// 1973). The color channels have a system each. Its unknowns are the relative change of each source, and then what must
// move with the light because it looks much the same: the roughness of each group of sites, and the exposure as a
// smooth function of where the camera stands.
#pragma once

#include "fit/material/finish.h"

namespace penumbra::internal::material {

constexpr int roughness_groups = 6, exposure_terms = most_harmonics - 1;

/// The spherical harmonics of the direction to the camera, but for the constant one.
PENUMBRA_HD inline float exposure_term(const Viewpoint& view, int term) {
  return Harmonics::at(Unit::of(view.eye.xyz()).direction).values[term + 1];
}

/// One reading's row, but for the sources' columns. All but the base color are multiplied by the root of its weight.
struct ReadingRow {
  Vec3f base_color;
  /// The derivatives of the expected color with respect to the shading, the base color, the roughness and the logarithm
  /// of the exposure.
  Vec3f by_shading, by_color, by_roughness, by_exposure;
  Vec3f residual;
  int32_t group;
};

/// A row that asks for two sites' base colors to be the same.
struct PairRow {
  int32_t first, second;
  /// The row's derivatives with respect to the two colors.
  Vec3f by_first, by_second;
  Vec3f residual;
};

class NormalEquations {
 public:
  NormalEquations(const Device& device, const SitesView& sites, Span<const SiteFinish> finishes,
                  const Illumination& light, Span<const uint32_t> shadows, const std::vector<ReadingRow>& readings,
                  const std::vector<PairRow>& pairs, Scratch& scratch);

  [[nodiscard]] int unknowns() const { return unknowns_; }
  /// Of J^T J, for `column` up to `row`. The row after the last unknown's is J^T r.
  [[nodiscard]] float at(int channel, int row, int column) const {
    return values_[(size_t{1} * channel * width_ + row) * width_ + column];
  }

 private:
  int unknowns_, width_;
  std::vector<float> values_;
};

}  // namespace penumbra::internal::material
