// Access to a mesh's vertex properties and to a material's maps.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

#include "geometry/mesh/mesh.h"

namespace penumbra::internal {

/// Returns `visit(T{})`, for the C++ type T that `type` names.
template <class Visit>
auto visit_type(VertexProperty::Type type, const Visit& visit) {
  using enum VertexProperty::Type;
  switch (type) {
    case int8:
      return visit(int8_t{});
    case uint8:
      return visit(uint8_t{});
    case int16:
      return visit(int16_t{});
    case uint16:
      return visit(uint16_t{});
    case int32:
      return visit(int32_t{});
    case uint32:
      return visit(uint32_t{});
    case int64:
      return visit(int64_t{});
    case uint64:
      return visit(uint64_t{});
    case float32:
      return visit(float{});
    case float64:
      break;
  }
  return visit(double{});
}

inline size_t size_of(VertexProperty::Type type) {
  return visit_type(type, [](auto value) { return sizeof(value); });
}

/// Returns `visit(value)`, for one vertex's value in its own type.
template <class Visit>
auto visit_value(const VertexProperty& property, size_t vertex, const Visit& visit) {
  return visit_type(property.type, [&](auto value) {
    std::memcpy(&value, &property.bytes[vertex * sizeof(value)], sizeof(value));
    return visit(value);
  });
}

/// The type must hold the values.
VertexProperty make_property(std::string name, VertexProperty::Type type, std::span<const double> values);

/// Null if there is none.
const VertexProperty* find_property(const Mesh& mesh, std::string_view name);

/// The properties of a mesh whose vertex i was vertex `sources[i]`.
std::vector<VertexProperty> gather(const std::vector<VertexProperty>& properties, std::span<const int32_t> sources);

inline void leave_out(Mesh& mesh, const std::string& feature) {
  if (std::ranges::count(mesh.left_out, feature) == 0) mesh.left_out.push_back(feature);
}

/// For `Mesh::left_out`.
inline std::string left_out_name(const VertexProperty& property) {
  return "the vertex property '" + property.name + "'";
}

/// The name of the property that holds u (axis 0) or v (axis 1) of a UV set above 0.
std::string uv_property_name(int set, int axis);

/// The first with this role, or null.
const Material::Map* find_map(const Material& material, Material::Role role);

/// glTF's roughness, which for MTL's highlights follows from their exponent.
float roughness_of(const Material& material);

/// Whether it has KHR_materials_unlit.
bool is_unlit(const Material& material);

/// Whether a face's material is lit, and metallic or glossy. MTL's Ks and Ns, which nearly every exporter writes, do
/// not count.
bool has_gloss_or_metal(const Mesh& mesh);

/// For a mesh whose vertices were merged across the seams of those sets. Notes it in `left_out`.
void drop_further_uv_sets(Mesh& mesh);

/// The material for a mesh with new UVs.
Material without_maps(Material material);

}  // namespace penumbra::internal
