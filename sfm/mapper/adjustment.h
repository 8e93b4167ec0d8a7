// Levenberg-Marquardt on the steps of fit/cameras/bundle.h, for cameras of which nothing was given.
#pragma once

#include "fit/cameras/bundle.h"
#include "sfm/mapper/placements.h"

namespace penumbra::internal {

/// What may change of the lenses. Each includes those before it.
enum class LensFreedom {
  none,
  /// The focal length and the first radial coefficient.
  basic,
  /// The second radial coefficient, the principal point and the pixels' shape.
  full
};

struct AdjustOptions {
  LensFreedom lenses = LensFreedom::basic;
  int most_steps = 4;
  /// It ends when a step gains less than this share of the cost.
  double least_gain = 0.01;
  int threads = 1;
};

/// Moves the `free` photos, their lenses and the tracks' points. The scene should be about a unit across.
Noise adjust(Placements& placements, std::vector<Track>& tracks, const std::vector<int>& free,
             const AdjustOptions& options);

/// For each photo, in radians: how uncertain the tracks leave its rotation, even with all other cameras known.
std::vector<double> turn_deviations(const Placements& placements, const std::vector<Track>& tracks, int threads);

}  // namespace penumbra::internal
