// Where a mesh keeps its colors, and the points at which they are compared with the photos.
#pragma once

#include <optional>

#include "geometry/mesh/mesh.h"
#include "penumbra/error.h"
#include "render/texture/sampler.h"

namespace penumbra::internal {

/// A point of a face, by the weights of its second and third corners.
struct SurfaceSample {
  int32_t face;
  float u, v;

  template <class V>
  [[nodiscard]] PENUMBRA_HD V mix(Span<const V> values, const Face& corners) const {
    return scale_add(1 - u - v, values[corners.x], scale_add(u, values[corners.y], values[corners.z] * v));
  }
};

/// Where a texture lies among a canvas's colors.
struct CanvasTexture {
  int width, height;
  int64_t first;

  [[nodiscard]] int64_t size() const { return int64_t{width} * height; }
};

/// Calls `visit(index, weight)` for the four texels of a bilinear sample.
template <class Visit>
PENUMBRA_HD void for_each_texture_tap(CanvasTexture texture, Vec2f uv, const Visit& visit) {
  const Taps<float> taps =
      UvFootprint<float>(Coordinates<float>{{uv.x, uv.y}}).taps({texture.width, texture.height}, false);
  for (int k = 0; k < 4; ++k) visit(texture.first + taps.texels[k], taps.weights[k]);
}

/// The colors lie in one array: a color for each vertex, and then the texels of each texture.
struct Canvas {
  std::vector<CanvasTexture> textures;
  /// Per material and per face, into `textures`; -1 where vertex colors serve.
  std::vector<int32_t> material_textures, face_textures;
  int64_t size = 0;
  std::vector<SurfaceSample> samples;
  /// The mean distance between samples, in the working frame.
  double spacing = 0;
};

/// In the frame's units.
std::vector<double> face_areas(const Mesh& mesh, const Frame& frame);

/// Faces with UVs get a texture, one for each material or shared image, whose texels are about `pixel` wide on the
/// surface, unless its side is given. If such faces have no material, one is added to the mesh.
Canvas plan_canvas(Mesh& mesh, const Frame& frame, double pixel, std::optional<int> texture_size, Warnings& warnings);

/// The photos' colors hold their light, so they replace whole materials. Notes in `left_out` if that loses more than
/// color.
void note_replaced_materials(Mesh& mesh);

/// Whether every face has UVs, and those have an area.
bool is_unwrapped(const Mesh& mesh);

/// One texture's part of a canvas's colors, as RGBA.
Image8 image_of(const CanvasTexture& texture, const std::vector<Rgba8>& colors);

/// Replaces the mesh's colors and textures by the canvas's, which are given as sRGB.
void apply_canvas(const Canvas& canvas, const std::vector<Rgba8>& colors, Mesh& mesh);

}  // namespace penumbra::internal
