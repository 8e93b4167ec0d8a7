#include "io/mesh/gltf/back_to_back.h"

#include <utility>

#include "geometry/mesh/faces.h"
#include "geometry/topology/dihedrals.h"
#include "geometry/topology/weld.h"

namespace penumbra::internal {

std::vector<bool> back_to_back_faces(const Mesh& mesh) {
  // Of the angle from opposite normals. It is wide, since the two sides of a bent quad may be cut differently.
  constexpr double least_cosine = 0.9;
  // A fan's hub may have any number of faces. The other two corners then decide.
  constexpr int most_compared = 32;
  std::vector<bool> is_backed(mesh.faces.size());
  if (!Dihedrals(Device::cpu(1), mesh).has_two_sided_faces()) return is_backed;
  const std::vector<Face> faces = welded_faces(mesh);
  std::vector<Vec3d> normals;
  // For each position, a list of its corners.
  std::vector<int32_t> heads(mesh.positions.size(), -1), next;
  for (const Face& face : faces) {
    normals.push_back(normalized(face_normal(mesh, face)));
    for (int k = 0; k < 3; ++k) {
      next.push_back(heads[face[k]]);
      heads[face[k]] = static_cast<int32_t>(next.size() - 1);
    }
  }
  for (size_t face = 0; face < faces.size(); ++face) {
    const auto has_opposite = [&](int32_t vertex) {
      for (int32_t corner = heads[vertex], count = 0; corner >= 0; corner = next[corner], ++count) {
        if (count == most_compared || dot(normals[face], normals[corner / 3]) < -least_cosine) return true;
      }
      return false;
    };
    is_backed[face] = has_opposite(faces[face].x) && has_opposite(faces[face].y) && has_opposite(faces[face].z);
  }
  return is_backed;
}

}  // namespace penumbra::internal
