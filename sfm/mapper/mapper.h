// Incremental structure from motion: from the photos' features to their cameras and a sparse cloud.
#pragma once

#include "fit/cameras/bundle.h"
#include "sfm/features/matcher.h"
#include "sfm/mapper/placements.h"

namespace penumbra::internal {

/// Fewer cameras do not check each other.
constexpr size_t least_photos = 3;

struct Mapping {
  /// Why there are no cameras.
  enum class Failure {
    none,
    /// The photos show the same things in the same places.
    no_motion,
    no_overlap,
    /// The camera turned, but stayed where it was.
    no_parallax,
    /// Many matches disagree with the best cameras that were found.
    inconsistent
  };

  Placements placements;
  Failure failure = Failure::none;
  /// Measured in the units of positions.
  std::vector<Track> points{};
  /// The largest set of photos that were not placed, but that match each other.
  std::vector<int> other_group{};
  /// Some photo matches the next one well, and yet was placed far from it.
  bool breaks_order = false;
};

/// The result is of no use if the monitor has stopped it.
Mapping map_photos(const FeatureSet& set, Matcher& matcher, int threads, const Monitor& monitor);

}  // namespace penumbra::internal
