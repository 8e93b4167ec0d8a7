#include "fit/start/total_variation.h"

#include "compute/kernel/for_each.cuh"

namespace penumbra::internal {
namespace {

/// Chambolle and Pock's primal-dual steps (2011) on: tension |grad u| + weight u^2 / 2 - sum u.
struct Relaxation {
  /// Their product is below 1/12, as they need.
  static constexpr float value_step = 0.6F, flow_step = 0.138F;
  /// Against the lean of what is hidden, it cuts unseen bridges of up to about four cells in radius.
  static constexpr float tension = 0.8F;

  Lattice lattice;
  Span<const VotedCell> cells;
  /// u, and u carried on by its last change.
  Span<float> values, ahead;
  Span<Vec3f> flows;

  [[nodiscard]] PENUMBRA_HD Vec3<int64_t> strides() const {
    return {1, lattice.size.x, int64_t{lattice.size.x} * lattice.size.y};
  }
};

struct BeginValues {
  Relaxation job;

  PENUMBRA_HD void operator()(int64_t index) const {
    constexpr float least_weight = 0.1F;
    const VotedCell cell = job.cells[index];
    job.values[index] = job.ahead[index] = clamp(cell.sum / max(cell.weight, least_weight), cell.floor, 1.0F);
    job.flows[index] = {};
  }
};

struct StepFlows {
  Relaxation job;

  PENUMBRA_HD void operator()(int64_t index) const {
    const Vec3f gradient =
        map([&](int64_t stride) { return job.ahead[index + stride] - job.ahead[index]; }, job.strides());
    if (gradient == Vec3f{}) return;
    const Vec3f flow = scale_add(Relaxation::flow_step, gradient, job.flows[index]);
    job.flows[index] = flow * (Relaxation::tension / max(length(flow), Relaxation::tension));
  }
};

struct StepValues {
  Relaxation job;

  PENUMBRA_HD void operator()(int64_t index) const {
    const VotedCell cell = job.cells[index];
    if (cell.floor >= 1) return;
    const Vec3<int64_t> strides = job.strides();
    const Vec3f own = job.flows[index];
    const float inflow = own.x + own.y + own.z - job.flows[index - strides.x].x - job.flows[index - strides.y].y -
                         job.flows[index - strides.z].z;
    const float before = job.values[index];
    const float after =
        clamp((before + Relaxation::value_step * (inflow + cell.sum)) / (1 + Relaxation::value_step * cell.weight),
              cell.floor, 1.0F);
    job.values[index] = after;
    job.ahead[index] = 2 * after - before;
  }
};

}  // namespace

Lattice lattice_over(const Box& box, double most_samples, double finest) {
  const Vec3d sides = box.high - box.low + Vec3d{1, 1, 1} * (8 * finest);
  const double spacing = max(finest, std::cbrt(sides.x * sides.y * sides.z / most_samples));
  const Vec3i size = cast<int32_t>((box.high - box.low) / spacing) + Vec3i{6, 6, 6};
  return {size, cast<float>(box.centre() - cast<double>(size - Vec3i{1, 1, 1}) * (spacing / 2)),
          static_cast<float>(spacing)};
}

Buffer<float> least_variation(const Device& device, const Lattice& lattice, Span<const VotedCell> cells, int rounds) {
  const int64_t samples = lattice.samples();
  Buffer<float> values(device, samples);
  const Buffer<float> ahead(device, samples);
  const Buffer<Vec3f> flows(device, samples);
  const Relaxation job{lattice, cells, values, ahead, flows};
  for_each(device, "begin values", samples, BeginValues{job});
  for (int round = 0; round < rounds; ++round) {
    for_each(device, "step flows", samples - job.strides().z, StepFlows{job});
    for_each(device, "step values", samples, StepValues{job});
  }
  return values;
}

}  // namespace penumbra::internal
