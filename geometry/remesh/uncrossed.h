#pragma once

#include "penumbra/remesh.h"

namespace penumbra::internal {

/// `remesh_own` that makes no faces cross: where it would, the surface keeps its shape and its edges are only halved.
/// Only a budget of triangles, or a mesh that already crosses, overrules that. The mesh should have a radius of
/// about 1.
DeviceMesh remesh_uncrossed(const Device& device, MeshView<float> mesh, const RemeshOptions& options);

}  // namespace penumbra::internal
