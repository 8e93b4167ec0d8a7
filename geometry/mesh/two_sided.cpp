#include "geometry/mesh/two_sided.h"

#include <bit>
#include <tuple>
#include <utility>

#include "geometry/mesh/faces.h"
#include "geometry/topology/weld.h"

namespace penumbra::internal {
namespace {

/// However a polygon is cut, some triangle has its least corner for its own.
Vec3d least_corner(const Mesh& mesh, const Face& face) {
  const auto before = [](const Vec3d& p, const Vec3d& q) { return std::tie(p.x, p.y, p.z) < std::tie(q.x, q.y, q.z); };
  return std::min({mesh.positions[face.x], mesh.positions[face.y], mesh.positions[face.z]}, before);
}

}  // namespace

bool has_two_sided_faces(const Mesh& mesh) {
  // Of the angle between two normals: a tenth of a degree from opposite.
  constexpr float least_cosine = 0.999998F;
  // A fan's hub may be the least corner of any number of faces.
  constexpr int most_compared = 16;
  const int bits = static_cast<int>(std::bit_width(mesh.faces.size())) + 1;
  struct Earlier {
    Vec3f normal;
    int32_t before;
  };
  std::vector<int32_t> last(size_t{1} << bits, -1);
  std::vector<Earlier> faces;
  faces.reserve(mesh.faces.size());
  for (const Face& face : mesh.faces) {
    const Vec3d corner = least_corner(mesh, face);
    const Vec3f normal = cast<float>(normalized(face_normal(mesh, face)));
    int32_t& head = last[hash_of(corner) >> (64 - bits)];
    for (int32_t other = head, count = 0; other >= 0 && count < most_compared; other = faces[other].before, ++count) {
      if (dot(normal, faces[other].normal) < -least_cosine && least_corner(mesh, mesh.faces[other]) == corner)
        return true;
    }
    faces.push_back({normal, std::exchange(head, static_cast<int32_t>(faces.size()))});
  }
  return false;
}

}  // namespace penumbra::internal
