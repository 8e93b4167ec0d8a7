#pragma once

#include <vector>

#include "geometry/mesh.h"

namespace penumbra {

/// Unit normals for smooth shading, three a face; zero where a face has no area. The mesh's own are used where it has
/// them. Elsewhere a corner takes the mean of the faces that meet at its position, welded or not, leaving out those
/// that turn more than 40 degrees from its own face, so that creases stay sharp.
std::vector<Vec3f> corner_normals(const Mesh& mesh, int threads = 1);

}  // namespace penumbra
