#include "geometry/mesh/sealed.h"

#include <array>
#include <map>

#include "compute/algorithm/disjoint_sets.h"
#include "geometry/mesh/faces.h"
#include "geometry/topology/weld.h"

namespace penumbra::internal {
namespace {

std::vector<Face> distinct_faces(std::vector<Face> faces) {
  const auto corners = [](const Face& face) {
    std::array sorted{face.x, face.y, face.z};
    std::ranges::sort(sorted);
    return sorted;
  };
  std::erase_if(faces, repeats_vertex);
  std::ranges::stable_sort(faces, {}, corners);
  faces.erase(std::ranges::unique(faces, {}, corners).begin(), faces.end());
  return faces;
}

/// The edges that an odd number of faces meet at, each the way that most of them run along it.
std::vector<Vec2i> rims_of(const Mesh& mesh, bool& consistently_wound) {
  std::vector<Vec2i> rims;
  for_each_edge(mesh.faces, mesh.positions.size(), [&](std::span<int32_t> halves) {
    const int32_t from = vertex_at(mesh.faces, halves[0]), to = vertex_at(mesh.faces, corner_after(halves[0]));
    int along = 0;
    for (const int32_t half : halves) along += vertex_at(mesh.faces, half) == from ? 1 : -1;
    consistently_wound &= std::abs(along) <= 1;
    if (along % 2 != 0) rims.push_back(along > 0 ? Vec2i{from, to} : Vec2i{to, from});
  });
  return rims;
}

}  // namespace

std::optional<Sealed> sealed(const Mesh& mesh) {
  constexpr double most_holes = 0.15;
  Sealed result{{.positions = mesh.positions, .faces = distinct_faces(welded_faces(mesh))}, true};
  const double area = surface_area(result.mesh);
  const std::vector<Vec2i> rims = rims_of(result.mesh, result.consistently_wound);
  DisjointSets holes(mesh.positions.size());
  for (const Vec2i& rim : rims) holes.join(rim.x, rim.y);
  std::map<int32_t, std::vector<Vec2i>> by_hole;
  for (const Vec2i& rim : rims) by_hole[holes.root(rim.x)].push_back(rim);
  for (const auto& [root, edges] : by_hole) {
    Vec3d middle{};
    for (const Vec2i& edge : edges) {
      middle += (mesh.positions[edge.x] - mesh.positions[root]) / static_cast<double>(edges.size());
      result.mesh.faces.push_back({edge.y, edge.x, static_cast<int32_t>(result.mesh.positions.size())});
    }
    result.mesh.positions.push_back(mesh.positions[root] + middle);
  }
  if (!(area > 0) || surface_area(result.mesh) > (1 + most_holes) * area) return {};
  return result;
}

}  // namespace penumbra::internal
