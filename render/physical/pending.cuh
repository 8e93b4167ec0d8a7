// What the kernels that shade PendingPoints share.
#pragma once

#include "render/physical/color_sum.h"
#include "render/physical/lit_scene.cuh"

namespace penumbra::internal {

struct PendingShading {
  /// Its shader has the sample's cameras.
  LitScene scene;
  PendingPoints pending;
  Images<Vec4f> sum;
  Span<const ColorSum::Layer> layers;
  /// Otherwise the points have only their faces.
  bool has_weights;

  struct Point {
    int32_t pixel;
    int view, y, x;
    RayHit hit;
  };

  [[nodiscard]] PENUMBRA_HD Point point_at(int64_t place) const {
    const auto [pixel, face, u, v] = pending.points[place];
    const int row = pixel / sum.extent.width, view = row / sum.extent.height;
    Point point{pixel, view, row - view * sum.extent.height, pixel - row * sum.extent.width};
    point.hit = LitWorld{scene, view}.hit_of(has_weights ? Fragment<float>{face, u, v, 0}
                                                         : scene.shader.seen(view, face).at(point.y, point.x));
    return point;
  }

  PENUMBRA_HD void add(int32_t pixel, const Vec3f& color, float samples) const {
    sum[pixel] += padded(color, samples) * (layers.empty() ? 1 : layers[pixel].share);
  }
};

template <int turns, class Functor>
struct VisitPending {
  static constexpr int threads = PendingPoints::stretch / turns;
  Functor functor;

  PENUMBRA_HD void operator()(int64_t thread) const {
    const int64_t first = thread / threads * PendingPoints::stretch,
                  end = first + functor.pending.counts[thread / threads];
#pragma unroll 1
    for (int64_t place = first + thread % threads; place < end; place += threads)
      functor(place, functor.point_at(place));
  }
};

/// Calls `functor(place, point)` for each of its points. Most places are empty, so where the work is short, a thread
/// should take several `turns`.
template <int turns, class Functor>
void for_each_pending(const Device& device, const char* name, const Functor& functor) {
  using Visit = VisitPending<turns, Functor>;
  for_each_run(device, name, functor.pending.counts.size() * Visit::threads, Visit{functor});
}

/// Adds the paths from `first` to `end` of each point. Textures are filtered over `footprint` pixels.
void trace_pending(const Device& device, const PendingShading& points, int first, int end, int bounces,
                   float footprint);

}  // namespace penumbra::internal
