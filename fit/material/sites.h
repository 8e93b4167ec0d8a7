// Sites are points spread over the surface, each with many of its photos and with all that it sees. The light is fitted
// to a few of them, the roughness and the metalness to all, and only the base color to every sample.
#pragma once

#include "fit/baking/traced_surface.h"
#include "fit/color/gather.h"
#include "fit/material/readings.h"

namespace penumbra::internal::material {

struct Site {
  TracedPoint point;
  /// The linear RGB that its photos agree on.
  Vec3f color;
};

struct SitesView {
  static constexpr int slots = 16, neighbor_count = 12;

  Span<const Site> sites;
  /// [sites, slots]
  Span<const Reading> readings;
  Span<const Horizon> horizons;
  /// [sites, neighbor_count]: the nearest, or -1.
  Span<const int32_t> neighbors;

  [[nodiscard]] PENUMBRA_HD Span<const Reading> readings_of(int64_t site) const {
    return readings.subspan(site * slots, slots);
  }
  /// For a reading that exists.
  [[nodiscard]] PENUMBRA_HD Transport transport(const Illumination& light, int64_t reading, uint32_t shadows) const {
    const TracedPoint& point = sites[reading / slots].point;
    return {light, readings[reading].view, point.departure.point, point.normal, horizons[reading / slots], shadows};
  }
};

/// Those of the probes that some photo shows, in a random order. The *anchors* come first, and have several photos.
class Sites {
 public:
  Sites(const Device& device, const TracedSurface& surface, Span<const SurfaceSample> samples,
        const GatheredColors& photos, const GatherOptions& gathering, const std::vector<Viewpoint>& views);

  [[nodiscard]] SitesView all() const { return {sites_, readings_, horizons_, neighbors_}; }
  /// Their neighbours are anchors too.
  [[nodiscard]] SitesView anchors() const;
  [[nodiscard]] Span<const Vec3f> positions() const { return positions_; }

 private:
  int64_t anchors_ = 0;
  Buffer<Site> sites_;
  Buffer<Vec3f> positions_;
  Buffer<Reading> readings_;
  Buffer<Horizon> horizons_;
  Buffer<int32_t> neighbors_, anchor_neighbors_;
};

/// [points, count]: the nearest of `others`, or -1.
Buffer<int32_t> nearest_rows(const Device& device, Span<const Vec3f> points, Span<const Vec3f> others, int count);

/// `Illumination::shadows` at a point.
PENUMBRA_HD inline uint32_t shadows_at(const TracedSurface& surface, const TracedPoint& point,
                                       const Illumination& light, int view) {
  return light.shadows(view, [&](const Vec3f& direction) {
    return dot(point.normal, direction) > 0 && surface.intersect<true>(point.departure.towards(direction)).face >= 0;
  });
}

}  // namespace penumbra::internal::material
