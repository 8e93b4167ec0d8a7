#include "geometry/topology/tangents.h"

#include <utility>

#include "geometry/mesh/faces.h"

namespace penumbra::internal {
namespace {

Vec3d square_to(const Vec3d& normal, const Vec3d& vector) { return normalized(vector - normal * dot(normal, vector)); }

/// The face's tangent times the corner's angle, both in the plane of the corner's normal.
Vec4f weighted_tangent(const Mesh& mesh, size_t face, int corner, const Vec3d& normal) {
  if (!has_uvs(mesh, face)) return {0, 0, 0, 1};
  const auto edge = [&](const auto& values, const Face& corners, int step) {
    return cast<double>(values[corners[(corner + step) % 3]] - values[corners[corner]]);
  };
  const Vec3d first = edge(mesh.positions, mesh.faces[face], 1), second = edge(mesh.positions, mesh.faces[face], 2);
  const Vec2d first_uv = edge(mesh.uvs, mesh.uv_faces[face], 1), second_uv = edge(mesh.uvs, mesh.uv_faces[face], 2);
  const double area = cross(first_uv, second_uv);
  const double angle = std::acos(clamp(dot(square_to(normal, first), square_to(normal, second)), -1.0, 1.0));
  const Vec3f tangent = cast<float>(square_to(normal, (first * second_uv.y - second * first_uv.y) * area) * angle);
  return {tangent.x, tangent.y, tangent.z, area * dot(normal, cross(first, second)) < 0 ? -1.0F : 1.0F};
}

}  // namespace

std::vector<Vec4f> corner_tangents(const Mesh& mesh, std::span<const Vec3f> corner_normals) {
  std::vector<Vec4f> tangents(corner_normals.size());
  for (size_t corner = 0; corner < tangents.size(); ++corner)
    tangents[corner] =
        weighted_tangent(mesh, corner / 3, static_cast<int>(corner % 3), cast<double>(corner_normals[corner]));
  // Each corner is summed into the first that is like it. Those of a vertex form a list.
  std::vector<int64_t> last(mesh.positions.size(), -1), previous(tangents.size()), firsts(tangents.size());
  const auto uv_of = [&](int64_t corner) {
    return mesh.uv_faces.empty() ? -1 : mesh.uv_faces[corner / 3][static_cast<int>(corner % 3)];
  };
  for (int64_t corner = 0; corner < std::ssize(tangents); ++corner) {
    int64_t& head = last[mesh.faces[corner / 3][static_cast<int>(corner % 3)]];
    int64_t first = head;
    while (first >= 0 && !(uv_of(first) == uv_of(corner) && corner_normals[first] == corner_normals[corner] &&
                           tangents[first].w == tangents[corner].w))
      first = previous[first];
    firsts[corner] = first < 0 ? corner : first;
    if (first < 0) previous[corner] = std::exchange(head, corner);
    if (first >= 0) tangents[first] += {tangents[corner].x, tangents[corner].y, tangents[corner].z, 0};
  }
  for (int64_t corner = 0; corner < std::ssize(tangents); ++corner) {
    const Vec3f normal = corner_normals[corner];
    Vec3f tangent = normalized(tangents[corner].xyz());
    // Where the UVs have no area, any will do.
    if (!(squared_length(tangent) > 0.5F))
      tangent =
          cast<float>(square_to(cast<double>(normal), std::fabs(normal.x) < 0.5F ? Vec3d{1, 0, 0} : Vec3d{0, 1, 0}));
    tangents[corner] =
        firsts[corner] < corner ? tangents[firsts[corner]] : Vec4f{tangent.x, tangent.y, tangent.z, tangents[corner].w};
  }
  return tangents;
}

}  // namespace penumbra::internal
