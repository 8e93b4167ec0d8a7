#pragma once

#include "geometry/mesh/device_mesh.h"

namespace penumbra::internal {

/// A closed, outward-facing mesh without its specks and voids: the connected parts that enclose less than `share` of
/// the volume of all the solid ones, and those that face inwards. The largest solid part always stays. What stays
/// keeps its order; unused vertices go. Allocates and waits.
DeviceMesh without_small_components(const Device& device, MeshView<float> mesh, float share);

}  // namespace penumbra::internal
