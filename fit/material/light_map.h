// The environment as it is solved for: a cube map, which is a first guess times a smooth correction, and its cells.
#pragma once

#include <vector>

#include "fit/material/transport.h"

namespace penumbra::internal::material {

/// What is known of the environment beforehand, for each texel of a cube map of `Illumination::side`.
struct LightGuess {
  static constexpr int size = cube_faces * Illumination::side * Illumination::side;
  /// Where the photos are clipped, the radiance is only a lower bound.
  enum class Kind : uint8_t { unseen, seen, clipped };

  /// Photos are mostly exposed for an even light of about this much.
  static constexpr float usual = 0.7F;

  std::vector<Vec3f> radiance = std::vector(size, grey(usual));
  std::vector<Kind> kinds = std::vector(size, Kind::unseen);
};

/// What the priors need to know of a cell.
struct CellSummary {
  /// Of its power over the guess's.
  Vec3f log_ratio;
  /// The same over its seen texels and over its clipped ones, and in w their solid angle.
  Vec4f seen, clipped;
  /// The relative change of its seen texels for one of the whole.
  float seen_slope;
};

class LightMap {
 public:
  /// The correction stays.
  void set_guess(LightGuess guess) { guess_ = std::move(guess); }

  /// Makes about `count` cells, which are smaller where the light is stronger. The strongest come first.
  void partition(int count);
  /// Multiplies each cell's power by its factor.
  void correct(const std::vector<Vec3f>& factors);
  void scale(const Vec3f& factor);

  [[nodiscard]] Vec3f radiance(int32_t texel) const { return guess_.radiance[texel] * ratios_[texel]; }
  [[nodiscard]] const std::vector<LightCell>& cells() const { return cells_; }
  [[nodiscard]] std::vector<LightTexel> texels() const;
  [[nodiscard]] std::vector<CellSummary> summaries() const;
  /// [cells, cells]: the length of the border between two, over their distance.
  [[nodiscard]] std::vector<float> borders() const;

 private:
  void smooth();

  LightGuess guess_;
  std::vector<Vec3f> ratios_ = std::vector(LightGuess::size, grey(1));
  std::vector<LightCell> cells_;
  /// Of each cell in texels, and each texel's cell.
  std::vector<int> sides_;
  std::vector<int32_t> cell_of_;
};

}  // namespace penumbra::internal::material
