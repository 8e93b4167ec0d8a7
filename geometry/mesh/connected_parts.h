#pragma once

#include <vector>

#include "compute/algorithm/disjoint_sets.h"
#include "penumbra/mesh.h"

namespace penumbra::internal {

/// The faces of each part that is joined by vertices. Parts are in the order of their lowest vertices, and each keeps
/// the order of its faces.
inline std::vector<std::vector<Face>> connected_parts(const Mesh& mesh) {
  DisjointSets sets(mesh.positions.size());
  for (const Face& face : mesh.faces) sets.join(face.x, face.y), sets.join(face.x, face.z);
  const std::vector<int32_t> numbers = sets.numbers();
  std::vector<std::vector<Face>> parts(sets.count());
  for (const Face& face : mesh.faces) parts[numbers[face.x]].push_back(face);
  std::erase_if(parts, [](const std::vector<Face>& faces) { return faces.empty(); });
  return parts;
}

}  // namespace penumbra::internal
