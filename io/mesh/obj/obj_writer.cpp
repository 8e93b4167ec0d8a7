#include <set>

#include "io/mesh/formats.h"
#include "io/mesh/obj/mtl.h"

namespace penumbra::internal {
namespace {

/// A name for each material that is its own, and one word on one line.
std::vector<std::string> material_names(const Mesh& mesh) {
  std::vector<std::string> names;
  std::set<std::string, std::less<>> taken{"", std::string(no_material_name)};
  for (const Material& material : mesh.materials) {
    std::string name = material.name;
    std::ranges::replace_if(name, [](char c) { return static_cast<uint8_t>(c) <= ' ' || c == '#' || c == '\\'; }, '_');
    while (!taken.insert(name).second) name += (name.empty() ? "material_" : "_") + std::to_string(names.size());
    names.push_back(name);
  }
  return names;
}

/// Returns the file's name.
std::string write_mtl(const Mesh& mesh, const std::vector<std::string>& names, MeshOutput& output) {
  std::string text;
  for (size_t i = 0; i < names.size(); ++i) {
    const Material& material = mesh.materials[i];
    text += "newmtl " + names[i] + "\nKd";
    append_text(text, material.color);
    text += "\nKs 0 0 0\nillum 1\n";
    if (material.texture) text += "map_Kd " + output.write_texture(*material.texture) + "\n";
    text += '\n';
  }
  return output.write_beside(".mtl", text);
}

void write_vertices(const Mesh& mesh, MeshOutput& output) {
  const int digits = position_digits(mesh);
  output.write_records(mesh.positions.size(), [&](std::string& text, size_t i) {
    append_text(text += 'v', mesh.positions[i], digits);
    if (!mesh.colors.empty()) append_text(text, mesh.colors[i]);
    text += '\n';
  });
  output.write_records(mesh.uvs.size(), [&](std::string& text, size_t i) {
    append_text(text += "vt", mesh.uvs[i].x);
    append_text(text, mesh.uvs[i].y);
    text += '\n';
  });
  output.write_records(mesh.normals.size(), [&](std::string& text, size_t i) {
    append_text(text += "vn", mesh.normals[i]);
    text += '\n';
  });
}

void append_face(std::string& text, const Mesh& mesh, size_t face) {
  const std::vector<Face>& normal_faces = mesh.normal_faces.empty() ? mesh.faces : mesh.normal_faces;
  const bool has_uvs = !mesh.uv_faces.empty() && mesh.uv_faces[face].x >= 0;
  const bool has_normals = !mesh.normals.empty() && normal_faces[face].x >= 0;
  text += 'f';
  for (int k = 0; k < 3; ++k) {
    append_text(text, int64_t{mesh.faces[face][k]} + 1);
    if (has_uvs || has_normals) text += '/';
    if (has_uvs) text += std::to_string(mesh.uv_faces[face][k] + 1);
    if (has_normals) (text += '/') += std::to_string(normal_faces[face][k] + 1);
  }
  text += '\n';
}

}  // namespace

void write_obj(const Mesh& mesh, MeshOutput& output) {
  const std::vector<std::string> names = material_names(mesh);
  const std::vector<int32_t>& materials = mesh.face_materials;
  if (!materials.empty()) output.write("mtllib " + write_mtl(mesh, names, output) + "\n");
  write_vertices(mesh, output);
  output.write_records(mesh.faces.size(), [&](std::string& text, size_t face) {
    if (!materials.empty() && (face == 0 || materials[face] != materials[face - 1])) {
      text += "usemtl " + (materials[face] < 0 ? std::string(no_material_name) : names[materials[face]]) + "\n";
    }
    append_face(text, mesh, face);
  });
}

}  // namespace penumbra::internal
