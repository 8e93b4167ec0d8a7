#include "geometry/atlas/chart.h"

namespace penumbra::internal {

Chart::Chart(std::vector<int32_t> face_numbers, std::vector<Face> corners, const std::vector<Vec2d>& places)
    : numbers(std::move(face_numbers)), faces(std::move(corners)) {
  std::vector<int32_t> renamed(places.size(), -1);
  std::vector<std::pair<int32_t, int32_t>> sides;
  for (Face& face : faces) {
    for (int k = 0; k < 3; ++k) {
      if (renamed[face[k]] < 0) {
        renamed[face[k]] = static_cast<int32_t>(points.size());
        points.push_back(places[face[k]]);
      }
      face[k] = renamed[face[k]];
    }
    sides.insert(sides.end(), {{face.x, face.y}, {face.y, face.z}, {face.z, face.x}});
    area += std::fabs(cross(points[face.y] - points[face.x], points[face.z] - points[face.x])) / 2;
  }
  std::ranges::sort(sides);
  for (const auto& [from, to] : sides) {
    if (!std::ranges::binary_search(sides, std::pair(to, from))) outline.push_back({from, to});
  }
}

}  // namespace penumbra::internal
