#include "io/mesh/omissions.h"

#include <algorithm>
#include <array>

#include "geometry/assembly/attributes.h"

namespace penumbra::internal {
namespace {

/// Of a glTF extension's member, only the extension's.
std::string shown_name(std::string_view name) { return in_quotes(name.substr(0, name.find('.'))); }

}  // namespace

void lose_map(const Material::Map& map, MeshOutput& output) {
  constexpr std::array names{"colour", "opacity",   "metallic", "roughness", "normal",
                             "bump",   "occlusion", "emissive", "specular",  "shininess"};
  const auto role = static_cast<size_t>(map.role);
  output.lost.insert(role < names.size() ? fmt::format("{} maps", names[role]) : shown_name(map.name));
}

void lose_parameter(const Material::Parameter& parameter, MeshOutput& output) {
  const auto all_are = [&](double value) {
    return std::ranges::count(parameter.values, value) == std::ssize(parameter.values);
  };
  // Exporters write these into every MTL file.
  const std::string keyword = lower_case(parameter.name);
  const bool is_neutral =
      keyword == "illum" || all_are(0) || (all_are(1) && (keyword == "ka" || keyword == "ni" || keyword == "tf"));
  if (is_gltf_name(parameter.name) || !is_neutral) output.lost.insert(shown_name(parameter.name));
}

void lose_vertex_properties(const Mesh& mesh, MeshOutput& output, const std::set<std::string>& written) {
  std::vector<std::string> names;
  for (const VertexProperty& property : mesh.vertex_properties) {
    if (!written.contains(property.name) && (property.name != "alpha" || !vertex_alphas(mesh).empty()))
      names.push_back(in_quotes(property.name));
  }
  if (!names.empty())
    output.warn(
        fmt::format("this format cannot hold the vertices' {}; write .ply to keep them", fmt::join(names, ", ")));
}

void lose_shading(const Mesh& mesh, MeshOutput& output) {
  const std::vector<int32_t> used = used_materials(mesh);
  for (const int32_t number : used) {
    const Material& material = mesh.materials[number];
    if (used.size() > 1 && !material.name.empty()) output.lost.insert("the materials' names");
    if (material.blends || material.alpha_cutoff > 0) output.lost.insert("transparency");
    if (material.metallic != 0) output.lost.insert("metalness");
    if (material.roughness.value_or(1) != 1) output.lost.insert("roughness");
    if (material.emissive != Vec3f{}) output.lost.insert("emissive colours");
    if (material.specular != Vec3f{}) output.lost.insert("highlights (Ks, Ns)");
    for (const Material::Parameter& parameter : material.parameters) lose_parameter(parameter, output);
    for (const Material::Map& map : material.maps) {
      if (map.role != Material::Role::color && map.role != Material::Role::opacity) lose_map(map, output);
    }
  }
}

std::vector<float> vertex_alphas(const Mesh& mesh) {
  const VertexProperty* property = find_property(mesh, "alpha");
  std::vector<float> alphas(property != nullptr ? mesh.positions.size() : 0);
  for (size_t i = 0; i < alphas.size(); ++i) {
    const float alpha = visit_value(*property, i, []<class T>(T value) {
      return static_cast<float>(value) / (std::is_floating_point_v<T> ? 1 : sizeof(T) == 2 ? UINT16_MAX : UINT8_MAX);
    });
    alphas[i] = alpha < 1 ? max(alpha, 0.0F) : 1;
  }
  if (std::ranges::count(alphas, 1) == std::ssize(alphas)) alphas.clear();
  return alphas;
}

std::vector<bool> clamped_textures(const Mesh& mesh, bool format_clamps, MeshOutput& output) {
  constexpr float rounding = 1e-4F;
  std::vector<std::array<bool, 2>> exceeds_unit_square(mesh.materials.size());
  for (size_t face = 0; face < mesh.uv_faces.size(); ++face) {
    if (!material_of(mesh, face).texture || mesh.uv_faces[face].x < 0) continue;
    for (int k = 0; k < 3; ++k) {
      const Vec2f uv = mesh.uvs[mesh.uv_faces[face][k]];
      for (int axis = 0; axis < 2; ++axis)
        exceeds_unit_square[mesh.face_materials[face]][axis] |= std::abs(uv[axis] - 0.5F) > 0.5F + rounding;
    }
  }
  std::vector<bool> clamped;
  bool loses_wrap = false;
  for (const Material& material : mesh.materials) {
    const auto looks_like = [&, &exceeds = exceeds_unit_square[clamped.size()]](Material::Wrap wrap) {
      return !material.texture ||
             ((!exceeds[0] || material.wrap_u == wrap) && (!exceeds[1] || material.wrap_v == wrap));
    };
    const bool repeats = looks_like(Material::Wrap::repeat),
               clamps = format_clamps && looks_like(Material::Wrap::clamp);
    loses_wrap |= !repeats && !clamps;
    clamped.push_back(!repeats && clamps);
  }
  if (loses_wrap) output.warn("this format cannot hold a texture's wrap mode, so the texture repeats");
  if (std::ranges::any_of(mesh.materials, &Material::vertex_colors_tint))
    output.warn("this format cannot say that the vertex colours tint the texture");
  return clamped;
}

}  // namespace penumbra::internal
