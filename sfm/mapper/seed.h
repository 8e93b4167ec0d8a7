// The first few cameras. Two photos alone leave the focal length, a flat scene and a mirrored relief in doubt, so each
// of their explanations is grown by a few more photos, and the one that suits those best wins.
#pragma once

#include "sfm/mapper/feature_tracks.h"
#include "sfm/mapper/placements.h"

namespace penumbra::internal {

/// The pairs that show enough parallax to start from, the most promising first.
std::vector<const ViewPair*> seed_pairs(const std::vector<ViewPair>& pairs);

Placements seed_from(const FeatureSet& set, const FeatureTracks& tracks, const ViewPair& pair, int threads);

}  // namespace penumbra::internal
