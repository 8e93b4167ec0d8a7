// The point-to-plane residuals of ICP (Chen and Medioni 1992), as tracks: to other views' depth maps, or to a mesh.
#pragma once

#include "fit/cameras/rig_adjustment.h"

namespace penumbra::internal {

/// Points of each view's depth map, with the planes that the nearest views' maps have there.
Tracks depth_tracks(const Capture& capture, const Rig& rig, const std::vector<int>& views);

/// Holds each point to the plane of the nearest face, and drops those that lie far from all. The mesh is in the rig's
/// frame.
void anchor_to_mesh(const Device& device, const Rig& rig, const Mesh& mesh, Tracks& tracks);

}  // namespace penumbra::internal
