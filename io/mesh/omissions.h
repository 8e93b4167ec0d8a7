// Naming what a format cannot hold.
#pragma once

#include "io/mesh/output.h"

namespace penumbra::internal {

/// Whether a map's or a parameter's name is that of a glTF extension, and not an MTL keyword.
inline bool is_gltf_name(std::string_view name) { return name.starts_with("KHR_"); }

/// Each adds to `output.lost`. A parameter whose value changes nothing is no loss.
void lose_map(const Material::Map& map, MeshOutput& output);
void lose_parameter(const Material::Parameter& parameter, MeshOutput& output);
/// All but those that are `written`. An alpha that is full everywhere is no loss.
void lose_vertex_properties(const Mesh& mesh, MeshOutput& output, const std::set<std::string>& written = {});
/// All of the materials but their colors and textures.
void lose_shading(const Mesh& mesh, MeshOutput& output);

/// Each vertex's alpha from 0 to 1. Empty if all are opaque.
std::vector<float> vertex_alphas(const Mesh& mesh);

/// For each material, whether its texture must be clamped, since UVs leave it. Warns of a tint, and of any wrap that
/// shows and that the format cannot hold.
std::vector<bool> clamped_textures(const Mesh& mesh, bool format_clamps, MeshOutput& output);

}  // namespace penumbra::internal
