// Bakes what is known on a detailed mesh into the textures of a simpler one. The canvas's samples are moved along their
// normals onto the detail, given values there, and the texels are fitted to those as they are to photos.
#pragma once

#include "fit/baking/traced_surface.h"
#include "fit/color/paint.h"

namespace penumbra::internal {

/// A mesh's tangents beside its TracedSurface.
struct TangentFrames {
  Span<const Vec3f> normals;
  Span<const Vec4f> tangents;

  /// Its columns are the tangent, the bitangent and the normal, interpolated as MikkTSpace asks.
  [[nodiscard]] PENUMBRA_HD Mat3f at(const SurfaceSample& sample) const {
    const Face corners = Face{0, 1, 2} + Face{3, 3, 3} * sample.face;
    const Vec3f normal = sample.mix(normals, corners), tangent = sample.mix(tangents, corners).xyz();
    return transposed(Mat3f{{tangent, cross(normal, tangent) * tangents[corners.x].w, normal}});
  }
};

Buffer<Vec4f> upload_tangents(const Device& device, const Mesh& mesh, Span<const Vec3f> corner_normals);

/// The distance between samples that gives a square texture of this side one or two for each texel that is used.
double spacing_for_texture(const Mesh& mesh, const Frame& frame, int size);

/// One RGBA image for each of a canvas's textures.
using BakedImages = std::vector<Image8>;

class Baker {
 public:
  /// Both meshes must outlive this, and may be one. The canvas is the target's. The detail fills `frame`'s working
  /// ball.
  Baker(const Device& device, const Mesh& detail, const Mesh& target, const Frame& frame, Canvas canvas);

  /// Whether the target has fewer faces.
  [[nodiscard]] bool simplifies() const { return !on_detail_.empty(); }
  [[nodiscard]] const Canvas& canvas() const { return canvas_; }
  [[nodiscard]] TracedSurface detail() const { return detail_.view(); }
  /// On the detail.
  [[nodiscard]] Span<const SurfaceSample> samples() const { return simplifies() ? on_detail_ : on_target_; }

  /// From a value and its weight for each sample, as for `fit_colors`.
  [[nodiscard]] std::vector<Rgba8> fit(Span<const Vec4f> values, const ColorFitOptions& options) const;
  [[nodiscard]] BakedImages images(Span<const Vec4f> values, const ColorFitOptions& options) const;
  /// For numbers that vary slowly: large textures get half their size.
  [[nodiscard]] BakedImages smooth_images(Span<const Vec4f> values) const;

  /// In the target's tangent frames: of a normal for each sample, or of the detail's own if there are none.
  [[nodiscard]] BakedImages normal_maps(Span<const Vec4f> normals = {}) const;
  /// The share of an even light that reaches the detail, at half the textures' size.
  [[nodiscard]] BakedImages occlusion_maps() const;

 private:
  /// With the textures whose longer side exceeds `largest` at half their size.
  [[nodiscard]] Canvas halved(int largest) const;
  [[nodiscard]] std::vector<Rgba8> fit(const Canvas& canvas, Span<const Vec4f> values,
                                       const ColorFitOptions& options) const;

  Device device_;
  const Mesh& target_;
  OwnedSurface detail_;
  DeviceMesh target_mesh_;
  Buffer<Vec3f> target_normals_;
  /// Without its samples.
  Canvas canvas_;
  Buffer<SurfaceSample> on_target_, on_detail_;
};

/// As a JPEG: the noise of the rays would make a PNG large.
std::shared_ptr<const std::string> occlusion_file(const Image8& rgba);

/// The first `channels` of an RGBA image, as a PNG.
std::shared_ptr<const std::string> map_file(const Image8& rgba, int channels);

}  // namespace penumbra::internal
