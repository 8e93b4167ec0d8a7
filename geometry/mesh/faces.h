// The faces of a mesh on the host: their normals, areas and edges.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>

#include "geometry/mesh/mesh.h"

namespace penumbra::internal {

inline bool repeats_vertex(const Face& face) { return face.x == face.y || face.y == face.z || face.z == face.x; }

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

/// The faces and the positions that they use, in order of first use.
inline Mesh without_unused_vertices(const std::vector<Vec3d>& positions, std::vector<Face> faces) {
  Mesh kept{.faces = std::move(faces)};
  std::vector<int32_t> numbers(positions.size(), -1);
  for (Face& face : kept.faces) {
    for (int k = 0; k < 3; ++k) {
      int32_t& number = numbers[face[k]];
      if (number < 0) {
        number = static_cast<int32_t>(kept.positions.size());
        kept.positions.push_back(positions[face[k]]);
      }
      face[k] = number;
    }
  }
  return kept;
}

inline int32_t vertex_at(const std::vector<Face>& faces, int32_t corner) { return faces[corner / 3][corner % 3]; }

/// Calls `visit` with the half-edges of each edge, in order of its lower end and then its higher one.
template <class Visit>
void for_each_edge(const std::vector<Face>& faces, size_t vertex_count, const Visit& visit) {
  const auto low_end = [&](int32_t edge) { return min(vertex_at(faces, edge), vertex_at(faces, next_corner(edge))); };
  const auto high_end = [&](int32_t edge) { return max(vertex_at(faces, edge), vertex_at(faces, next_corner(edge))); };
  std::vector<int32_t> edges(3 * faces.size());
  std::vector<int32_t> starts(vertex_count + 1);
  for (int32_t edge = 0; edge < std::ssize(edges); ++edge) ++starts[low_end(edge)];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (int32_t edge = 0; edge < std::ssize(edges); ++edge) edges[--starts[low_end(edge)]] = edge;

  for (size_t vertex = 0; vertex < vertex_count; ++vertex) {
    const std::span around(edges.begin() + starts[vertex], edges.begin() + starts[vertex + 1]);
    std::ranges::sort(around, {}, high_end);
    for (auto first = around.begin(); first != around.end();) {
      const auto end =
          std::find_if(first, around.end(), [&](int32_t edge) { return high_end(edge) != high_end(*first); });
      visit(std::span(first, end));
      first = end;
    }
  }
}

}  // namespace penumbra::internal
