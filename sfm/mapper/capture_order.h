// What the photos' order says. A label that is printed twice around a can makes photos from opposite sides match, and
// folds the cameras onto one side. Only photos that were taken one after the other can tell.
#pragma once

#include "sfm/mapper/placements.h"
#include "sfm/pairs/two_views.h"

namespace penumbra::internal {

/// How many photos match the next one well, and yet are placed far from it. `checked` has the pairs' inliers as the
/// cameras choose them.
int breaks_in_order(const std::vector<ViewPair>& pairs, const std::vector<ViewPair>& checked,
                    const Placements& placements);

/// The pairs, with no matches but between photos that are near in order.
std::vector<ViewPair> near_in_order(std::vector<ViewPair> pairs, int photos);

/// The pairs, without the matches of those that are far apart in order and turn quite unlike these cameras.
std::vector<ViewPair> without_look_alikes(const FeatureSet& set, std::vector<ViewPair> pairs,
                                          const Placements& placements, int threads);

}  // namespace penumbra::internal
