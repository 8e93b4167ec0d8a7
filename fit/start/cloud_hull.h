#pragma once

#include "fit/observations/cloud.h"

namespace penumbra::internal {

/// A closed mesh a little larger than the cloud, in the cloud's frame. It spans the cloud's holes, and gives a cloud of
/// one side a back. Empty if the points enclose nothing.
DeviceMesh cloud_hull(const Device& device, const Cloud& cloud);

/// Whether the cloud shows its object from all sides, but for small holes.
bool is_all_round(const Device& device, const Cloud& cloud);

}  // namespace penumbra::internal
