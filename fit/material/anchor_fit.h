// The anchors' base colors under one light, on the host, and what follows from their residuals.
#pragma once

#include "fit/material/normal_equations.h"

namespace penumbra::internal::material {

/// What does not depend on the light.
struct Anchors {
  Anchors(const Device& device, const SitesView& view);

  std::vector<Reading> readings;
  /// Two whose photos have one hue, and how alike they are, up to 1.
  struct Pair {
    int32_t first, second;
    float likeness;
  };
  std::vector<Pair> pairs;
};

class AnchorFit {
 public:
  /// `shading` is from `shade_readings`.
  AnchorFit(int threads, const Anchors& anchors, std::vector<SiteFinish> finishes, std::vector<Lobes<Vec3f>> shading);

  /// Must come first, and the rest use its arguments.
  void fit_colors(const std::vector<Viewpoint>& views, float noise);

  /// The median residual.
  [[nodiscard]] float noise() const;
  /// For each view, the exposure that best gives its photo.
  [[nodiscard]] std::vector<Vec3f> exposures() const;
  /// The value that this share of the colors' largest channels lie below.
  [[nodiscard]] float lightness(double share) const;
  /// How badly the light explains the photos, with the prior. It can be compared between lights.
  [[nodiscard]] double cost() const;

  [[nodiscard]] std::vector<ReadingRow> reading_rows() const;
  [[nodiscard]] std::vector<PairRow> pair_rows() const;

 private:
  /// With the roughness as it is for a `step` of 0, or one step on.
  [[nodiscard]] Expectation expectation(size_t reading, int step = 0) const;
  [[nodiscard]] Vec3f expected(size_t reading, int step = 0) const;
  /// Between the logarithms of the two colors.
  [[nodiscard]] Vec3f gap(const Anchors::Pair& pair) const;

  int threads_;
  const Anchors& anchors_;
  std::vector<SiteFinish> finishes_;
  std::vector<Lobes<Vec3f>> shading_;
  std::vector<Viewpoint> views_;
  float noise_ = 1;
  /// Is added to a color before its logarithm is taken.
  float dark_ = 0;
  std::vector<BaseColor> colors_;
  /// For each reading.
  std::vector<Mismatch> mismatches_;
};

}  // namespace penumbra::internal::material
