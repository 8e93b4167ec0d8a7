// From a material's maps to the texture that is drawn, and to the image files that other formats want.
#pragma once

#include <tuple>

#include "io/mesh/source.h"

namespace penumbra::internal {

/// All that `Material::texture` is made from. Either file may be null.
struct TextureRecipe {
  ImageFile color, opacity;
  std::array<float, 3> factor{};

  explicit TextureRecipe(const Material& material);
  [[nodiscard]] bool empty() const { return !color && !opacity; }
  /// The color map times the factor. Its alpha is the opacity map's, or that map's brightness if it has none. The names
  /// are for errors.
  [[nodiscard]] Image8 texture(const std::string& color_name, const std::string& opacity_name) const;
  auto operator<=>(const TextureRecipe&) const = default;
};

/// Gives the materials that faces use their `texture`, and a cutoff where that can stand for blending. Notes what
/// pictures will not show. Refuses more texels than the limit before it decodes any.
void decode_textures(Mesh& mesh, const MeshSource& source);

/// A linear color as sRGB in [0, 1].
Vec3f clamped_srgb(const Vec3f& linear);

/// The RGBA of a map that holds numbers and not colors, so that floats are not encoded as sRGB.
Image8 decode_data_map(const Material::Map& map, const std::string& name = "a material's map");

/// The one channel that a metallic or roughness map uses.
Image8 decode_channel(const Material::Map& map);

}  // namespace penumbra::internal
