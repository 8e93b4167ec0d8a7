// A mesh's own colors on a device: its textures, vertex colors and materials.
#pragma once

#include "penumbra/mesh.h"
#include "render/texture/sampler.h"

namespace penumbra::internal {

/// Barycentric interpolation of the values at a face's corners.
template <class V>
PENUMBRA_HD V mix(Span<const V> values, Face corners, Vec3f weights) {
  return scale_add(weights.x, values[corners.x],
                   scale_add(weights.y, values[corners.y], values[corners.z] * weights.z));
}

PENUMBRA_HD inline Vec4f sample_filtered(const TextureLevels& levels, const SrgbTexels& texels,
                                         const Addressing& addressing, const Coordinates<float>& uv) {
  return sample_anisotropic(levels, texels, addressing, uv);
}

/// A point has no footprint, and reads the first level.
PENUMBRA_HD inline Vec4f sample_filtered(const TextureLevels& levels, const SrgbTexels& texels,
                                         const Addressing& addressing, const Vec2f& uv) {
  return Trilinear<float>(levels, UvFootprint<float>({{uv.x, uv.y}}, 0, addressing), {}).filter(texels);
}

struct PaintMaterial {
  /// Linear RGB.
  Vec3f color;
  /// None if there is no texture.
  TextureLevels levels;
  SrgbTexels texels;
  Addressing addressing;
  bool vertex_colors_tint;
  /// From 0 to 255.
  float alpha_cutoff;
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

  [[nodiscard]] PENUMBRA_HD bool has_uvs(int face) const { return !uv_faces.empty() && uv_faces[face].x >= 0; }

  /// Its texture, perhaps tinted, else its vertex colors, else its material's color. `coordinates()` gives the UV and
  /// its screen-space derivatives, or the UV alone.
  template <class FindCoordinates>
  [[nodiscard]] PENUMBRA_HD Vec3f color(int face, Face corners, Vec3f barycentric,
                                        const FindCoordinates& coordinates) const {
    const int number = face_materials.empty() ? -1 : face_materials[face];
    if (number >= 0 && materials[number].levels.count > 0 && has_uvs(face)) {
      const PaintMaterial& material = materials[number];
      const Vec3f texel = sample_filtered(material.levels, material.texels, material.addressing, coordinates()).xyz();
      return material.vertex_colors_tint ? texel * mix(vertex_colors, corners, barycentric) : texel;
    }
    if (!vertex_colors.empty()) return mix(vertex_colors, corners, barycentric);
    return number >= 0 ? materials[number].color : plain_color;
  }

  /// The alpha test: whether the face is cut out at the point that `barycentric()` gives. It reads the texture's first
  /// level alone, so that leaves keep their area from afar.
  template <class Barycentric>
  [[nodiscard]] PENUMBRA_HD bool is_hole(int face, const Barycentric& barycentric) const {
    const int number = face_materials.empty() ? -1 : face_materials[face];
    if (number < 0 || materials[number].alpha_cutoff == 0 || !has_uvs(face)) return false;
    return alpha(materials[number], face, barycentric()) < materials[number].alpha_cutoff;
  }

  /// From 0 to 255, for a face that has UVs and a texture.
  [[nodiscard]] PENUMBRA_HD float alpha(const PaintMaterial& material, int face, Vec3f barycentric) const {
    const Vec2f uv = mix(uvs, uv_faces[face], barycentric);
    // Counted down from opaque, so that weights which add up to just under 1 make no hole.
    return UINT8_MAX - sample_filtered(material.levels, material.texels, material.addressing, uv).w;
  }
};

}  // namespace penumbra::internal
