#include "io/mesh/gltf/material_writer.h"

#include <algorithm>
#include <cmath>

#include "geometry/assembly/attributes.h"
#include "io/image/maps/resample.h"
#include "io/mesh/gltf/extensions.h"
#include "io/mesh/omissions.h"

namespace penumbra::internal {
namespace {

using Role = Material::Role;
using tinygltf::Value;

/// The float's shortest digits, so that a file's 0.2 is written as 0.2 again.
double decimal(float value) { return parse_number(fmt::to_string(value)).value_or(0); }

double unit_decimal(float value) { return clamp(decimal(value), 0.0, 1.0); }

Value value_of(const std::vector<double>& numbers) {
  return numbers.size() == 1 ? Value(numbers[0]) : Value(Value::Array(numbers.begin(), numbers.end()));
}

Value value_of(const tinygltf::TextureInfo& info, float scale = 1) {
  Value::Object object{{"index", Value(info.index)}};
  if (info.texCoord != 0) object["texCoord"] = Value(info.texCoord);
  if (scale != 1) object["scale"] = Value(decimal(scale));
  if (!info.extensions.empty()) object["extensions"] = Value(info.extensions);
  return Value(std::move(object));
}

int wrap_mode(Material::Wrap wrap) {
  const auto* found = std::ranges::find(wrap_modes, wrap, &WrapMode::wrap);
  return found == wrap_modes.end() ? TINYGLTF_TEXTURE_WRAP_CLAMP_TO_EDGE : found->number;
}

bool has_uvs_for(const Material::Map& map, const MaterialUse& use) { return (use.uv_sets >> map.uv_set & 1U) != 0; }

/// MTL has one statement for height maps and for tangent-space normal maps. The latter are mostly (0.5, 0.5, 1).
bool is_normal_map(const Material::Map& map) {
  const Image8 rgba = decode_data_map(map);
  Vec3d mean{};
  for (size_t i = 0; i < rgba.values.size(); i += 4)
    mean += cast<double>(Vec3i{rgba.values[i], rgba.values[i + 1], rgba.values[i + 2]});
  mean = mean / (static_cast<double>(rgba.values.size()) / 4 * UINT8_MAX);
  return std::abs(mean.x - 0.5) < 0.15 && std::abs(mean.y - 0.5) < 0.15 && mean.z > 0.75;
}

/// Roughness in green and metalness in blue. Either map may be null.
Image8 pack(const Material::Map* roughness, const Material::Map* metallic) {
  const auto channel_of = [](const Material::Map* map) {
    return map ? decode_channel(*map) : Image8(1, 1, 1, UINT8_MAX);
  };
  std::array channels{channel_of(roughness), channel_of(metallic)};
  const ImageSize size{max(channels[0].width, channels[1].width), max(channels[0].height, channels[1].height)};
  Image8 packed(size.width, size.height, 3, UINT8_MAX);
  for (size_t k = 0; k < channels.size(); ++k) {
    if (ImageSize{channels[k].width, channels[k].height} != size) channels[k] = resample_blended(channels[k], size);
    for (size_t i = 0; i < channels[k].values.size(); ++i) packed.values[3 * i + 1 + k] = channels[k].values[i];
  }
  return packed;
}

}  // namespace

int add_buffer_view(tinygltf::Model& model, std::span<const std::byte> bytes, int target) {
  std::vector<unsigned char>& data = model.buffers[0].data;
  tinygltf::BufferView view;
  view.buffer = 0;
  view.byteOffset = data.size();
  view.byteLength = bytes.size();
  view.target = target;
  data.resize(view.byteOffset + divide_up<size_t>(bytes.size(), 4) * 4);
  std::memcpy(&data[view.byteOffset], bytes.data(), bytes.size());
  return append(model.bufferViews, std::move(view));
}

int MaterialWriter::add(const Material& material, const MaterialUse& use) {
  tinygltf::Material result;
  result.name = as_utf8(material.name);
  result.doubleSided = material.double_sided.value_or(use.double_sided);
  if (material.blends) {
    result.alphaMode = "BLEND";
  } else if (material.alpha_cutoff > 0) {
    result.alphaMode = "MASK";
    const float cutoff = material.alpha_cutoff * max(material.opacity, least_opacity);
    result.alphaCutoff = parse_number(fmt::format("{:.6}", cutoff)).value_or(1);
  }
  add_base_color(material, use, result);
  add_metallic_roughness(material, use, result);
  add_maps(material, use, result);
  add_extensions(material, use, result);
  return append(model_.materials, std::move(result));
}

void MaterialWriter::add_base_color(const Material& material, const MaterialUse& use, tinygltf::Material& result) {
  Vec3f factor = use.color_factor;
  if (material.texture && (use.uv_sets & 1U) != 0) {
    const Material::Map* color = find_map(material, Role::color);
    const bool keeps_map = color != nullptr && !TextureRecipe(material).opacity && output_.maps_make_texture(material);
    Material::Map map = color != nullptr ? *color : Material::Map{.role = Role::color};
    if (!keeps_map) map.file = output_.texture_file(material);
    map.wrap_u = material.wrap_u;
    map.wrap_v = material.wrap_v;
    refer_to(map, result.pbrMetallicRoughness.baseColorTexture);
    factor = keeps_map ? material.color_factor : Vec3f{1, 1, 1};
  }
  result.pbrMetallicRoughness.baseColorFactor = {unit_decimal(factor.x), unit_decimal(factor.y), unit_decimal(factor.z),
                                                 unit_decimal(material.opacity)};
}

void MaterialWriter::add_metallic_roughness(const Material& material, const MaterialUse& use,
                                            tinygltf::Material& result) {
  result.pbrMetallicRoughness.metallicFactor = unit_decimal(material.metallic);
  result.pbrMetallicRoughness.roughnessFactor = unit_decimal(roughness_of(material));
  if (material.specular != Vec3f{}) output_.lost.insert("specular colours (Ks)");
  const Material::Map *roughness = find_map(material, Role::roughness), *metallic = find_map(material, Role::metallic);
  if (roughness == nullptr && metallic == nullptr) return;
  Material::Map map = roughness != nullptr ? *roughness : *metallic;
  if (!has_uvs_for(map, use)) return;
  if (metallic != nullptr && (metallic->scale != map.scale || metallic->offset != map.offset))
    output_.lost.insert("a metallic map's own offset and scale");
  const auto key = std::tuple(roughness ? roughness->file : nullptr, roughness ? roughness->channel : 0,
                              metallic ? metallic->file : nullptr, metallic ? metallic->channel : 0);
  if (key != std::tuple(map.file, 1, map.file, 2)) {
    ImageFile& packed = packed_[key];
    if (!packed) packed = std::make_shared<std::string>(encode_png(pack(roughness, metallic)));
    map.file = packed;
  }
  refer_to(map, result.pbrMetallicRoughness.metallicRoughnessTexture);
}

void MaterialWriter::add_maps(const Material& material, const MaterialUse& use, tinygltf::Material& result) {
  for (const Material::Map& map : material.maps) {
    const bool is_usable = has_uvs_for(map, use);
    if (!is_usable) {
      output_.lost.insert("maps without their UVs");
    } else if (map.role == Role::normal ||
               (map.role == Role::bump && find_map(material, Role::normal) == nullptr && is_normal_map(map))) {
      refer_to(map, result.normalTexture);
      result.normalTexture.scale = decimal(map.strength);
    } else if (map.role == Role::occlusion) {
      refer_to(map, result.occlusionTexture);
      result.occlusionTexture.strength = unit_decimal(map.strength);
    } else if (map.role == Role::emissive) {
      refer_to(map, result.emissiveTexture);
    } else if (map.role == Role::bump || map.role == Role::specular || map.role == Role::shininess ||
               (map.role == Role::other && !is_gltf_name(map.name))) {
      lose_map(map, output_);
    }
  }
}

void MaterialWriter::add_extensions(const Material& material, const MaterialUse& use, tinygltf::Material& result) {
  std::map<std::string, Value::Object> extensions;
  const auto set = [&](const std::string& path, Value value) {
    const size_t dot = path.find('.');
    Value::Object& members = extensions[as_utf8(path.substr(0, dot))];
    if (dot != std::string::npos) members[as_utf8(path.substr(dot + 1))] = std::move(value);
  };
  for (const Material::Parameter& parameter : material.parameters)
    is_gltf_name(parameter.name) ? set(parameter.name, value_of(parameter.values)) : lose_parameter(parameter, output_);
  for (const Material::Map& map : material.maps) {
    if (map.role != Role::other || !is_gltf_name(map.name) || !has_uvs_for(map, use)) continue;
    tinygltf::TextureInfo info;
    refer_to(map, info);
    set(map.name, value_of(info, map.strength));
  }
  if (const auto older = extensions.find(specular_glossiness_extension); older != extensions.end()) {
    const tinygltf::PbrMetallicRoughness& base = result.pbrMetallicRoughness;
    older->second["diffuseFactor"] = value_of(base.baseColorFactor);
    if (base.baseColorTexture.index >= 0) older->second["diffuseTexture"] = value_of(base.baseColorTexture);
  }
  // The factor itself runs only to 1.
  const float strength = std::max({1.0F, material.emissive.x, material.emissive.y, material.emissive.z});
  const Vec3f emissive = material.emissive / strength;
  result.emissiveFactor = {unit_decimal(emissive.x), unit_decimal(emissive.y), unit_decimal(emissive.z)};
  if (strength > 1) extensions[emissive_strength_extension]["emissiveStrength"] = Value(decimal(strength));
  if (use.unlit) extensions.try_emplace(unlit_extension);
  for (auto& [name, members] : extensions) {
    use_extension(name);
    result.extensions[name] = Value(std::move(members));
  }
}

template <class Info>
void MaterialWriter::refer_to(const Material::Map& map, Info& info) {
  info.index = add_texture(map);
  info.texCoord = map.uv_set;
  if (!map.mtl_options.empty()) output_.lost.insert("the options of MTL maps");
  if (map.scale == Vec2f{1, 1} && map.offset == Vec2f{}) return;
  use_extension(texture_transform_extension);
  // Here v runs up, and in the file down.
  info.extensions[texture_transform_extension] =
      Value(Value::Object{{"offset", value_of({decimal(map.offset.x), decimal(1 - map.scale.y - map.offset.y)})},
                          {"scale", value_of({decimal(map.scale.x), decimal(map.scale.y)})}});
}

int MaterialWriter::add_texture(const Material::Map& map) {
  const int image = add_image(map);
  tinygltf::Sampler sampler;
  sampler.minFilter = map.min_filter;
  sampler.magFilter = map.mag_filter;
  sampler.wrapS = wrap_mode(map.wrap_u);
  sampler.wrapT = wrap_mode(map.wrap_v);
  const auto [entry, is_new] =
      textures_.try_emplace({image, sampler.wrapS, sampler.wrapT, map.min_filter, map.mag_filter});
  if (!is_new) return entry->second;
  tinygltf::Texture texture;
  texture.sampler = append(model_.samplers, std::move(sampler));
  if (model_.images[image].mimeType == "image/webp") {
    use_extension(webp_extension);
    model_.extensionsRequired = {webp_extension};
    texture.extensions[webp_extension] = Value(Value::Object{{"source", Value(image)}});
  } else {
    texture.source = image;
  }
  return entry->second = append(model_.textures, std::move(texture));
}

int MaterialWriter::add_image(const Material::Map& map) {
  const auto [entry, is_new] = images_.try_emplace(map.file, model_.images.size());
  if (!is_new) return entry->second;
  const std::string_view extension = image_extension(*map.file);
  const bool is_copied =
      (extension == ".png" || extension == ".jpg" || extension == ".webp") && output_.may_copy(map.file);
  const bool is_color = map.role == Role::color || map.role == Role::emissive;
  const std::string converted =
      is_copied ? "" : encode_png(is_color ? decode_rgba(*map.file, "a material's map") : decode_data_map(map));
  tinygltf::Image& image = model_.images.emplace_back();
  image.mimeType = !is_copied || extension == ".png" ? "image/png" : extension == ".jpg" ? "image/jpeg" : "image/webp";
  image.bufferView = add_buffer_view(model_, std::as_bytes(std::span(is_copied ? *map.file : converted)));
  return entry->second;
}

void MaterialWriter::use_extension(const std::string& name) {
  if (std::ranges::count(model_.extensionsUsed, name) == 0) model_.extensionsUsed.push_back(name);
}

}  // namespace penumbra::internal
