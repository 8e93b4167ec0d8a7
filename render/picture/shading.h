// The color of a point on a face. Both rasterizers ask the same Shader, so they give the same picture.
#pragma once

#include "geometry/camera/camera.h"
#include "penumbra/scene.h"
#include "render/texture/mipmaps.h"

namespace penumbra::internal {

/// What shading needs of a camera.
struct Viewpoint {
  Projection<float> projection;
  /// World to camera.
  Mat3f rotation;
  Vec3f eye;
};

/// `camera` is in the same working coordinates as the mesh.
Viewpoint viewpoint_of(const Camera& camera);

struct ShadedMaterial {
  /// Linear RGB.
  Vec3f color;
  /// Of no size if there is no texture.
  MipLevel texture;
  Material::Wrap wrap_u, wrap_v;
  bool vertex_colors_tint;
};

struct ShadedLight {
  /// A unit vector towards the light.
  Vec3f towards;
  Vec3f color;
};

/// Diffuse shading of both sides of a face. Passed to kernels by value; a ShadedMesh owns what it points to.
struct Shader {
  Span<const Viewpoint> viewpoints;
  MeshView<float> mesh;
  /// Three a face, or empty for flat shading.
  Span<const Vec3f> corner_normals;
  /// These are as in Mesh, but with linear colors.
  Span<const Vec3f> vertex_colors;
  Span<const Vec2f> uvs;
  Span<const Face> uv_faces;
  Span<const int32_t> face_materials;
  Span<const ShadedMaterial> materials;
  /// Of a face that has no color of its own.
  Vec3f plain_color;
  SrgbTexels texels;
  Span<const ShadedLight> lights;
  Vec3f ambient;
  /// The lights' directions are in each camera's axes, not the world's.
  bool lights_follow_camera;

  /// The linear RGB that `view` sees at the point of `face` with these perspective-correct weights.
  PENUMBRA_HD Vec3f operator()(int view, int face, Vec3f weights) const {
    Vec3f light = ambient;
    if (!lights.empty()) {
      Vec3f facing = normal(view, face, weights);
      if (lights_follow_camera) facing = viewpoints[view].rotation * facing;
      for (int64_t i = 0; i < lights.size(); ++i) {
        light = scale_add(max(dot(facing, lights[i].towards), 0.0F), lights[i].color, light);
      }
    }
    return albedo(view, face, weights) * light;
  }

  /// The unit shading normal, in the world, of the side that `view` sees.
  [[nodiscard]] PENUMBRA_HD Vec3f normal(int view, int face, Vec3f weights) const {
    const Viewpoint& viewpoint = viewpoints[view];
    const Face corners = mesh.faces[face];
    const Vec3f first = mesh.positions[corners.x];
    Vec3f plane = cross(mesh.positions[corners.y] - first, mesh.positions[corners.z] - first);
    const Vec3f sight = viewpoint.projection.orthographic ? viewpoint.rotation[2] : first - viewpoint.eye;
    if (dot(plane, sight) > 0) plane = -plane;
    if (corner_normals.empty()) return normalized(plane);
    const Vec3f smooth = mix(corner_normals.subspan(int64_t{3} * face, 3), {0, 1, 2}, weights);
    if (!(squared_length(smooth) > 0)) return normalized(plane);
    return normalized(dot(smooth, plane) < 0 ? -smooth : smooth);
  }

  /// The surface's own color: its texture, perhaps tinted, else its vertex colors, else its material's color.
  [[nodiscard]] PENUMBRA_HD Vec3f albedo(int view, int face, Vec3f weights) const {
    const int material = face_materials.empty() ? -1 : face_materials[face];
    if (material >= 0 && materials[material].texture.size() > 0 && !uv_faces.empty() && uv_faces[face].x >= 0) {
      const Vec3f color = filtered(materials[material], view, face, weights);
      return materials[material].vertex_colors_tint ? color * mix(vertex_colors, mesh.faces[face], weights) : color;
    }
    if (!vertex_colors.empty()) return mix(vertex_colors, mesh.faces[face], weights);
    return material >= 0 ? materials[material].color : plain_color;
  }

 private:
  template <class V>
  PENUMBRA_HD static V mix(Span<const V> values, Face corners, Vec3f weights) {
    return scale_add(weights.x, values[corners.x],
                     scale_add(weights.y, values[corners.y], values[corners.z] * weights.z));
  }

  /// How far the UV moves from one pixel to the next, along x and along y.
  struct Footprint {
    Vec2f by_x, by_y;
  };

  [[nodiscard]] PENUMBRA_HD Footprint footprint(int view, int face, Vec3f weights) const {
    const Projection<float>& camera = viewpoints[view].projection;
    const Face corners = mesh.faces[face];
    const Vec4f at = to_clip(camera, mix(mesh.positions, corners, weights));
    const Vec3f grows_x = to_pixel_backward(camera, at, {1, 0});
    const Vec3f grows_y = to_pixel_backward(camera, at, {0, 1});
    const Vec3f first_edge = mesh.positions[corners.y] - mesh.positions[corners.x];
    const Vec3f second_edge = mesh.positions[corners.z] - mesh.positions[corners.x];
    // The pixels that each edge would span at this point's scale. Their inverse takes a pixel to weights.
    const Vec2f first{dot(grows_x, first_edge), dot(grows_y, first_edge)};
    const Vec2f second{dot(grows_x, second_edge), dot(grows_y, second_edge)};
    const float inverse_area = 1 / cross(first, second);
    const Face uv_corners = uv_faces[face];
    const Vec2f first_uv = uvs[uv_corners.y] - uvs[uv_corners.x];
    const Vec2f second_uv = uvs[uv_corners.z] - uvs[uv_corners.x];
    return {(first_uv * second.y - second_uv * first.y) * inverse_area,
            (second_uv * first.x - first_uv * second.x) * inverse_area};
  }

  /// Where a repeating texture, whose side has `size` texels, shows what one with this wrap shows at `place`.
  PENUMBRA_HD static float wrapped(float place, Material::Wrap wrap, int size) {
    if (wrap == Material::Wrap::repeat) return place;
    if (wrap == Material::Wrap::mirror) place = std::fabs(place - 2 * std::rint(place / 2));
    const float half_texel = 0.5F / static_cast<float>(size);
    return clamp(place, half_texel, 1 - half_texel);
  }

  /// A trilinear sample. Each level has its own edge texels, so the two of a texture that does not repeat are read
  /// apart.
  [[nodiscard]] PENUMBRA_HD Vec3f sample(const ShadedMaterial& material, Vec2f uv, float level) const {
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
      const Vec2f inside{wrapped(uv.x, material.wrap_u, texture.width), wrapped(uv.y, material.wrap_v, texture.height)};
      sum += texture_color(texture, texels, inside, 0.0F) * (coarse == 0 ? 1 - coarse_share : coarse_share);
    }
    return sum;
  }

  /// The mean of the texture over a pixel: trilinear samples along the footprint's longer side, so that a surface seen
  /// at a slant stays sharp across it.
  [[nodiscard]] PENUMBRA_HD Vec3f filtered(const ShadedMaterial& material, int view, int face, Vec3f weights) const {
    constexpr float most_taps = 8;
    const Vec2f uv = mix(uvs, uv_faces[face], weights);
    const Footprint steps = footprint(view, face, weights);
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
