#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "geometry/assembly/attributes.h"
#include "io/image/image_file.h"
#include "io/mesh/formats.h"
#include "io/mesh/obj/mtl.h"
#include "io/mesh/obj/mtl_statements.h"
#include "io/mesh/omissions.h"

namespace penumbra::internal {
namespace {

using Role = Material::Role;

/// Without what would end a line, or join the next one to it.
std::string on_one_line(std::string name) {
  std::ranges::replace_if(name, [](char c) { return static_cast<uint8_t>(c) < ' '; }, '_');
  if (const size_t last = name.find_last_not_of(' '); last != std::string::npos && name[last] == '\\') name[last] = '_';
  return name;
}

/// A name for each material that is its own, and one word on one line.
std::vector<std::string> material_names(const Mesh& mesh) {
  std::vector<std::string> names;
  std::set<std::string, std::less<>> taken{"", std::string(no_material_name)};
  for (const Material& material : mesh.materials) {
    std::string name = on_one_line(material.name);
    std::ranges::replace_if(name, [](char c) { return c == ' ' || c == '#' || c == '\\'; }, '_');
    while (!taken.insert(name).second) name += (name.empty() ? "material_" : "_") + std::to_string(names.size());
    names.push_back(name);
  }
  return names;
}

template <class Value>
void append_statement(std::string& text, std::string_view keyword, const Value& value) {
  append_text(text += keyword, value);
  text += '\n';
}

void append_map(std::string& text, Material::Map map, MeshOutput& output) {
  const auto* known = std::ranges::find(mtl_map_keywords, map.role, [](const auto& entry) { return entry.first; });
  const bool has_keyword = map.role == Role::other ? !is_gltf_name(map.name) : known != mtl_map_keywords.end();
  if (!has_keyword || map.uv_set != 0) return lose_map(map, output);
  // Few programs heed -imfchan, so each of the channels that glTF packs gets an image of its own.
  if (map.channel != 0 && map.mtl_options.empty())
    map.file = std::make_shared<std::string>(encode_png(decode_channel(map)));
  text += map.role == Role::other ? on_one_line(map.name) : known->second;
  if (map.wrap_u == Material::Wrap::clamp && map.wrap_v == Material::Wrap::clamp) text += " -clamp on";
  if (map.offset != Vec2f{}) append_text(text += " -o", Vec3f{map.offset.x, map.offset.y, 0});
  if (map.scale != Vec2f{1, 1}) append_text(text += " -s", Vec3f{map.scale.x, map.scale.y, 1});
  if (map.strength != 1) append_text(text += " -bm", map.strength);
  if (!map.mtl_options.empty()) text += ' ' + on_one_line(map.mtl_options);
  if (map.mag_filter == Material::Map::nearest) output.lost.insert("nearest-texel filtering");
  text += fmt::format(" {}\n", output.write_image(map.file));
}

bool has_alpha(const Image8& rgba) {
  for (size_t i = 3; i < rgba.values.size(); i += 4) {
    if (rgba.values[i] < UINT8_MAX) return true;
  }
  return false;
}

/// Kd, map_Kd and map_d. Here map_Kd takes the place of Kd, so a factor has to go into the image.
void append_base_color(std::string& text, const Material& material, bool is_clamped, MeshOutput& output) {
  const Material::Map *color = find_map(material, Role::color), *opacity = find_map(material, Role::opacity);
  const bool keeps_maps =
      (color == nullptr || material.color_factor == Vec3f{1, 1, 1}) && output.maps_make_texture(material);
  append_statement(text, "Kd", keeps_maps && color == nullptr ? clamped_srgb(material.color_factor) : material.color);
  if (!material.texture) return;
  const ImageFile file = !keeps_maps ? output.texture_file(material) : color != nullptr ? color->file : nullptr;
  Material::Map map = color != nullptr ? *color : Material::Map{.role = Role::color};
  map.file = file;
  map.wrap_u = map.wrap_v = is_clamped ? Material::Wrap::clamp : Material::Wrap::repeat;
  if (file) append_map(text, map, output);
  if (keeps_maps && opacity != nullptr) {
    append_map(text, *opacity, output);
  } else if ((material.alpha_cutoff > 0 || material.blends) && has_alpha(*material.texture)) {
    append_map(text, {.role = Role::opacity, .file = file}, output);
    if (!material.blends && material.alpha_cutoff != 0.5F)
      output.warn("this format cannot hold an alpha cutoff, so holes begin at a half");
  }
}

void append_shading(std::string& text, const Material& material, MeshOutput& output) {
  append_statement(text, "Ks", material.specular);
  if (material.shininess) append_statement(text, "Ns", *material.shininess);
  if (material.emissive != Vec3f{}) append_statement(text, "Ke", material.emissive);
  if (material.blends && material.opacity < 1) append_statement(text, "d", material.opacity);
  if (!material.blends && material.alpha_cutoff > 1) append_statement(text, "d", 0.0F);
  if (material.roughness) append_statement(text, "Pr", *material.roughness);
  if (material.roughness || material.metallic != 0) append_statement(text, "Pm", material.metallic);
  bool has_illumination_model = false;
  for (const Material::Parameter& parameter : material.parameters) {
    if (is_gltf_name(parameter.name)) {
      lose_parameter(parameter, output);
      continue;
    }
    has_illumination_model |= lower_case(parameter.name) == "illum";
    text += on_one_line(parameter.name);
    for (const double value : parameter.values) append_text(text, value);
    text += '\n';
  }
  // Model 2 has highlights, and model 1 none.
  if (!has_illumination_model) text += material.specular != Vec3f{} ? "illum 2\n" : "illum 1\n";
  for (const Material::Map& map : material.maps) {
    if (map.role != Role::color && map.role != Role::opacity) append_map(text, map, output);
  }
}

/// Returns the file's name.
std::string write_mtl(const Mesh& mesh, const std::vector<std::string>& names, MeshOutput& output) {
  const std::vector<bool> clamped = clamped_textures(mesh, true, output);
  std::string text;
  for (size_t i = 0; i < names.size(); ++i) {
    text += "newmtl " + names[i] + '\n';
    append_base_color(text, mesh.materials[i], clamped[i], output);
    append_shading(text, mesh.materials[i], output);
    text += '\n';
  }
  return output.write_sidecar(".mtl", text);
}

void write_vertices(const Mesh& mesh, MeshOutput& output) {
  const int digits = position_digits(mesh);
  output.write_records(mesh.positions.size(), [&](std::string& text, size_t i) {
    append_text(text += 'v', mesh.positions[i], digits);
    if (!mesh.colors.empty()) append_text(text, mesh.colors[i]);
    text += '\n';
  });
  const auto write_all = [&](const char* keyword, const auto& vectors) {
    output.write_records(vectors.size(),
                         [&](std::string& text, size_t i) { append_statement(text, keyword, vectors[i]); });
  };
  write_all("vt", mesh.uvs);
  write_all("vn", mesh.normals);
}

/// The `o` and `g` lines that lead from one face's group to the next one's. A new object is in no group.
void append_group(std::string& text, const Mesh& mesh, int32_t before, int32_t now) {
  if (before == now) return;
  FaceGroup from = before < 0 ? FaceGroup{} : mesh.groups[before];
  const FaceGroup to = now < 0 ? FaceGroup{} : mesh.groups[now];
  if (to.object != from.object) {
    text += fmt::format("o {}\n", on_one_line(to.object));
    from.name.clear();
  }
  if (to.name != from.name) text += fmt::format("g {}\n", on_one_line(to.name));
}

void append_corner(std::string& text, const Mesh& mesh, const FaceCorner& corner) {
  const int32_t uv = mesh.uv_faces.empty() ? -1 : corner.in(mesh.uv_faces);
  const int32_t normal =
      mesh.normals.empty() ? -1 : corner.in(mesh.normal_faces.empty() ? mesh.faces : mesh.normal_faces);
  append_text(text, int64_t{corner.in(mesh.faces)} + 1);
  if (uv >= 0 || normal >= 0) text += '/';
  if (uv >= 0) text += std::to_string(uv + 1);
  if (normal >= 0) (text += '/') += std::to_string(normal + 1);
}

}  // namespace

void write_obj(const Mesh& mesh, MeshOutput& output) {
  const std::vector<std::string> names = material_names(mesh);
  const std::vector<int32_t>& materials = mesh.face_materials;
  if (!materials.empty()) output.write("mtllib " + write_mtl(mesh, names, output) + "\n");
  lose_vertex_properties(mesh, output);
  write_vertices(mesh, output);
  const Polygons polygons(mesh);
  output.write_records(polygons.size(), [&](std::string& text, size_t polygon) {
    const size_t face = polygons.first_face(polygon);
    if (!mesh.face_groups.empty())
      append_group(text, mesh, face == 0 ? -1 : mesh.face_groups[face - 1], mesh.face_groups[face]);
    if (!materials.empty() && (face == 0 || materials[face] != materials[face - 1]))
      text += fmt::format("usemtl {}\n", materials[face] < 0 ? no_material_name : names[materials[face]]);
    text += 'f';
    polygons.for_each_corner(polygon, [&](const FaceCorner& corner) { append_corner(text, mesh, corner); });
    text += '\n';
  });
}

}  // namespace penumbra::internal
