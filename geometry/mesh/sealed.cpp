#include "geometry/mesh/sealed.h"

#include <array>
#include <map>

#include "compute/algorithm/disjoint_sets.h"
#include "geometry/topology/weld.h"

namespace penumbra::internal {
namespace {

std::vector<Face> distinct_faces(std::vector<Face> faces) {
  const auto corners = [](const Face& face) {
    std::array sorted{face.x, face.y, face.z};
    std::ranges::sort(sorted);
    return sorted;
  };
  std::erase_if(faces, [](const Face& face) { return face.x == face.y || face.y == face.z || face.z == face.x; });
  std::ranges::stable_sort(faces, {}, corners);
  faces.erase(std::ranges::unique(faces, {}, corners).begin(), faces.end());
  return faces;
}

/// The edges that an odd number of faces meet at, each the way that most of them run along it.
std::vector<Vec2i> rims_of(const std::vector<Face>& faces, bool& consistently_wound) {
  const auto ends = [](const Vec2i& edge) { return std::pair(min(edge.x, edge.y), max(edge.x, edge.y)); };
  std::vector<Vec2i> halves;
  for (const Face& face : faces) halves.insert(halves.end(), {{face.x, face.y}, {face.y, face.z}, {face.z, face.x}});
  std::ranges::sort(halves, {}, ends);
  std::vector<Vec2i> rims;
  for (auto half = halves.begin(); half != halves.end();) {
    const auto [low, high] = ends(*half);
    int rising = 0;
    for (; half != halves.end() && ends(*half) == std::pair(low, high); ++half) rising += half->x == low ? 1 : -1;
    consistently_wound &= std::abs(rising) <= 1;
    if (rising % 2 != 0) rims.push_back(rising > 0 ? Vec2i{low, high} : Vec2i{high, low});
  }
  return rims;
}

double area_of(const Mesh& mesh) {
  double area = 0;
  for (const auto& [a, b, c] : mesh.faces)
    area += length(cross(mesh.positions[b] - mesh.positions[a], mesh.positions[c] - mesh.positions[a])) / 2;
  return area;
}

}  // namespace

std::optional<Sealed> sealed(const Mesh& mesh) {
  constexpr double most_holes = 0.15;
  Sealed result{{.positions = mesh.positions, .faces = distinct_faces(welded_faces(mesh))}, true};
  const double area = area_of(result.mesh);
  const std::vector<Vec2i> rims = rims_of(result.mesh.faces, result.consistently_wound);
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
  if (!(area > 0) || area_of(result.mesh) > (1 + most_holes) * area) return {};
  return result;
}

}  // namespace penumbra::internal
