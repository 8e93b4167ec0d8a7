#include "geometry/assembly/attributes.h"

#include <algorithm>
#include <set>

namespace penumbra::internal {
namespace {

/// A factor that was only there to multiply its map would make all of the surface metal, or glow.
void drop_maps(Material& material, bool (*is_dropped)(const Material::Map&)) {
  for (const Material::Map& map : material.maps) {
    if (map.role == Material::Role::metallic && is_dropped(map)) material.metallic = 0;
    if (map.role == Material::Role::emissive && is_dropped(map)) material.emissive = {};
  }
  std::erase_if(material.maps, is_dropped);
}

}  // namespace

VertexProperty make_property(std::string name, VertexProperty::Type type, std::span<const double> values) {
  VertexProperty property{std::move(name), type, std::vector<uint8_t>(values.size() * size_of(type))};
  visit_type(type, [&]<class T>(T value) {
    for (size_t i = 0; i < values.size(); ++i) {
      value = static_cast<T>(values[i]);
      std::memcpy(&property.bytes[i * sizeof(T)], &value, sizeof(T));
    }
  });
  return property;
}

const VertexProperty* find_property(const Mesh& mesh, std::string_view name) {
  const auto found = std::ranges::find(mesh.vertex_properties, name, &VertexProperty::name);
  return found == mesh.vertex_properties.end() ? nullptr : &*found;
}

std::vector<VertexProperty> gather(const std::vector<VertexProperty>& properties, std::span<const int32_t> sources) {
  std::vector<VertexProperty> result;
  for (const VertexProperty& property : properties) {
    const size_t size = size_of(property.type);
    result.push_back({property.name, property.type, std::vector<uint8_t>(sources.size() * size)});
    for (size_t i = 0; i < sources.size(); ++i)
      std::memcpy(&result.back().bytes[i * size], &property.bytes[sources[i] * size], size);
  }
  return result;
}

std::string uv_property_name(int set, int axis) {
  return (axis == 0 ? "texture_u" : "texture_v") + std::to_string(set);
}

const Material::Map* find_map(const Material& material, Material::Role role) {
  const auto found = std::ranges::find(material.maps, role, &Material::Map::role);
  return found == material.maps.end() ? nullptr : &*found;
}

/// Blinn-Phong's exponent n matches the microfacet width sqrt(2 / (n + 2)) (Walter et al. 2007), which is the square of
/// glTF's roughness.
float roughness_of(const Material& material) {
  const bool has_highlights = material.shininess && material.specular != Vec3f{};
  return material.roughness.value_or(has_highlights ? std::pow(2 / (max(*material.shininess, 0.0F) + 2), 0.25F) : 1);
}

bool is_unlit(const Material& material) {
  return std::ranges::count(material.parameters, "KHR_materials_unlit", &Material::Parameter::name) > 0;
}

bool has_gloss_or_metal(const Mesh& mesh) {
  const auto shines = [&](const Material& material) {
    const bool has_map = find_map(material, Material::Role::roughness) != nullptr;
    return (material.metallic > 0 || material.roughness.value_or(1) < 1 || has_map) && !mesh.baked_light &&
           !is_unlit(material);
  };
  return std::ranges::any_of(mesh.materials, shines) && std::ranges::any_of(mesh.face_materials, [&](int32_t number) {
           return number >= 0 && shines(mesh.materials[number]);
         });
}

void drop_further_uv_sets(Mesh& mesh) {
  std::set<std::string> names;
  for (Material& material : mesh.materials) {
    for (const Material::Map& map : material.maps) {
      if (map.uv_set > 0) names.insert({uv_property_name(map.uv_set, 0), uv_property_name(map.uv_set, 1)});
    }
    drop_maps(material, [](const Material::Map& map) { return map.uv_set > 0; });
  }
  std::erase_if(mesh.vertex_properties, [&](const VertexProperty& property) { return names.contains(property.name); });
  if (!names.empty()) leave_out(mesh, "maps on further sets of UVs");
}

Material without_maps(Material material) {
  drop_maps(material, [](const Material::Map&) { return true; });
  if (material.texture) {
    material.color_factor = {1, 1, 1};
    material.alpha_cutoff = 0;
    material.blends = material.blends && material.opacity < 1;
  }
  material.texture = nullptr;
  material.wrap_u = material.wrap_v = Material::Wrap::repeat;
  material.vertex_colors_tint = false;
  return material;
}

}  // namespace penumbra::internal
