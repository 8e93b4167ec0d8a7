#include "render/physical/develop.h"

#include "compute/kernel/atomic.h"
#include "render/physical/lit_scene.cuh"

namespace penumbra::internal {
namespace {

/// Lowers each view's `heights`, which are `ordered_bits`, to the lowest corner of some copies of one mesh.
struct FindLowest {
  LitScene scene;
  MeshView<float> mesh;
  int32_t first_place;
  Span<uint32_t> heights;

  [[nodiscard]] PENUMBRA_HD int64_t items() const {
    return mesh.faces.empty() ? mesh.positions.size() : mesh.faces.size();
  }

  PENUMBRA_HD void operator()(int64_t index) const {
    const int64_t place = first_place + index / items();
    const auto item = static_cast<int32_t>(index % items());
    const Face corners = mesh.faces.empty() ? Face{item, item, item} : mesh.faces[item];
    const int view = scene.shader.cameras[place].image;
    uint32_t lowest = UINT32_MAX;
    unrolled<3>([&](int k) {
      const float height = dot(scene.placements[place].moved(mesh.positions[corners[k]]), scene.frames[view].up);
      if (std::isfinite(height)) lowest = min(lowest, ordered_bits(height));
    });
    if (lowest < atomic_load(&heights[view])) atomic_min(&heights[view], lowest);
  }
};

/// The ground is black, with the share of its light that the objects keep from it as its alpha. The light with the
/// objects and that without them are estimated from the same directions (Heitz, Hill and McGuire 2018), so the open
/// ground has no noise.
struct ShadeGround {
  LitScene scene;
  Images<Vec4f> color;
  /// As FindLowest leaves them; or empty, for `height` in the world.
  Span<const uint32_t> heights;
  double height;
  int paths;

  /// False if the line of sight does not meet the ground from above.
  PENUMBRA_HD bool point_at(int view, const Vec2d& pixel, Vec3f& point) const {
    const ViewFrame& frame = scene.frames[view];
    const Vec3d up = cast<double>(frame.up);
    // Just below what stands on it, so that a flat base hides it.
    const double level =
        (heights.empty() ? height - frame.altitude : from_ordered_bits(heights[view])) - 1e-5 * frame.radius;
    Sightline line{};
    if (!scene.sightline(view, pixel, line) || !(dot(line.direction, up) < 0)) return false;
    const double distance = (level - dot(line.origin, up)) / dot(line.direction, up);
    point = cast<float>(line.origin + line.direction * distance);
    return distance > 0 || frame.orthographic;
  }

  PENUMBRA_HD void operator()(int64_t pixel) const {
    const int64_t row = pixel / color.extent.width;
    const auto x = static_cast<int>(pixel % color.extent.width), y = static_cast<int>(row % color.extent.height),
               view = static_cast<int>(row / color.extent.height);
    const Vec2d at = cast<double>(Vec2i{x, y});
    Vec3f centre{}, right{}, below{};
    if (color[pixel].w >= 1 || scene.frames[view].radius == 0 || !point_at(view, at, centre) ||
        !point_at(view, at + Vec2d{1, 0}, right) || !point_at(view, at + Vec2d{0, 1}, below)) {
      return;
    }
    const Sources& sources = scene.sources;
    const Vec3f up = scene.frames[view].up;
    const uint32_t seed = scene.seed(view, y, x);
    float all = 0, hidden = 0;
    for (int path = 0; path < paths; ++path) {
      const Vec2f within = SobolPoint(hashed(seed, 0), path).both() - Vec2f{0.5F, 0.5F};
      const Vec3f point = centre + (right - centre) * within.x + (below - centre) * within.y;
#pragma unroll 1
      for (int light = sources.has_surroundings() ? (scene.sampler.empty() ? -1 : -2) : 0; light < sources.count;
           ++light) {
        const SobolPoint numbers(hashed(seed, 3 + light), path);
        TracedSegment ray{point, {}};
        const float amount = arriving(view, light, numbers, ray) * dot(ray.direction, up);
        if (!(amount > 0)) continue;
        all += amount;
        if (LitWorld{scene, view}.intersect<true>(ray, numbers.first()).face >= 0) hidden += amount;
      }
    }
    if (hidden > 0) color[pixel].w += (1 - color[pixel].w) * (hidden / all);
  }

  /// Aims the ray at a punctual light; or for -1 by the cosine, and for -2 by the environment's brightness. Returns the
  /// brightness that it stands for.
  PENUMBRA_HD float arriving(int view, int light, const SobolPoint& numbers, TracedSegment& ray) const {
    const Vec3f up = scene.frames[view].up;
    if (light >= 0) {
      const Incidence from(scene.sources.punctual[scene.sources.row(view, light)], ray.origin);
      ray = {ray.origin, from.towards(), from.distance()};
      return brightness(from.irradiance());
    }
    if (light == -2) {
      const EnvironmentSample sample = scene.sampler.sample(numbers.first());
      ray.direction = sample.direction;
      return brightness(sample.radiance) * weight_over_density(sample.density, dot(ray.direction, up) / half_turn);
    }
    ray.direction = cosine_direction(up, numbers.both());
    return brightness(scene.sources.radiance(ray.direction)) *
           weight_over_density(dot(ray.direction, up) / half_turn, scene.sampler.density(ray.direction));
  }
};

/// Khronos's PBR Neutral: takes off the 4% that dielectrics add, leaves what is darker than 0.76 as it is, and bends
/// the rest toward white.
PENUMBRA_HD inline Vec3f neutral_tone(Vec3f color) {
  constexpr float knee = 0.8F - dielectric_reflectance, desaturation = 0.15F;
  const float least = min(color.x, min(color.y, color.z));
  color -= grey(least < 2 * dielectric_reflectance ? least - square(least) / (4 * dielectric_reflectance)
                                                   : dielectric_reflectance);
  const float peak = max(color.x, max(color.y, color.z));
  if (peak < knee) return color;
  const float bent = 1 - square(1 - knee) / (peak + 1 - 2 * knee);
  const float kept = 1 / (desaturation * (peak - bent) + 1);
  return color * (kept * bent / peak) + grey((1 - kept) * bent);
}

struct DevelopPixels {
  LitScene scene;
  Images<Vec4f> color;
  bool shows_environment;
  float gain;
  ToneMapping tone_mapping;
  /// It has no levels if there is none.
  ByteTexture backdrop;
  Vec2f whole_size;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    Vec4f pixel = color(view, y, x);
    if (Sightline line{}; shows_environment && pixel.w < 1 && scene.sightline(view, cast<double>(Vec2i{x, y}), line))
      pixel = padded(pixel.xyz() + scene.sources.cube.radiance(cast<float>(line.direction)) * (1 - pixel.w), 1);
    Vec3f light = pixel.xyz() * gain;
    if (tone_mapping == ToneMapping::neutral && pixel.w > 0) light = neutral_tone(light / pixel.w) * pixel.w;
    const bool shows_backdrop = backdrop.levels.count > 0 && pixel.w < 1;
    color(view, y, x) = shows_backdrop ? padded(light + backdrop_at(y, x) * (1 - pixel.w), 1) : padded(light, pixel.w);
  }

  [[nodiscard]] PENUMBRA_HD Vec3f backdrop_at(int y, int x) const {
    const Vec2f size = cast<float>(backdrop.levels.size(0));
    const float texels = min(size.x / whole_size.x, size.y / whole_size.y);
    const Vec2f from_middle = (cast<float>(Vec2i{x, y + scene.top}) + Vec2f{0.5F, 0.5F} - whole_size / 2) * texels;
    const Vec3f uv{0.5F + from_middle.x / size.x, 0.5F + from_middle.y / size.y, 0};
    const UvFootprint<float> footprint({uv, {}, {}}, 0, {Padding::border, Padding::border, false});
    return Trilinear<float>(backdrop.levels, footprint, LevelMix<float>::at(std::log2(texels), backdrop.levels))
        .filter(backdrop.texels)
        .xyz();
  }
};

void add_ground(const Device& device, const LitStaging& lit, const Ground& ground, Images<Vec4f> color) {
  const ShadedAssembly& assembly = lit.staging().assembly();
  const Look& look = lit.assembly().look();
  const Buffer<uint32_t> heights(device, ground.height ? 0 : color.extent.views);
  fill(device, heights.span(), ordered_bits(FLT_MAX));
  for (size_t mesh = 0; mesh < assembly.meshes.size() && !ground.height; ++mesh) {
    const auto [first, end] = lit.staging().copies_of(mesh);
    const FindLowest find{lit.scene(), assembly.meshes[mesh].model().mesh, first, heights};
    for_each(device, "find the ground", find.items() * (end - first), find);
  }
  const double height = (ground.height.value_or(0) - assembly.world.centre[look.z_up ? 2 : 1]) / assembly.world.scale;
  for_each_run(device, "shade the ground", color.extent.pixels(),
               ShadeGround{lit.scene(), color, heights, height, look.paths});
}

}  // namespace

void develop(const Device& device, const LitStaging& staging, Images<Vec4f> color) {
  const Look& look = staging.assembly().look();
  if (look.ground) add_ground(device, staging, *look.ground, color);
  if (!look.shows_environment && !look.backdrop && look.exposure == 0 && look.tone_mapping == ToneMapping::clip) return;
  for_each_pixel(
      device, "develop", color.extent,
      DevelopPixels{staging.scene(), color, look.shows_environment, std::exp2(look.exposure), look.tone_mapping,
                    staging.assembly().backdrop(), cast<float>(Vec2i{color.extent.width, staging.whole_height()})});
}

}  // namespace penumbra::internal
