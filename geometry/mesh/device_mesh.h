// Moving meshes between the world's coordinates on the host and working coordinates on a device.
#pragma once

#include "compute/runtime/buffer.h"
#include "geometry/mesh/mesh.h"

namespace penumbra::internal {

/// The mesh's indices must be in range.
DeviceMesh upload_mesh(const Device& device, const Mesh& mesh, const Frame& frame);
/// Positions and faces, back in the world's coordinates. Waits for the device.
Mesh download_mesh(const Device& device, MeshView<float> mesh, const Frame& frame);

}  // namespace penumbra::internal
