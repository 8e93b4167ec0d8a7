// The visual hull (Laurentini 1994) on a grid: the points that project into every mask, or into all but a few.
#pragma once

#include "fit/observations/half_space.h"
#include "fit/observations/mask_views.h"
#include "fit/start/fusion.h"

namespace penumbra::internal {

struct Hull {
  Solid solid;
  DeviceMesh mesh;
};

/// The visual hull within the working ball and `allowed`, a little too large, as a closed mesh. Where the strict hull
/// loses parts that most views show, a few views are outvoted at each point. Empty if the masks have no region in
/// common.
Hull visual_hull(const Device& device, const MaskViews& masks, const HalfSpace& allowed = {});

}  // namespace penumbra::internal
