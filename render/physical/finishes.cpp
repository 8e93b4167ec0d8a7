#include "render/physical/finishes.h"

#include <fmt/format.h>

#include "compute/runtime/arguments.h"
#include "compute/runtime/parallel.h"
#include "geometry/assembly/attributes.h"
#include "image/srgb_table.h"
#include "io/image/image_file.h"
#include "io/limits.h"
#include "io/mesh/textures.h"

namespace penumbra::internal {
namespace {

using Role = Material::Role;

constexpr std::array shown_roles{Role::roughness, Role::metallic, Role::occlusion, Role::normal, Role::emissive};

/// An image file that is decoded once, however many maps have its bytes.
struct MapImage {
  const Material::Map* map;
  std::string name;
  Image8 rgba{};
  ByteTexture texture{};

  [[nodiscard]] bool is_color() const { return map->role == Role::emissive; }
  [[nodiscard]] bool serves(const Material::Map& other) const {
    return is_color() == (other.role == Role::emissive) && (map->file == other.file || *map->file == *other.file);
  }
};

void decode(std::vector<MapImage>& images, int threads) {
  int64_t texels = 0;
  for (const MapImage& image : images) {
    const ImageSize size = decode_image_header(*image.map->file, image.name).size;
    texels += int64_t{size.width} * size.height;
  }
  if (texels > limits::texels) {
    throw Error(fmt::format("the materials' maps have {} texels in all, and the limit is {}; make them smaller", texels,
                            limits::texels));
  }
  parallel_for(threads, std::ssize(images), [&](int64_t index) {
    MapImage& image = images[index];
    image.rgba = image.is_color() ? decode_rgba(*image.map->file, image.name) : decode_data_map(*image.map, image.name);
  });
}

Finish finish_of(const Material& material, bool has_baked_light) {
  Finish finish{material.metallic, roughness_of(material), material.emissive, material.opacity, material.blends};
  for (const Material::Parameter& parameter : material.parameters) {
    if (parameter.name == "KHR_materials_emissive_strength.emissiveStrength" && !parameter.values.empty())
      finish.emissive *= static_cast<float>(parameter.values[0]);
  }
  require(std::isfinite(finish.metallic + finish.roughness + finish.opacity + dot(finish.emissive, Vec3f{1, 1, 1})),
          "mesh.materials", "a value is not finite");
  finish.is_unlit = is_unlit(material) && !has_baked_light;
  // The values of an unlit material are often glTF's defaults, which are a metal's.
  if (has_baked_light || finish.is_unlit) std::tie(finish.metallic, finish.roughness) = std::pair(0.0F, 1.0F);
  finish.emissive = max(finish.emissive, Vec3f{});
  // Many files ask to blend what is opaque all over, and would pay for it.
  const auto has_alpha = [](const Image8& rgba) {
    for (size_t alpha = 3; alpha < rgba.values.size(); alpha += 4) {
      if (rgba.values[alpha] < UINT8_MAX) return true;
    }
    return false;
  };
  finish.blends = finish.blends && (finish.opacity < 1 || (material.texture && has_alpha(*material.texture)));
  return finish;
}

void add_map(const Material::Map& map, const FinishMap& placed, std::vector<FinishMap>& maps) {
  require(map.channel >= 0 && map.channel <= 2, "mesh.materials", "a map's channel must be 0, 1 or 2");
  const auto same = std::ranges::find_if(maps, [&](const FinishMap& other) {
    return other.texture.texels.bytes == placed.texture.texels.bytes && other.uvs.data() == placed.uvs.data() &&
           other.scale == placed.scale && other.offset == placed.offset && other.addressing.u == placed.addressing.u &&
           other.addressing.v == placed.addressing.v;
  });
  FinishMap& own = same != maps.end() ? *same : maps.emplace_back(placed);
  if (map.role == Role::metallic) own.metallic_channel = map.channel;
  if (map.role == Role::roughness) own.roughness_channel = map.channel;
  if (map.role == Role::occlusion) own.occlusion_strength = map.strength;
  if (map.role == Role::normal) own.normal_strength = map.strength;
  if (map.role == Role::emissive) own.is_emissive = true;
}

}  // namespace

ByteTexture ByteTextures::add(const Device& device, const Image8& rgba, bool is_color) {
  constexpr size_t bytes = UINT8_MAX + 1;
  if (tables_.empty()) {
    std::vector<float> tables(bytes);
    for (size_t value = 0; value < bytes; ++value) tables[value] = static_cast<float>(value) / UINT8_MAX;
    std::ranges::copy(srgb_table(), std::back_inserter(tables));
    tables_ = upload(device, tables);
  }
  const TextureLevels levels = TextureLevels::of(rgba.width, rgba.height);
  const SrgbTexels texels{texels_.emplace_back(device, levels.first[levels.count]).data(),
                          tables_.data() + (is_color ? bytes : 0)};
  device.copy_from_host(texels.bytes, rgba.values.data(), rgba.values.size());
  is_color ? build_atlas_mipmaps(device, levels, texels, {}) : build_data_mipmaps(device, levels, texels);
  return {levels, texels};
}

Finishes::Finishes(const Device& device, const Mesh& mesh) {
  std::vector<bool> is_used(mesh.materials.size());
  for (const int32_t number : mesh.face_materials) {
    if (number >= 0) is_used[number] = true;
  }
  std::vector<MapImage> images;
  // For each material, its maps and their places among the images.
  std::vector<std::vector<std::pair<const Material::Map*, size_t>>> shown(mesh.materials.size());
  for (size_t number = 0; number < shown.size(); ++number) {
    const Material& material = mesh.materials[number];
    for (const Role role : shown_roles) {
      const Material::Map* map = find_map(material, role);
      if (!is_used[number] || map == nullptr) continue;
      require(map->file != nullptr, "mesh.materials", "a map has no file");
      if (map->uv_set == 0 ? mesh.uv_faces.empty() : uv_sets_.get(device, mesh, map->uv_set).empty()) continue;
      const size_t place =
          std::ranges::find_if(images, [&](const MapImage& image) { return image.serves(*map); }) - images.begin();
      if (place == images.size()) images.push_back({map, fmt::format("a map of the material '{}'", material.name)});
      shown[number].emplace_back(map, place);
    }
  }
  decode(images, device.threads());
  for (MapImage& image : images) image.texture = textures_.add(device, std::exchange(image.rgba, {}), image.is_color());

  std::vector<Finish> finishes(mesh.materials.size());
  for (size_t number = 0; number < finishes.size(); ++number) {
    if (!is_used[number]) continue;
    std::vector<FinishMap> maps;
    for (const auto& [map, place] : shown[number]) {
      add_map(*map,
              {images[place].texture,
               {map->wrap_u, map->wrap_v},
               map->scale,
               map->offset,
               uv_sets_.get(device, mesh, map->uv_set)},
              maps);
    }
    finishes[number] = finish_of(mesh.materials[number], mesh.baked_light);
    finishes[number].maps = maps_.emplace_back(upload(device, maps));
    blends_ = blends_ || finishes[number].blends;
  }
  finishes_ = upload(device, finishes);
}

Span<const Vec2f> UvSets::get(const Device& device, const Mesh& mesh, int set) {
  if (set == 0) return {};
  const auto [entry, is_new] = sets_.try_emplace(set);
  if (!is_new) return entry->second;
  std::vector<Vec2f> uvs(mesh.positions.size());
  for (int axis = 0; axis < 2; ++axis) {
    const VertexProperty* property = find_property(mesh, uv_property_name(set, axis));
    if (property == nullptr) return {};
    for (size_t vertex = 0; vertex < uvs.size(); ++vertex)
      uvs[vertex][axis] = visit_value(*property, vertex, [](auto value) { return static_cast<float>(value); });
  }
  return entry->second = upload(device, uvs);
}

}  // namespace penumbra::internal
