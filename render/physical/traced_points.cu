#include "render/physical/pending.cuh"

namespace penumbra::internal {
namespace {

struct TracePending : PendingShading {
  PathLighting lighting;
  int first, end;
  float footprint;

  PENUMBRA_HD void operator()(int64_t /*place*/, const Point& point) const {
    const LitWorld world{scene, point.view, footprint};
    const PathRun run{point.view, point.hit, world.to_eye(point.hit), scene.seed(point.view, point.y, point.x),
                      first,      end};
    NoTape tape;
    add(point.pixel, follow_paths(world, lighting, run, tape), static_cast<float>(end - first));
  }
};

}  // namespace

void trace_pending(const Device& device, const PendingShading& points, int first, int end, int bounces,
                   float footprint) {
  for_each_pending<1>(
      device, "trace points",
      TracePending{points, {points.scene.sources, points.scene.sampler, bounces}, first, end, footprint});
}

}  // namespace penumbra::internal
