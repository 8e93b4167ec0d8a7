// A mesh's own colors on a device: its textures, vertex colors and materials.
#pragma once

#include "penumbra/mesh.h"
#include "render/texture/mipmaps.h"

namespace penumbra::internal {

/// What values at a face's corners give at the point with these weights.
template <class V>
PENUMBRA_HD V mix(Span<const V> values, Face corners, Vec3f weights) {
  return scale_add(weights.x, values[corners.x],
                   scale_add(weights.y, values[corners.y], values[corners.z] * weights.z));
}

struct PaintMaterial {
  /// Linear RGB.
  Vec3f color;
  /// Of no size if there is no texture.
  MipLevel texture;
  Material::Wrap wrap_u, wrap_v;
  bool vertex_colors_tint;
  /// From 0 to 255.
  float alpha_cutoff;
};

/// How far the UV moves from one pixel to the next, along x and along y.
struct UvSteps {
  Vec2f by_x, by_y;
};

/// The arrays are as in Mesh, but with linear colors.
struct Paint {
  Span<const Vec3f> vertex_colors;
  Span<const Vec2f> uvs;
  Span<const Face> uv_faces;
  Span<const int32_t> face_materials;
  Span<const PaintMaterial> materials;
  /// Of a face that has no color of its own.
  Vec3f plain_color;
  SrgbTexels texels;

  [[nodiscard]] PENUMBRA_HD bool has_uvs(int face) const { return !uv_faces.empty() && uv_faces[face].x >= 0; }

  /// Its texture, perhaps tinted, else its vertex colors, else its material's color. `steps()` gives its UvSteps.
  template <class Steps>
  [[nodiscard]] PENUMBRA_HD Vec3f color(int face, Face corners, Vec3f weights, const Steps& steps) const {
    const int material = face_materials.empty() ? -1 : face_materials[face];
    if (material >= 0 && materials[material].texture.size() > 0 && has_uvs(face)) {
      const Vec3f texel = filtered(materials[material], mix(uvs, uv_faces[face], weights), steps());
      return materials[material].vertex_colors_tint ? texel * mix(vertex_colors, corners, weights) : texel;
    }
    if (!vertex_colors.empty()) return mix(vertex_colors, corners, weights);
    return material >= 0 ? materials[material].color : plain_color;
  }

  /// Whether the face is cut out at the point whose weights `weights()` gives. It reads the texture's first level
  /// alone, so that leaves keep their area from afar.
  template <class Weights>
  [[nodiscard]] PENUMBRA_HD bool is_hole(int face, const Weights& weights) const {
    const int number = face_materials.empty() ? -1 : face_materials[face];
    if (number < 0 || materials[number].alpha_cutoff == 0 || !has_uvs(face)) return false;
    const PaintMaterial& material = materials[number];
    const Vec2f uv = wrapped(mix(uvs, uv_faces[face], weights()), material, material.texture);
    // Counted down from opaque, so that weights which add up to just under 1 make no hole.
    float alpha = UINT8_MAX;
    for_each_texture_tap(material.texture, uv, 0.0F, [&](int64_t index, float weight) {
      alpha -= weight * static_cast<float>(UINT8_MAX - texels.bytes[index].w);
    });
    return alpha < material.alpha_cutoff;
  }

 private:
  /// Where a repeating texture, whose side has `size` texels, shows what one with this wrap shows at `place`.
  PENUMBRA_HD static float wrapped(float place, Material::Wrap wrap, int size) {
    if (wrap == Material::Wrap::repeat) return place;
    if (wrap == Material::Wrap::mirror) place = std::fabs(place - 2 * std::rint(place / 2));
    const float half_texel = 0.5F / static_cast<float>(size);
    return clamp(place, half_texel, 1 - half_texel);
  }

  PENUMBRA_HD static Vec2f wrapped(Vec2f uv, const PaintMaterial& material, MipLevel level) {
    return {wrapped(uv.x, material.wrap_u, level.width), wrapped(uv.y, material.wrap_v, level.height)};
  }

  /// A trilinear sample. Each level has its own edge texels, so the two of a texture that does not repeat are read
  /// apart.
  [[nodiscard]] PENUMBRA_HD Vec3f sample(const PaintMaterial& material, Vec2f uv, float level) const {
    MipLevel texture = material.texture;
    if (material.wrap_u == Material::Wrap::repeat && material.wrap_v == Material::Wrap::repeat)
      return texture_color(texture, texels, uv, level);
    while (level >= 1 && !texture.is_last()) {
      texture = texture.next();
      level -= 1;
    }
    const float coarse_share = texture.is_last() ? 0 : level;
    Vec3f sum{};
    for (int coarse = 0; coarse < (coarse_share > 0 ? 2 : 1); ++coarse, texture = texture.next()) {
      const Vec2f inside = wrapped(uv, material, texture);
      sum += texture_color(texture, texels, inside, 0.0F) * (coarse == 0 ? 1 - coarse_share : coarse_share);
    }
    return sum;
  }

  /// The mean of the texture over a pixel: trilinear samples along the footprint's longer side, so that a surface seen
  /// at a slant stays sharp across it.
  [[nodiscard]] PENUMBRA_HD Vec3f filtered(const PaintMaterial& material, Vec2f uv, const UvSteps& steps) const {
    constexpr float most_taps = 8;
    const Vec2f size = cast<float>(Vec2i{material.texture.width, material.texture.height});
    const float along_x = length(steps.by_x * size);
    const float along_y = length(steps.by_y * size);
    const float longer = max(along_x, along_y);
    // An edge-on face has no footprint.
    if (!(longer > 1 && std::isfinite(along_x + along_y))) return sample(material, uv, 0.0F);
    const float shorter = std::fabs(cross(steps.by_x * size, steps.by_y * size)) / longer;
    const float width = max(max(shorter, 1.0F), longer / most_taps);
    const auto taps = static_cast<int>(std::rint(longer / width));
    const Vec2f stride = (along_x > along_y ? steps.by_x : steps.by_y) / static_cast<float>(taps);
    const float level = std::log2(width);
    Vec3f sum{};
    for (int tap = 0; tap < taps; ++tap) {
      sum += sample(material, scale_add(0.5F * static_cast<float>(2 * tap + 1 - taps), stride, uv), level);
    }
    return sum / static_cast<float>(max(taps, 1));
  }
};

}  // namespace penumbra::internal
