#include "compute/kernel/atomic.h"
#include "render/physical/pending.cuh"
#include "render/raster/tile_pass.cuh"

namespace penumbra::internal {
namespace {

PENUMBRA_HD inline void push(const PendingPoints& pending, int64_t pixel, int32_t face, float u, float v) {
  const int64_t stretch = pixel / PendingPoints::stretch;
#ifdef __CUDA_ARCH__
  // One lane takes places for all that share its stretch.
  const unsigned peers = __match_any_sync(__activemask(), static_cast<int>(stretch));
  const int before = count_before(peers);
  const int32_t first = before == 0 ? atomic_add(&pending.counts[stretch], count_bits(peers)) : 0;
  const int32_t place = __shfl_sync(peers, first, lowest_bit(peers)) + before;
#else
  const int32_t place = atomic_add(&pending.counts[stretch], 1);
#endif
  pending.points[stretch * PendingPoints::stretch + place] = {static_cast<int32_t>(pixel), face, u, v};
}

/// Multisampling: a sample on the same face as its pixel's centre takes the centre's color, where those are kept.
struct SortSamples {
  PendingPoints pending;
  Images<const Fragment<float>> centres;
  Span<const Vec3f> centre_colors;
  Images<Vec4f> sum;
  Images<const Fragment<float>> fragments;

  PENUMBRA_HD void sort(int64_t pixel, int32_t face, float u, float v) const {
    if (centre_colors.empty() || centres[pixel].face != face) return push(pending, pixel, face, u, v);
    sum[pixel] += padded(centre_colors[pixel], 1);
  }

  PENUMBRA_HD void operator()(int view, int y, int x, uint64_t key) const {
    if (key != 0) sort(sum.extent.index(view, y, x), face_of(key), 0, 0);
  }

  PENUMBRA_HD void operator()(int64_t pixel) const {
    if (const Fragment<float> sample = fragments[pixel]; sample.face >= 0) sort(pixel, sample.face, sample.u, sample.v);
  }
};

/// Depth peeling by rays: finds the next face along each line of sight that has not yet met an opaque one. Rays meet no
/// clouds, so a cloud's point is taken from the rasterizer's fragment.
struct PeelLayer {
  LitScene scene;
  PendingPoints pending;
  Images<const Fragment<float>> fragments;
  Span<ColorSum::Layer> layers;
  Span<uint32_t> goes_on;
  Vec2d offset;
  Culling culling;
  bool is_first, is_last;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    // Less would not show in a byte.
    constexpr float least_left = 0x1p-12F;
    // Faces that are this close, such as the two that share an edge, are one layer.
    constexpr float same_depth = 1 + 0x1p-17F;
    const int64_t pixel = fragments.extent.index(view, y, x);
    const ColorSum::Layer before = is_first ? ColorSum::Layer{0, 1, 0} : layers[pixel];
    layers[pixel] = {};
    Sightline line{};
    if (before.left == 0 || !scene.sightline(view, cast<double>(Vec2i{x, y}) + offset, line)) return;
    const ViewFrame& frame = scene.frames[view];
    const LitWorld world{scene, view};
    const Fragment<float> drawn = fragments[pixel];
    const bool shows_point = drawn.face >= 0 && scene.shader.seen(view, drawn.face).is_point();
    const double start = max(frame.near / line.range, -dot(line.origin, line.direction) - frame.radius);
    const double end = shows_point ? drawn.depth / line.depth : frame.far / line.range;
    const TracedSegment ray{cast<float>(line.origin + line.direction * start), cast<float>(line.direction),
                            static_cast<float>(min<double>(end - start, FLT_MAX))};
    const RayHit hit = world.intersect_where<false>(ray, [&](const RayHit& next, bool from_behind, float alpha) {
      return next.distance > before.distance && alpha > 0 && !(from_behind && culling == Culling::back);
    });
    if (hit.face < 0) {
      layers[pixel].share = before.left;
      if (shows_point) push(pending, pixel, drawn.face, 0, 0);
      return;
    }
    const float left = before.left * (1 - world.opacity(scene.placements[hit.object].model, hit));
    const bool is_final = is_last || left < least_left;
    layers[pixel] = {is_final ? before.left : before.left - left, is_final ? 0 : left, hit.distance * same_depth};
    if (!is_final) atomic_max_contended(goes_on.data(), 1U);
    push(pending, pixel, scene.shader.cameras[hit.object].first_face + hit.face, hit.u, hit.v);
  }
};

/// A blended face casts a shadow where it is more than half opaque.
struct ShadowPending : PendingShading {
  Span<uint32_t> shadows;

  PENUMBRA_HD void operator()(int64_t place, const Point& point) const {
    const LitWorld world{scene, point.view};
    const LitPoint at = world.shape_at(point.hit, world.to_eye(point.hit));
    uint32_t bits = 0;
#pragma unroll 1
    for (int light = 0; light < scene.sources.count; ++light) {
      const Incidence from(scene.sources.punctual[scene.sources.row(point.view, light)], at.departure.point);
      const bool is_hidden =
          !(dot(at.normal, from.towards()) > 0) ||
          world.intersect_where<true>(at.departure.towards(from.towards(), from.distance()), [](const RayHit& /*hit*/,
                                                                                                bool /*from_behind*/,
                                                                                                float alpha) {
                 return alpha > 0.5F;
               }).face >= 0;
      bits |= is_hidden ? 1U << light : 0;
    }
    shadows[place] = bits;
  }
};

struct ShadePending : PendingShading {
  Span<const uint32_t> shadows;
  /// Empty unless they are to be written.
  Span<Vec3f> centre_colors;

  PENUMBRA_HD void operator()(int64_t place, const Point& point) const {
    const LitWorld world{scene, point.view};
    const uint32_t shadowed = shadows.empty() ? 0 : shadows[place];
    const Vec3f to_eye = world.to_eye(point.hit);
    const LitPoint at = world.vertex<true>(point.hit, to_eye);
    Vec3f color = at.material.color;
    if (world.is_physical(point.hit)) {
      const Brdf brdf(at.material, turned_to(to_eye, at.normal), to_eye);
      color = at.emitted + reflected_punctual(brdf, at.departure.point, scene.sources, point.view, shadowed);
      if (!scene.surroundings.empty()) color += scene.surroundings.reflected(brdf) * at.occlusion;
    } else if (const SeenFace face = world.face_at(point.hit); face.model.is_lit) {
      color = color * scene.shader.light(point.view, face, point.hit.weights(), shadowed);
    }
    if (!centre_colors.empty()) centre_colors[point.pixel] = color;
    add(point.pixel, color, 1);
  }
};

}  // namespace

ColorSum::ColorSum(Lease& lease, const LitStaging& staging, Images<const Fragment<float>> centres, Images<Vec4f> sum,
                   int most_samples, Culling culling)
    : device_(lease.device()), staging_(staging), centres_(centres), sum_(sum), culling_(culling) {
  const LitAssembly& assembly = staging.assembly();
  const int64_t pixels = sum.extent.pixels();
  paths_ = assembly.is_traced() ? assembly.look().paths : most_samples;
  samples_ = min(most_samples, paths_ % 2 == 1 ? paths_ : paths_ - 1);
  pending_ = {lease.take<PendingPoints::Point>(pixels),
              lease.take<int32_t>(divide_up<int64_t>(pixels, PendingPoints::stretch))};
  if (assembly.casts_shadows()) shadows_ = lease.take<uint32_t>(pixels);
  if (assembly.blends()) {
    layers_ = lease.take<Layer>(pixels);
    goes_on_ = lease.take<uint32_t>(1);
  }
  if (!assembly.is_traced() && shadows_.empty() && layers_.empty()) centre_colors_ = lease.take<Vec3f>(pixels);
  clear(device_, sum.span());
}

void ColorSum::add(int sample, const Vec2d& offset, Span<const PlacedCamera> cameras,
                   Images<const Fragment<float>> fragments) {
  // The last counts as opaque.
  constexpr int most_layers = 64;
  if (layers_.empty()) {
    clear(device_, pending_.counts);
    for_each(device_, "sort samples", sum_.extent.pixels(),
             SortSamples{pending_, centres_, sample == 0 ? Span<Vec3f>() : centre_colors_, sum_, fragments});
    return shade_pending(sample, cameras, true);
  }
  for (int layer = 0; layer == 0 || download_value(device_, goes_on_.data()) != 0; ++layer) {
    clear(device_, pending_.counts);
    clear(device_, goes_on_);
    for_each_pixel(device_, "peel layer", sum_.extent,
                   PeelLayer{staging_.scene(), pending_, fragments, layers_, goes_on_, offset, culling_, layer == 0,
                             layer == most_layers - 1});
    shade_pending(sample, cameras, true);
  }
}

void ColorSum::add(int sample, Span<const PlacedCamera> cameras, DepthKeys keys) {
  clear(device_, pending_.counts);
  take_keys(device_, "sort keys", keys, SortSamples{pending_, centres_, centre_colors_, sum_, {}});
  shade_pending(sample, cameras, false);
}

void ColorSum::shade_pending(int sample, Span<const PlacedCamera> cameras, bool has_weights) {
  PendingShading points{staging_.scene(), pending_, sum_, layers_, has_weights};
  points.scene.shader.cameras = cameras;
  if (const LitAssembly& assembly = staging_.assembly(); assembly.is_traced()) {
    const auto first_path = [&](int number) { return static_cast<int>(int64_t{paths_} * number / samples_); };
    return trace_pending(device_, points, first_path(sample), first_path(sample + 1), assembly.look().bounces,
                         1 / std::sqrt(static_cast<float>(samples_)));
  }
  if (!shadows_.empty()) for_each_pending<8>(device_, "shadow points", ShadowPending{points, shadows_});
  for_each_pending<8>(device_, "shade points",
                      ShadePending{points, shadows_, sample == 0 ? centre_colors_ : Span<Vec3f>()});
}

}  // namespace penumbra::internal
