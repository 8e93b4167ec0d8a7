#include "geometry/mesh/mesh.h"

#include <fmt/format.h>

#include "geometry/mesh/used_positions.h"
#include "penumbra/error.h"

namespace penumbra::internal {

void check_mesh(const Mesh& mesh, const std::string& argument) {
  const auto check_size = [&](const char* name, size_t size, size_t complete) {
    if (size == 0 || size == complete) return;
    throw ArgumentError(argument + "." + name, fmt::format("has {} elements, not 0 or {}", size, complete));
  };
  const auto check_indices = [&](const char* name, const std::vector<Face>& faces, size_t count, bool optional) {
    for (size_t row = 0; row < faces.size(); ++row) {
      const Vec3<uint32_t> indices = cast<uint32_t>(faces[row]);
      if (max(indices.x, max(indices.y, indices.z)) < count || (optional && faces[row] == Face{-1, -1, -1})) continue;
      throw ArgumentError(argument + "." + name, fmt::format("face {} has an index outside [0, {})", row, count));
    }
  };
  check_size("colors", mesh.colors.size(), mesh.positions.size());
  if (mesh.normal_faces.empty()) check_size("normals", mesh.normals.size(), mesh.positions.size());
  check_size("normal_faces", mesh.normal_faces.size(), mesh.faces.size());
  check_size("uv_faces", mesh.uv_faces.size(), mesh.faces.size());
  check_size("face_materials", mesh.face_materials.size(), mesh.faces.size());
  check_indices("faces", mesh.faces, mesh.positions.size(), false);
  check_indices("normal_faces", mesh.normal_faces, mesh.normals.size(), true);
  check_indices("uv_faces", mesh.uv_faces, mesh.uvs.size(), true);
  for (const int32_t material : mesh.face_materials) {
    if (material < -1 || material >= std::ssize(mesh.materials))
      throw ArgumentError(argument + ".face_materials", fmt::format("there is no material {}", material));
  }
  for (const Material& material : mesh.materials) {
    const Image8* texture = material.texture.get();
    if (texture == nullptr) continue;
    if (texture->channels != 4 || texture->empty() ||
        texture->values.size() != size_t{4} * texture->width * texture->height)
      throw ArgumentError(argument + ".materials", "a texture is not a complete RGBA image");
  }
}

Box bounds(const Mesh& mesh) {
  Box box;
  for_each_used_position(mesh, [&](const Vec3d& position) { box.include(position); });
  return box;
}

Frame unit_frame(const Mesh& mesh) {
  const Box box = bounds(mesh);
  if (box.empty()) return {};
  const Vec3d centre = box.centre();
  double farthest = 0;
  for_each_used_position(mesh,
                         [&](const Vec3d& position) { farthest = max(farthest, squared_length(position - centre)); });
  return {.centre = centre, .scale = farthest > 0 ? std::sqrt(farthest) : 1};
}

std::vector<Vec3f> local_positions(const Mesh& mesh, const Frame& frame) {
  std::vector<Vec3f> local(mesh.positions.size());
  std::ranges::transform(mesh.positions, local.begin(),
                         [&](const Vec3d& world) { return cast<float>(frame.to_local(world)); });
  return local;
}

}  // namespace penumbra::internal
