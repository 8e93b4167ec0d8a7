#include "fit/solver/state.h"

#include "compute/kernel/for_each.cuh"

namespace penumbra::internal {
namespace {

struct MoveCameras {
  Span<const Projection<float>> given;
  Span<const Similarity> motions;
  Span<Projection<float>> cameras;

  PENUMBRA_HD void operator()(int64_t view) const { cameras[view] = seeing_moved(given[view], motions[view]); }
};

}  // namespace

Span<const Projection<float>> cameras_at(Lease& lease, Span<const Projection<float>> given, const State& state) {
  if (state.view_motions.empty()) return given;
  const Span<Projection<float>> cameras = lease.take<Projection<float>>(given.size());
  for_each(lease.device(), "move cameras", given.size(), MoveCameras{given, state.view_motions, cameras});
  return cameras;
}

}  // namespace penumbra::internal
