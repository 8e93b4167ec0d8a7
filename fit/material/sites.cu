#include "fit/material/sites.h"

#include <numeric>

#include "compute/kernel/for_each.cuh"
#include "fit/color/paint.h"
#include "penumbra/points.h"

namespace penumbra::internal::material {
namespace {

/// A photo that is rated lower sees the point at a grazing angle, or beside an outline.
constexpr int least_quality = 40;

struct CountPhotos {
  Span<const Rgba8> probes;
  int views;
  Span<int32_t> counts;

  PENUMBRA_HD void operator()(int64_t probe) const {
    int count = 0;
    for (int view = 0; view < views; ++view) count += probes[probe * views + view].w >= least_quality ? 1 : 0;
    counts[probe] = count;
  }
};

struct PlaceSites {
  TracedSurface surface;
  Span<const SurfaceSample> samples;
  Span<const Vec4f> colors;
  Span<const ViewColors> best_views;
  Span<const Rgba8> probes;
  int stride;
  Span<const Viewpoint> views;
  Span<const int32_t> chosen, counts;
  Span<Site> sites;
  Span<Vec3f> positions;
  Span<Reading> readings;

  PENUMBRA_HD void operator()(int64_t site) const {
    const int64_t probe = chosen[site], index = probed_sample(probe, stride);
    const Vec3f position = positions[site] = surface.position(samples[index]);
    const TracedPoint point = surface.at(samples[index], views[best_views[index].views[0]].from(position).direction);
    sites[site] = {point, colors[index].xyz()};
    // Where there are more photos than slots, they are taken evenly.
    const int count = counts[probe];
    int slot = 0, credit = static_cast<int>(site % count);
    for (int view = 0; view < views.size(); ++view) {
      const Rgba8 color = probes[probe * views.size() + view];
      if (color.w < least_quality) continue;
      credit += min(count, SitesView::slots);
      if (credit < count) continue;
      credit -= count;
      if (dot(point.normal, views[view].from(position).direction) > 0)
        readings[site * SitesView::slots + slot++] = Reading::of(color, view);
    }
  }
};

struct TraceHorizons {
  TracedSurface surface;
  ColorGrid colors;
  Span<const Site> sites;
  Span<Horizon> horizons;

  PENUMBRA_HD void operator()(int64_t index) const {
    const int64_t site = index / Horizon::size;
    const auto texel = static_cast<int32_t>(index % Horizon::size);
    const uint32_t random = hashed(static_cast<uint32_t>(site), texel);
    const Vec2f within{as_fraction(random), as_fraction(random << 16)};
    const Vec3f direction = Unit::of(CubeTexel::of(texel, Horizon::side).direction(Horizon::side, within)).direction;
    const TracedPoint point = sites[site].point;
    // What lies below this point is left open, since its neighbours may face that way.
    if (!(dot(point.normal, direction) > 0)) return;
    const RayHit hit = surface.intersect<false>(point.departure.towards(direction));
    if (hit.face < 0) return;
    const Vec3f color = colors.color_at(
        grid_position(colors, surface.position({hit.face, hit.u, hit.v}), static_cast<float>(working_radius)));
    horizons[site].texels[texel] = {to_byte(quick_root(color.x)), to_byte(quick_root(color.y)),
                                    to_byte(quick_root(color.z)), UINT8_MAX};
  }
};

}  // namespace

Buffer<int32_t> nearest_rows(const Device& device, Span<const Vec3f> points, Span<const Vec3f> others, int count) {
  Scratch scratch;
  const Buffer<float> distances(device, points.size() * count);
  Buffer<int32_t> rows(device, distances.size());
  nearest_neighbors(device, points, others, {distances, rows}, scratch, {.count = count});
  return rows;
}

Sites::Sites(const Device& device, const TracedSurface& surface, Span<const SurfaceSample> samples,
             const GatheredColors& photos, const GatherOptions& gathering, const std::vector<Viewpoint>& views) {
  constexpr int64_t most_anchors = 2048;
  constexpr int64_t fewest_anchors = 256, sites_an_anchor = 8;
  constexpr int enough_photos = 3;
  const auto view_count = static_cast<int>(views.size());
  const Buffer<int32_t> counted(device, photos.probes.size() / view_count);
  for_each(device, "count photos", counted.size(), CountPhotos{photos.probes, view_count, counted});
  const std::vector<int32_t> counts = download(device, counted);
  std::vector<int32_t> chosen(counts.size());
  std::iota(chosen.begin(), chosen.end(), 0);
  std::erase_if(chosen, [&](int32_t probe) { return counts[probe] == 0; });
  Random(0).shuffle(chosen);
  std::ranges::stable_partition(chosen, [&](int32_t probe) { return counts[probe] >= enough_photos; });
  const int64_t size = std::ssize(chosen);
  if (size == 0) return;
  anchors_ = clamp(size / sites_an_anchor, min(size, fewest_anchors), most_anchors);

  sites_ = Buffer<Site>(device, size);
  positions_ = Buffer<Vec3f>(device, size);
  readings_ = zeros<Reading>(device, size * SitesView::slots);
  horizons_ = zeros<Horizon>(device, size);
  for_each(device, "place sites", size,
           PlaceSites{surface, samples, photos.colors, photos.best_views, photos.probes, gathering.probe_stride,
                      upload(device, views), upload(device, chosen), counted, sites_, positions_, readings_});
  const ColorVolume volume(device, surface.mesh, samples, gathering.spacing, photos.colors);
  for_each(device, "trace horizons", size * Horizon::size, TraceHorizons{surface, volume.grid, sites_, horizons_});
  const Span<const Vec3f> first = positions().subspan(0, anchors_);
  neighbors_ = nearest_rows(device, positions_, positions_, SitesView::neighbor_count);
  anchor_neighbors_ = nearest_rows(device, first, first, SitesView::neighbor_count);
}

SitesView Sites::anchors() const {
  const SitesView every = all();
  return {every.sites.subspan(0, anchors_), every.readings.subspan(0, anchors_ * SitesView::slots), every.horizons,
          anchor_neighbors_};
}

}  // namespace penumbra::internal::material
