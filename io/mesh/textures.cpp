#include "io/mesh/textures.h"

#include <algorithm>

#include "geometry/assembly/attributes.h"
#include "image/srgb.h"
#include "io/image/maps/maps.h"
#include "io/image/maps/pixels.h"
#include "io/image/maps/resample.h"
#include "io/limits.h"

namespace penumbra::internal {
namespace {

using Role = Material::Role;

float clamped_srgb_value(float linear) { return linear < 1 ? linear_to_srgb(max(linear, 0.0F)) : 1; }

ImageFile file_of(const Material& material, Role role) {
  const Material::Map* map = find_map(material, role);
  return map != nullptr ? map->file : nullptr;
}

void multiply(Image8& rgba, const std::array<float, 3>& factor) {
  for (int channel = 0; channel < 3; ++channel) {
    if (factor[channel] == 1) continue;
    std::array<uint8_t, UINT8_MAX + 1> table{};
    for (size_t i = 0; i < table.size(); ++i)
      table[i] = to_byte(clamped_srgb_value(srgb_to_linear(i / 255.0F) * factor[channel]));
    for (size_t i = channel; i < rgba.values.size(); i += 4) rgba.values[i] = table[rgba.values[i]];
  }
}

void replace_alpha(Image8& rgba, const Image8& opacity) {
  Image8 alpha = alpha_as_mask(opacity);
  if (alpha.empty())
    alpha = per_pixel<uint8_t>(opacity, [](const uint8_t* texel) { return max(texel[0], max(texel[1], texel[2])); });
  const ImageSize size{max(rgba.width, alpha.width), max(rgba.height, alpha.height)};
  if (ImageSize{rgba.width, rgba.height} != size) rgba = resample_blended(rgba, size);
  if (ImageSize{alpha.width, alpha.height} != size) alpha = resample_blended(alpha, size);
  for (size_t i = 0; i < alpha.values.size(); ++i) rgba.values[4 * i + 3] = alpha.values[i];
}

/// Masks, depths and most kinds of shading cannot blend, and make an alpha test instead.
struct AlphaTest {
  float cutoff = 0;
  /// Whether it looks much the same, as for leaves and unlike for glass.
  bool is_faithful = true;
};

AlphaTest alpha_test_for(const Image8& texture) {
  // Of 255: what lossy compression leaves of an alpha that was 0 or full.
  constexpr int tolerance = 25;
  int64_t transparent = 0, translucent = 0;
  for (size_t i = 3; i < texture.values.size(); i += 4) {
    const int alpha = texture.values[i];
    transparent += alpha <= tolerance ? 1 : 0;
    translucent += alpha > tolerance && alpha < UINT8_MAX - tolerance ? 1 : 0;
  }
  // A texture that is transparent all over is glass, and a picture without it would hide that it is there.
  if (4 * transparent == std::ssize(texture.values)) return {.is_faithful = false};
  const bool is_faithful = translucent <= transparent;
  return {transparent == 0 ? 0 : is_faithful ? 0.5F : (tolerance + 0.5F) / UINT8_MAX, is_faithful};
}

struct DecodedTexture {
  std::shared_ptr<const Image8> image;
  std::optional<AlphaTest> alpha_test;
};

int64_t texel_count(const TextureRecipe& recipe) {
  ImageSize size;
  for (const ImageFile& file : {recipe.color, recipe.opacity}) {
    const ImageSize own = file ? decode_image_header(*file, "").size : size;
    size = {max(size.width, own.width), max(size.height, own.height)};
  }
  return int64_t{size.width} * size.height;
}

void note_undrawn(const Material& material, FeatureNames& undrawn, FeatureNames& needs_pbr) {
  if (material.emissive != Vec3f{}) needs_pbr.insert("emissive colours");
  if (find_map(material, Role::normal) != nullptr) needs_pbr.insert("normal maps");
  if (find_map(material, Role::occlusion) != nullptr) needs_pbr.insert("occlusion maps");
  if (material.blends && material.opacity < 1) needs_pbr.insert("transparency");
  if (find_map(material, Role::bump) != nullptr) undrawn.insert("bump maps");
  if (!material.blends && !material.texture && material.alpha_cutoff > 1) undrawn.insert("transparency");
}

void apply(DecodedTexture& decoded, Material& material, FeatureNames& needs_pbr) {
  material.texture = decoded.image;
  // Other programs multiply the two, and would tint a written copy twice.
  if (material.color == clamped_srgb(material.color_factor)) material.color = {1, 1, 1};
  if (!material.blends) return;
  if (!decoded.alpha_test) decoded.alpha_test = alpha_test_for(*decoded.image);
  material.alpha_cutoff = decoded.alpha_test->cutoff;
  if (!decoded.alpha_test->is_faithful) {
    needs_pbr.insert("transparency");
  } else if (find_map(material, Role::opacity) != nullptr && material.opacity >= 1) {
    material.blends = false;  // MTL has no other way to ask for a cut-out.
  }
}

}  // namespace

TextureRecipe::TextureRecipe(const Material& material)
    : color(file_of(material, Role::color)),
      opacity(file_of(material, Role::opacity)),
      factor{material.color_factor.x, material.color_factor.y, material.color_factor.z} {
  // Some exporters name the color's own image, whether or not that has alpha.
  if (opacity == color) opacity = nullptr;
}

Image8 TextureRecipe::texture(const std::string& color_name, const std::string& opacity_name) const {
  Image8 rgba = color ? decode_rgba(*color, color_name) : Image8(1, 1, 4, UINT8_MAX);
  multiply(rgba, factor);
  if (opacity) replace_alpha(rgba, decode_rgba(*opacity, opacity_name));
  return rgba;
}

void decode_textures(Mesh& mesh, const MeshSource& source) {
  const std::vector<int32_t> used = used_materials(mesh);
  std::map<TextureRecipe, DecodedTexture> textures;
  int64_t texels = 0;
  for (const int32_t number : used) {
    const TextureRecipe recipe(mesh.materials[number]);
    if (!recipe.empty() && textures.try_emplace(recipe).second) texels += texel_count(recipe);
  }
  if (texels > limits::texels) {
    source.fail(fmt::format("its textures have {} texels in all, and the limit is {}; make them smaller", texels,
                            limits::texels));
  }
  for (const int32_t number : used) {
    Material& material = mesh.materials[number];
    const TextureRecipe recipe(material);
    if (const auto entry = textures.find(recipe); entry != textures.end() && !entry->second.image) {
      try {
        entry->second.image = std::make_shared<const Image8>(
            recipe.texture(source.name_of(recipe.color), source.name_of(recipe.opacity)));
      } catch (const Error& error) {
        source.warn(error.notice().message() + "; the material's colour is used");
        textures.erase(entry);
      }
    }
    if (textures.contains(recipe)) apply(textures[recipe], material, source.context.needs_pbr);
    note_undrawn(material, source.context.undrawn, source.context.needs_pbr);
  }
}

Vec3f clamped_srgb(const Vec3f& linear) { return map(clamped_srgb_value, linear); }

Image8 decode_data_map(const Material::Map& map, const std::string& name) {
  StoredImage stored = decode_image(*map.file, name);
  if (stored.float32.empty()) return to_rgba(to_8_bits(std::move(stored)));
  Image8 image(stored.float32.width, stored.float32.height, stored.float32.channels);
  std::ranges::transform(stored.float32.values, image.values.begin(),
                         [](float value) { return to_byte(value > 0 ? value : 0); });
  return to_rgba(std::move(image));
}

Image8 decode_channel(const Material::Map& map) {
  return per_pixel<uint8_t>(decode_data_map(map), [&](const uint8_t* texel) { return texel[map.channel]; });
}

}  // namespace penumbra::internal
