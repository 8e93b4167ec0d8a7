#pragma once

#include "geometry/mesh/device_mesh.h"
#include "penumbra/remesh.h"

namespace penumbra::internal {

/// `remesh` for the library's own meshes, whose indices need no check. geometry/remesh/sizing.h chooses lengths.
DeviceMesh remesh_own(const Device& device, MeshView<float> mesh, const RemeshOptions& options);

}  // namespace penumbra::internal
