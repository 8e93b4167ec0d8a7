// The tangent frames that normal maps are read in, as glTF asks: those of MikkTSpace (Mikkelsen 2008).
#pragma once

#include <span>

#include "geometry/mesh/mesh.h"

namespace penumbra::internal {

/// Three a face, for three unit normals a face. A tangent is a unit vector toward rising u, square to its normal. Its w
/// is 1 or -1, and w times the normal's cross product with it points toward rising v. Corners with one position, UV,
/// normal and w share a tangent.
std::vector<Vec4f> corner_tangents(const Mesh& mesh, std::span<const Vec3f> corner_normals);

}  // namespace penumbra::internal
