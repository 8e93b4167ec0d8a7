// The triangles of marching cubes for each pattern of signs at a cell's corners.
//
// Bit k of a corner's number is its offset along axis k. An edge's number is 8 * axis + its lower corner.
#pragma once

#include <cstdint>
#include <vector>

namespace penumbra::internal {

struct alignas(16) CubeCase {
  static constexpr int most_triangles = 5;
  uint8_t triangles = 0;
  /// Three for each triangle, counter-clockwise as seen from outside.
  uint8_t edges[3 * most_triangles] = {};
};

/// The 256 cases. Bit c of the index is set where corner c is inside.
const std::vector<CubeCase>& cube_cases();

}  // namespace penumbra::internal
