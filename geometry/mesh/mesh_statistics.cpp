#include "geometry/mesh/mesh_statistics.h"

#include <numeric>
#include <span>

#include "compute/algorithm/disjoint_sets.h"
#include "geometry/topology/weld.h"

namespace penumbra::internal {
namespace {

/// Corner 3 f + k is corner k of face f. It also names the half-edge from there to the next corner.
int32_t corner_after(int32_t corner) { return corner % 3 == 2 ? corner - 2 : corner + 1; }

int32_t vertex_at(const std::vector<Face>& faces, int32_t corner) { return faces[corner / 3][corner % 3]; }

/// Calls `visit` with the half-edges of each edge.
template <class Visit>
void for_each_edge(const std::vector<Face>& faces, size_t vertex_count, const Visit& visit) {
  const auto low_end = [&](int32_t edge) { return min(vertex_at(faces, edge), vertex_at(faces, corner_after(edge))); };
  const auto high_end = [&](int32_t edge) { return max(vertex_at(faces, edge), vertex_at(faces, corner_after(edge))); };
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

int64_t count_components(const std::vector<Face>& faces, size_t vertex_count) {
  DisjointSets groups(vertex_count);
  std::vector<bool> used(vertex_count);
  for (const Face& face : faces) {
    groups.join(face.x, face.y);
    groups.join(face.x, face.z);
    used[face.x] = used[face.y] = used[face.z] = true;
  }
  return groups.count() - std::count(used.begin(), used.end(), false);
}

MeshStatistics connectivity(std::vector<Face> faces, size_t vertex_count) {
  std::erase_if(faces, [](const Face& face) { return face.x == face.y || face.y == face.z || face.z == face.x; });
  MeshStatistics result{.components = count_components(faces, vertex_count)};
  // Euler's formula needs a vertex to count once for each ring of faces around it.
  DisjointSets rings(3 * faces.size());
  // 2 f is the front of face f, and 2 f + 1 its back.
  DisjointSets sides(2 * faces.size());
  for_each_edge(faces, vertex_count, [&](std::span<int32_t> halves) {
    if (halves.size() != 2) {
      ++(halves.size() == 1 ? result.open_edges : result.crowded_edges);
      return;
    }
    const int32_t a = halves[0], b = halves[1];
    const bool agree = vertex_at(faces, a) != vertex_at(faces, b);
    result.consistently_wound &= agree;
    rings.join(a, agree ? corner_after(b) : b);
    rings.join(corner_after(a), agree ? b : corner_after(b));
    sides.join(2 * (a / 3), 2 * (b / 3) + (agree ? 0 : 1));
    sides.join(2 * (a / 3) + 1, 2 * (b / 3) + (agree ? 1 : 0));
  });
  result.closed = !faces.empty() && result.open_edges == 0 && result.crowded_edges == 0;
  if (!result.closed) return result;
  for (int32_t face = 0; face < std::ssize(faces); ++face) {
    if (sides.root(2 * face) == sides.root(2 * face + 1)) return result;
  }
  const int64_t euler_characteristic = rings.count() - std::ssize(faces) / 2;
  result.genus = (sides.count() - euler_characteristic) / 2;
  return result;
}

}  // namespace

MeshStatistics mesh_statistics(const Mesh& mesh) {
  MeshStatistics result = connectivity(mesh.faces, mesh.positions.size());
  if (!result.closed) result = connectivity(welded_faces(mesh), mesh.positions.size());

  const Vec3d centre = bounds(mesh).centre();
  double volume = 0;
  for (const Face& face : mesh.faces) {
    const Vec3d corner = mesh.positions[face.x];
    const Vec3d normal = cross(mesh.positions[face.y] - corner, mesh.positions[face.z] - corner);
    result.area += length(normal) / 2;
    volume += dot(corner - centre, normal) / 6;
  }
  if (result.closed && result.consistently_wound) result.volume = volume;
  return result;
}

}  // namespace penumbra::internal
