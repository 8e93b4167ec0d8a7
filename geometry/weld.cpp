#include "geometry/weld.h"

#include <bit>

namespace penumbra {
namespace {

uint64_t hash_of(const Vec3d& position) {
  constexpr uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  uint64_t hash = 0;
  for (int axis = 0; axis < 3; ++axis) {
    hash ^= bit_cast<uint64_t>(position[axis] + 0.0);  // Adding zero makes -0 into +0.
    hash = (hash ^ (hash >> 32U)) * golden_ratio;
  }
  return hash ^ (hash >> 32U);
}

}  // namespace

std::vector<int32_t> first_with_same_position(std::span<const Vec3d> positions) {
  std::vector<int32_t> table(std::bit_ceil(2 * positions.size()), -1);
  const size_t last_slot = table.size() - 1;
  std::vector<int32_t> first(positions.size());
  for (int32_t vertex = 0; vertex < std::ssize(positions); ++vertex) {
    size_t slot = hash_of(positions[vertex]) & last_slot;
    while (table[slot] >= 0 && positions[table[slot]] != positions[vertex]) slot = (slot + 1) & last_slot;
    if (table[slot] < 0) table[slot] = vertex;
    first[vertex] = table[slot];
  }
  return first;
}

std::vector<Face> welded_faces(const Mesh& mesh) {
  const std::vector<int32_t> first = first_with_same_position(mesh.positions);
  std::vector<Face> faces = mesh.faces;
  for (Face& face : faces) face = {first[face.x], first[face.y], first[face.z]};
  return faces;
}

}  // namespace penumbra
