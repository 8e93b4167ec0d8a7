// Finding vertices that share a position, as those along a UV seam or in an STL file do.
#pragma once

#include <span>
#include <vector>

#include "geometry/mesh/mesh.h"

namespace penumbra::internal {

PENUMBRA_HD inline uint64_t hash_of(const Vec3d& position) {
  constexpr uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  uint64_t hash = 0;
  for (int axis = 0; axis < 3; ++axis) {
    hash ^= bit_cast<uint64_t>(position[axis] + 0.0);  // Adding zero makes -0 into +0.
    hash = (hash ^ (hash >> 32U)) * golden_ratio;
  }
  return hash ^ (hash >> 32U);
}

/// A power of two near the median length of a sample of the positions, so that a stray vertex far away does not count.
double typical_magnitude(std::span<const Vec3d> positions);

/// For each vertex, the lowest-numbered vertex at its position. Positions are compared to about 14 digits of the
/// model's size, since CAD programs write one corner as 0 here and 6e-17 there. Linear time.
std::vector<int32_t> first_with_same_position(std::span<const Vec3d> positions);
/// The same on a device, given the positions' `typical_magnitude`.
void first_with_same_position(const Device& device, Span<const Vec3d> positions, double magnitude, Span<int32_t> first);

/// The mesh's faces with each vertex replaced by that one. Faces that then repeat a vertex are kept.
std::vector<Face> welded_faces(const Mesh& mesh);

/// The same, and with the cracks closed that rounding leaves: vertices of open edges count as one if they lie within
/// about a hundred-thousandth of the mesh's radius, and a tenth of their shortest edges.
std::vector<Face> faces_without_cracks(const Mesh& mesh);

}  // namespace penumbra::internal
