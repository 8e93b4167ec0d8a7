#pragma once

#include "fit/observations/mask_views.h"
#include "geometry/mesh/device_mesh.h"

namespace penumbra::internal {

/// The visual hull within the working ball, a little too large, as a closed mesh. Where the strict hull loses parts
/// that most views show, a few views are outvoted at each point. Empty if the masks have no region in common.
DeviceMesh visual_hull(const Device& device, const MaskViews& masks);

}  // namespace penumbra::internal
