// The faces of a mesh on the host: their normals, areas and edges.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>

#include "geometry/mesh/mesh.h"

namespace penumbra::internal {

PENUMBRA_HD inline bool repeats_vertex(const Face& face) {
  return face.x == face.y || face.y == face.z || face.z == face.x;
}

inline bool has_uvs(const Mesh& mesh, size_t face) { return !mesh.uv_faces.empty() && mesh.uv_faces[face].x >= 0; }

/// Twice as long as the face's area.
inline Vec3d face_normal(const Mesh& mesh, const Face& face) {
  const Vec3d corner = mesh.positions[face.x];
  return cross(mesh.positions[face.y] - corner, mesh.positions[face.z] - corner);
}

inline double surface_area(const Mesh& mesh) {
  double area = 0;
  for (const Face& face : mesh.faces) area += length(face_normal(mesh, face)) / 2;
  return area;
}

/// Corner 3 f + k is corner k of face f. It also names the half-edge from there to the next corner.
PENUMBRA_HD constexpr int32_t next_corner(int32_t corner) { return corner % 3 == 2 ? corner - 2 : corner + 1; }
PENUMBRA_HD constexpr int32_t previous_corner(int32_t corner) { return corner % 3 == 0 ? corner + 2 : corner - 1; }

/// Numbers the vertices that the faces use from 0, in order of first use. Returns their old numbers.
inline std::vector<int32_t> renumber_vertices(std::vector<Face>& faces, size_t vertex_count) {
  std::vector<int32_t> numbers(vertex_count, -1), used;
  for (Face& face : faces) {
    for (int k = 0; k < 3; ++k) {
      if (numbers[face[k]] < 0) {
        numbers[face[k]] = static_cast<int32_t>(used.size());
        used.push_back(face[k]);
      }
      face[k] = numbers[face[k]];
    }
  }
  return used;
}

/// The faces and the positions that they use, in order of first use.
inline Mesh without_unused_vertices(const std::vector<Vec3d>& positions, std::vector<Face> faces) {
  Mesh kept{.faces = std::move(faces)};
  for (const int32_t old : renumber_vertices(kept.faces, positions.size())) kept.positions.push_back(positions[old]);
  return kept;
}

/// Calls `visit` once with the position of each vertex that a face has, or with every point of a cloud.
template <class Visit>
void for_each_used_position(const Mesh& mesh, const Visit& visit) {
  std::vector<uint8_t> is_used(mesh.positions.size(), mesh.faces.empty() ? 1 : 0);
  for (const Face face : mesh.faces) is_used[face.x] = is_used[face.y] = is_used[face.z] = 1;
  for (size_t vertex = 0; vertex < is_used.size(); ++vertex) {
    if (is_used[vertex] != 0) visit(mesh.positions[vertex]);
  }
}

inline std::vector<Vec3d> used_positions(const Mesh& mesh) {
  std::vector<Vec3d> used;
  for_each_used_position(mesh, [&](const Vec3d& position) { used.push_back(position); });
  return used;
}

inline int32_t vertex_at(const std::vector<Face>& faces, int32_t corner) { return faces[corner / 3][corner % 3]; }

/// The numbers from 0 to `count`, grouped by a key below `key_count` with a counting sort. Each group rises.
class Buckets {
 public:
  template <class Key>
  Buckets(size_t count, size_t key_count, const Key& key) : starts_(key_count + 1), members_(count) {
    for (int32_t member = 0; member < std::ssize(members_); ++member) ++starts_[key(member)];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (auto member = static_cast<int32_t>(count); member-- > 0;) members_[--starts_[key(member)]] = member;
  }
  /// Each vertex's corners.
  Buckets(const std::vector<Face>& faces, size_t vertex_count)
      : Buckets(3 * faces.size(), vertex_count, [&](int32_t corner) { return vertex_at(faces, corner); }) {}

  std::span<const int32_t> operator[](size_t key) const {
    return {members_.data() + starts_[key], members_.data() + starts_[key + 1]};
  }

 private:
  std::vector<int32_t> starts_, members_;
};

/// Calls `visit` with the half-edges of each edge, in order of its lower end and then its higher one.
template <class Visit>
void for_each_edge(const std::vector<Face>& faces, size_t vertex_count, const Visit& visit) {
  const auto low_end = [&](int32_t edge) { return min(vertex_at(faces, edge), vertex_at(faces, next_corner(edge))); };
  const auto high_end = [&](int32_t edge) { return max(vertex_at(faces, edge), vertex_at(faces, next_corner(edge))); };
  const Buckets by_low_end(3 * faces.size(), vertex_count, low_end);
  std::vector<int32_t> around;
  for (size_t vertex = 0; vertex < vertex_count; ++vertex) {
    around.assign(by_low_end[vertex].begin(), by_low_end[vertex].end());
    std::ranges::sort(around, {}, [&](int32_t edge) { return std::pair(high_end(edge), edge); });
    for (auto first = around.begin(), end = first; first != around.end(); first = end) {
      end = std::find_if(first, around.end(), [&](int32_t edge) { return high_end(edge) != high_end(*first); });
      visit(std::span(first, end));
    }
  }
}

}  // namespace penumbra::internal
