#pragma once

#include <vector>

#include "geometry/mesh/mesh.h"

namespace penumbra::internal {

/// Unit normals for smooth shading, three a face; zero where a face has no area. The mesh's own are used where it has
/// them. Elsewhere a corner takes the mean of the faces that meet at its position, welded or not, as far as
/// the nearest creases, which stay sharp. A crease is an edge at which the surface turns by more than 44 degrees.
std::vector<Vec3f> corner_normals(const Mesh& mesh, int threads = 1);

}  // namespace penumbra::internal
