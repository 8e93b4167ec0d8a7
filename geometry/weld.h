// Finding vertices that share a position, as those along a UV seam or in an STL file do.
#pragma once

#include <span>
#include <vector>

#include "geometry/mesh.h"

namespace penumbra {

/// For each vertex, the lowest-numbered vertex at exactly its position. Linear time.
std::vector<int32_t> first_with_same_position(std::span<const Vec3d> positions);

/// The mesh's faces with each vertex replaced by that one. Faces that then repeat a vertex are kept.
std::vector<Face> welded_faces(const Mesh& mesh);

}  // namespace penumbra
