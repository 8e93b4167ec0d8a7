#pragma once

#include <vector>

#include "fit/observations/observations.h"

namespace penumbra::internal {

/// Every view that has a mask, held out or not, gets the mesh's IoU with it: the hard rasterizer's mask at the view's
/// full size against the pixels that are at least half covered, leaving out those to be ignored. `outliers` is over the
/// fitted views.
std::vector<ViewScore> score_views(const Observations& seen, MeshView<float> mesh, const std::vector<bool>& outliers);

}  // namespace penumbra::internal
