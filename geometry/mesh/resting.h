#pragma once

#include "penumbra/mesh.h"

namespace penumbra::internal {

/// Which way is up when a mesh or a cloud stands as it is most likely meant to. Among the poses in which it rests on a
/// plane, that is the one with the largest flat base, with a preference for +y and then +z; with no flat base, the one
/// with the lowest centroid.
Vec3d resting_up(const Mesh& mesh);

}  // namespace penumbra::internal
