#include "geometry/merge.h"

namespace penumbra {
namespace {

constexpr Face no_corners{-1, -1, -1};

template <class T>
void append(std::vector<T>& whole, const std::vector<T>& part) {
  whole.insert(whole.end(), part.begin(), part.end());
}

/// Appends `count` faces: those given, with `offset` added to their indices, or blanks.
void append_faces(std::vector<Face>& whole, const std::vector<Face>& part, size_t count, size_t offset) {
  const auto shift = static_cast<int32_t>(offset);
  for (size_t i = 0; i < count; ++i) {
    whole.push_back(part.empty() || part[i].x < 0 ? no_corners : part[i] + Face{shift, shift, shift});
  }
}

std::vector<Vec3f> vertex_colours(const Mesh& mesh) {
  if (!mesh.colours.empty()) return mesh.colours;
  std::vector<Vec3f> colours(mesh.positions.size(), Material{}.colour);
  for (size_t face = 0; face < mesh.face_materials.size(); ++face) {
    if (mesh.face_materials[face] < 0) continue;
    for (int k = 0; k < 3; ++k) colours[mesh.faces[face][k]] = mesh.materials[mesh.face_materials[face]].colour;
  }
  return colours;
}

}  // namespace

Mesh merged(std::vector<Mesh> parts) {
  if (parts.size() == 1) return std::move(parts[0]);
  const auto any_has = [&](auto array) {
    return std::ranges::any_of(parts, [&](const Mesh& part) { return !(part.*array).empty(); });
  };
  const bool colours = any_has(&Mesh::colours), uvs = any_has(&Mesh::uv_faces);
  const bool materials = any_has(&Mesh::face_materials);
  const bool vertex_normals =
      std::ranges::all_of(parts, [](const Mesh& part) { return !part.normals.empty() && part.normal_faces.empty(); });
  const bool corner_normals = !vertex_normals && any_has(&Mesh::normals) && any_has(&Mesh::faces);

  Mesh whole;
  for (Mesh& part : parts) {
    const size_t count = part.faces.size();
    append_faces(whole.faces, part.faces, count, whole.positions.size());
    append(whole.positions, part.positions);
    if (colours) append(whole.colours, vertex_colours(part));
    if (corner_normals) {
      if (part.normal_faces.empty() && !part.normals.empty()) part.normal_faces = part.faces;
      append_faces(whole.normal_faces, part.normal_faces, count, whole.normals.size());
    }
    if (corner_normals || vertex_normals) append(whole.normals, part.normals);
    if (uvs) append_faces(whole.uv_faces, part.uv_faces, count, whole.uvs.size());
    append(whole.uvs, part.uvs);
    if (materials) part.face_materials.resize(count, -1);
    for (const int32_t material : part.face_materials) {
      whole.face_materials.push_back(material < 0 ? -1 : material + static_cast<int32_t>(whole.materials.size()));
    }
    append(whole.materials, part.materials);
    part = {};
  }
  return whole;
}

}  // namespace penumbra
