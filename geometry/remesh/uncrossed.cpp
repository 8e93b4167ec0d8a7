#include "geometry/remesh/uncrossed.h"

#include "geometry/query/crossings.h"
#include "geometry/query/nearest.h"
#include "geometry/remesh/remesh.h"

namespace penumbra::internal {
namespace {

/// The corners of some faces, and the length of their longest edge.
struct Places {
  std::vector<Vec3f> points;
  float edge = 0;
};

Places corners_of(const Device& device, MeshView<float> mesh, const std::vector<int32_t>& chosen) {
  const std::vector<Vec3f> positions = download(device, mesh.positions);
  const std::vector<Face> faces = download(device, mesh.faces);
  Places places;
  for (const int32_t face : chosen) {
    for (int from = 0, to = 2; from < 3; to = from++) {
      places.points.push_back(positions[faces[face][from]]);
      places.edge = max(places.edge, length(positions[faces[face][to]] - places.points.back()));
    }
  }
  return places;
}

/// Pins the faces within `edges` edges of the places.
void pin_near(const Device& device, MeshView<float> mesh, const Places& places, float edges,
              std::vector<uint8_t>& pinned) {
  const Buffer<Vec3f> points = upload(device, places.points);
  const Buffer<float> squared_distances(device, mesh.faces.size());
  const Buffer<int32_t> rows(device, mesh.faces.size());
  face_to_point(device, mesh, PointTree(device, points), {squared_distances, rows});
  const std::vector<float> found = download(device, squared_distances);
  const std::vector<Face> faces = download(device, mesh.faces);
  for (size_t face = 0; face < faces.size(); ++face) {
    if (found[face] < square(edges * places.edge))
      pinned[faces[face].x] = pinned[faces[face].y] = pinned[faces[face].z] = 1;
  }
}

}  // namespace

DeviceMesh remesh_uncrossed(const Device& device, MeshView<float> mesh, const RemeshOptions& options) {
  constexpr int most_tries = 8;
  // A closed mesh has two triangles a vertex, and the pinned ones may take half of the budget.
  const int64_t most_pinned = options.most_triangles.value_or(INT64_MAX) / 4;
  DeviceMesh result = remesh_own(device, mesh, options);
  std::vector<uint8_t> pinned(mesh.positions.size());
  for (int tries = 1; tries <= most_tries; ++tries) {
    const std::vector<int32_t> crossed = crossing_faces(device, result.view());
    if (crossed.empty() || (tries == 1 && !crossing_faces(device, mesh).empty())) return result;
    pin_near(device, mesh, corners_of(device, result.view(), crossed), 0.4F * static_cast<float>(tries), pinned);
    if (std::ranges::count(pinned, 1) > most_pinned) break;
    result = remesh_own(device, mesh, options, upload(device, pinned));
  }
  if (mesh.faces.size() > options.most_triangles.value_or(INT64_MAX)) return result;
  return {clone(device, mesh.positions), clone(device, mesh.faces)};
}

}  // namespace penumbra::internal
