// Bundle adjustment of a rig whose cameras were given, and which a prior holds near them.
#pragma once

#include "fit/cameras/bundle.h"
#include "fit/cameras/rig.h"

namespace penumbra::internal {

/// Tracks of one kind, whose noise is judged together.
struct Tracks {
  std::vector<Track> list;
  /// Their noise over their median residual, which understates it: the points absorb some, and errors are correlated.
  double noise_factor = 1;
};

/// Moves the points to where the cameras put them. Returns the median residual, or 0 if there are no tracks.
double triangulate(const Rig& rig, Tracks& tracks, int threads);

/// One robust step for the `free` views, and for the lenses if `with_lenses`. It then takes the rig's
/// `prior_deviations` from the changes, so that cameras that prove good are held where they were given.
/// Returns about how many pixels the step moved the object in any view.
double adjust(Rig& rig, std::vector<Tracks>& kinds, const std::vector<int>& free, bool with_lenses, int threads);

}  // namespace penumbra::internal
