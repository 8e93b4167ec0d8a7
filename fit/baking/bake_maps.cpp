// The base color is baked as pictures show it. Every other map is resampled as it is, and each material keeps its own
// factors.
#include "compute/runtime/arguments.h"
#include "fit/baking/map_reader.h"
#include "fit/color/color.h"
#include "geometry/assembly/attributes.h"
#include "geometry/atlas/texture_size.h"
#include "io/mesh/textures.h"
#include "penumbra/bake.h"

namespace penumbra::internal {
namespace {

using Role = Material::Role;

/// Materials' maps that give the same thing.
struct MapKind {
  Role role;
  std::string name;

  bool operator==(const MapKind&) const = default;

  [[nodiscard]] SourceMaps in(const Mesh& mesh) const {
    SourceMaps maps(mesh.materials.size());
    for (size_t k = 0; k < maps.size(); ++k) {
      for (const Material::Map& map : mesh.materials[k].maps) {
        if (maps[k] == nullptr && map.role == role && map.name == name) maps[k] = &map;
      }
    }
    return maps;
  }
};

/// Whether both read the same texels everywhere, as glTF's roughness and metalness do.
bool share_images(const SourceMaps& first, const SourceMaps& second) {
  return std::ranges::equal(first, second, [](const Material::Map* one, const Material::Map* other) {
    if (one == nullptr || other == nullptr) return one == other;
    return *one->file == *other->file && one->uv_set == other->uv_set && one->scale == other->scale &&
           one->offset == other->offset;
  });
}

/// All but the color's and the normals'.
std::vector<MapKind> plain_kinds(const Mesh& source, Mesh& target) {
  std::vector<MapKind> kinds;
  for (const Material& material : source.materials) {
    for (const Material::Map& map : material.maps) {
      require(map.file != nullptr, "source.materials", "a map has no file");
      const MapKind kind{map.role, map.name};
      if (map.role == Role::color || map.role == Role::opacity || map.role == Role::normal) continue;
      // Such a map's values are directions along the old UVs.
      if (map.name.ends_with("NormalTexture") || map.name.ends_with("anisotropyTexture")) {
        leave_out(target, "the map " + map.name);
      } else if (std::ranges::count(kinds, kind) == 0) {
        kinds.push_back(kind);
      }
    }
  }
  return kinds;
}

void carry_maps(const Mesh& source, MapReader& reader, Mesh& target) {
  const std::vector<MapKind> kinds = plain_kinds(source, target);
  std::vector<std::shared_ptr<const std::string>> files;
  files.reserve(kinds.size());
  for (const MapKind& kind : kinds) {
    const size_t same =
        std::ranges::find_if(kinds,
                             [&](const MapKind& other) { return share_images(kind.in(source), other.in(source)); }) -
        kinds.begin();
    const bool has_alpha = kind.role == Role::other;
    const SourceMaps maps = kind.in(source);
    files.push_back(same < files.size() && !has_alpha ? files[same]
                                                      : map_file(reader.values(maps, has_alpha), has_alpha ? 4 : 3));
    for (size_t k = 0; k < source.materials.size(); ++k) {
      if (const Material::Map* old = maps[k]) {
        target.materials[k].maps.push_back({.role = kind.role,
                                            .name = kind.name,
                                            .file = files.back(),
                                            .channel = old->channel,
                                            .strength = old->strength,
                                            .mtl_options = old->mtl_options});
      }
    }
  }
}

void add_shape_maps(const Mesh& source, const Baker& baker, MapReader& reader, Mesh& target) {
  std::shared_ptr<const std::string> normals, occlusion;
  for (size_t k = 0; k < target.materials.size(); ++k) {
    Material& material = target.materials[k];
    if (target.baked_light || is_unlit(material)) continue;
    if (baker.simplifies() || (k < source.materials.size() && find_map(source.materials[k], Role::normal) != nullptr)) {
      if (!normals) normals = map_file(reader.normals(MapKind{Role::normal, ""}.in(source)), 3);
      material.maps.push_back({.role = Role::normal, .file = normals});
    }
    if (baker.simplifies() && find_map(material, Role::occlusion) == nullptr) {
      if (!occlusion) occlusion = occlusion_file(baker.occlusion_maps().front());
      material.maps.push_back({.role = Role::occlusion, .file = occlusion});
    }
  }
}

Canvas one_texture(const Mesh& target, const Frame& frame, int size) {
  Mesh bare{.positions = target.positions,
            .faces = target.faces,
            .uvs = target.uvs,
            .uv_faces = target.uv_faces,
            .materials = {{}},
            .face_materials = std::vector<int32_t>(target.faces.size())};
  Warnings unused;
  return plan_canvas(bare, frame, spacing_for_texture(bare, frame, size), size, unused);
}

}  // namespace

Image8 decoded_values(const Material::Map& map) { return decode_data_map(map); }

}  // namespace penumbra::internal

namespace penumbra {

using namespace internal;

Mesh bake_maps(const Device& device, const Mesh& source, Mesh target, int texture_size) {
  check_surface(source, "source");
  check_surface(target, "target");
  check_texture_size(texture_size, "texture_size");
  require(target.materials.size() == source.materials.size(), "target", "must have the source's materials");
  require(is_unwrapped(target), "target", "must have UVs on every face");
  const Frame frame = tight_frame(source);
  const Baker baker(device, source, target, frame, one_texture(target, frame, texture_size));
  require(!baker.canvas().textures.empty(), "target", "has no area");
  MapReader reader(device, source, baker, frame);

  // The texture holds the vertex colors too, so every face needs a material.
  target.colors.clear();
  target.materials = source.materials;
  target.face_materials.resize(target.faces.size(), -1);
  if (std::ranges::count(target.face_materials, -1) > 0) target.materials.push_back({.name = "baked"});
  std::ranges::replace(target.face_materials, -1, static_cast<int32_t>(source.materials.size()));
  const auto uses_alpha = [](const Material& material) {
    return material.texture && (material.blends || material.alpha_cutoff > 0);
  };
  const auto colors = std::make_shared<const Image8>(reader.colors(std::ranges::any_of(source.materials, uses_alpha)));
  for (Material& material : target.materials) {
    material.maps.clear();
    material.texture = colors;
    material.color = material.color_factor = {1, 1, 1};
    material.wrap_u = material.wrap_v = Material::Wrap::repeat;
    material.vertex_colors_tint = false;
  }
  carry_maps(source, reader, target);
  add_shape_maps(source, baker, reader, target);
  return target;
}

}  // namespace penumbra
