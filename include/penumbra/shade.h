// Light on glTF 2.0's metallic-roughness material (the specification's appendix B), with gradients. `shade` lights each
// pixel alone. `trace` follows paths through a mesh, for shadows and interreflection.
//
// Colors are linear RGB. A light of color 1 that falls straight on a matte white surface makes it about 1, and so does
// an environment of 1 all around. Metalness is clamped to [0, 1], and roughness to [0.03, 1].
#pragma once

#include "penumbra/rasterize.h"

namespace penumbra {

/// A directional, point or spot light. The last two fall off with the square of the distance.
struct alignas(16) Light {
  Vec3f color{1, 1, 1};
  /// 0 for a directional light, and 1 for one that stands at `position`. It gets no gradient.
  float is_local = 0;
  Vec3f position{};
  /// A local light fades between the angles from `direction` that have this cosine and the smaller `outer_cosine`, as
  /// in KHR_lights_punctual. These defaults make a point light.
  float inner_cosine = -1;
  /// The way that the light travels, of any length.
  Vec3f direction{0, -1, 0};
  float outer_cosine = -2;
};

/// Any of these may be empty, and they add up.
struct Lights {
  Span<const Light> punctual{};
  /// `punctual` is [views, lights].
  bool per_view = false;
  /// The radiance from each direction as 1, 4 or 9 coefficients of the real, orthonormal spherical harmonics, which are
  /// positive multiples of 1, y, z, x, xy, yz, 3zz - 1, xz and xx - yy.
  Span<const Vec3f> harmonics{};
  /// The radiance from each direction as a cube map, [6, side, side], laid out as `TextureLayout::cube`. The side is a
  /// power of two.
  Span<const Vec3f> environment{};
  /// What `prefilter_environment` made of that. Only `shade` needs it.
  Span<const Vec4f> prefiltered{};
};

struct LightGradients {
  Span<Light> punctual{};
  Span<Vec3f> harmonics{};
  /// Of `shade`, this lacks what `prefilter_environment_backward` then adds from the next.
  Span<Vec3f> environment{};
  Span<Vec4f> prefiltered{};
};

/// Resamples an equirectangular picture of 3 channels as a cube map, whose side follows from its size. The picture's
/// top is +y, its middle lies toward +x, and the column at three quarters toward +z.
Buffer<Vec3f> environment_cube(const Device& device, const Image<float>& panorama);

/// How many elements the prefiltered form of a cube map of `texels` has.
int64_t prefiltered_size(int64_t texels);

/// Convolves an environment with the BRDF's lobes.
void prefilter_environment(const Device& device, In<Vec3f> environment, Out<Vec4f> prefiltered, Scratch& scratch);

void prefilter_environment_backward(const Device& device, In<Vec4f> prefiltered, In<Vec4f> grad_prefiltered,
                                    Out<Vec3f> grad_environment, Scratch& scratch);

/// The point that each pixel sees, as `interpolate` and `sample_texture` give it. All but `eyes` are [views, height,
/// width].
struct SurfaceImages {
  Images<const Vec3f> positions;
  /// Of any length. A pixel whose normal is zero is background.
  Span<const Vec3f> normals;
  Span<const Vec3f> base_color;
  /// Empty for 0, 1, 0 and 1. Occlusion multiplies the light of the harmonics and the environment.
  Span<const float> metallic{}, roughness{};
  Span<const Vec3f> emissive{};
  Span<const float> occlusion{};
  /// [views]: where each camera stands, or if they are `orthographic` the way that it looks.
  Span<const Vec3f> eyes;
  bool orthographic = false;
};

struct SurfaceGradients {
  Span<Vec3f> positions{}, normals{}, base_color{};
  Span<float> metallic{}, roughness{};
  Span<Vec3f> emissive{};
  Span<float> occlusion{};
  Span<Vec3f> eyes{};
};

/// Writes every pixel of `image`, with 0 on the background. Nothing casts a shadow. The harmonics and the environment
/// light by the split sum (Karis 2013).
void shade(const Device& device, const SurfaceImages& surface, const Lights& lights, ImagesOut<Vec3f> image,
           Scratch& scratch);

void shade_backward(const Device& device, const SurfaceImages& surface, const Lights& lights,
                    ImagesIn<Vec3f> grad_image, const SurfaceGradients& gradients, const LightGradients& grad_lights,
                    Scratch& scratch);

/// One of a material's values over a mesh: a constant [channels], one for each vertex [vertices, channels], or a
/// texture [height, width, channels] that repeats, with UV (0, 0) at its bottom-left corner.
struct MeshValues {
  Span<const float> values{};
  /// 0 unless it is a texture.
  int width = 0, height = 0;
};

struct TracedMesh {
  /// Both sides of a face reflect. The positions are the same in every view.
  Drawing<float> drawing;
  /// For each vertex, of any length; empty for flat faces.
  Span<const Vec3f> normals{};
  /// Textures need these, with a row of `uv_faces` for each face.
  Span<const Vec2f> uvs{};
  Span<const Face> uv_faces{};
  /// Of 3, 1, 1 and 3 channels. The last three may be empty for 0, 1 and 0.
  MeshValues base_color, metallic{}, roughness{}, emissive{};
};

struct MaterialGradients {
  Span<float> base_color{}, metallic{}, roughness{}, emissive{};
};

struct TraceOptions {
  static constexpr int most_paths = 1 << 20, most_bounces = 16;

  /// For each pixel. A power of two has the least noise for its cost.
  int paths = 64;
  /// How often light may pass from one surface to another. 0 gives direct light with its shadows.
  int bounces = 3;
  /// Another gives other noise.
  uint32_t seed = 0;
};

/// Writes every pixel of `image`: an estimate of the light that leaves the point in `fragments`, which `rasterize` made
/// of the same drawing, and 0 on the background.
void trace(const Device& device, const TracedMesh& mesh, const Lights& lights, ImagesIn<Fragment<float>> fragments,
           ImagesOut<Vec3f> image, Scratch& scratch, const TraceOptions& options = {});

/// An estimate of the gradient, from the paths that `options` give. Shadows stay where they are, and the mesh's shape
/// gets none. If the loss is not linear in the image, use another seed than `trace` had, or the noise in `grad_image`
/// biases it.
void trace_backward(const Device& device, const TracedMesh& mesh, const Lights& lights,
                    ImagesIn<Fragment<float>> fragments, ImagesIn<Vec3f> grad_image, const MaterialGradients& gradients,
                    const LightGradients& grad_lights, Scratch& scratch, const TraceOptions& options = {});

}  // namespace penumbra
