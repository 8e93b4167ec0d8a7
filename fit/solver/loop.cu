#include "fit/solver/loop.h"

#include "compute/kernel/for_each.cuh"
#include "compute/runtime/graph.h"

namespace penumbra::internal {
namespace {

struct Tick {
  Clock* clock;
  Span<float> losses;
  int stage_steps;

  PENUMBRA_HD void operator()(int64_t /*index*/) const {
    losses[clock->step] = clock->loss;
    *clock = at(clock->step + 1, clock->stage_step + 1);
  }

  [[nodiscard]] PENUMBRA_HD Clock at(int32_t step, int32_t stage_step) const {
    return {step, stage_step, static_cast<float>(step) / static_cast<float>(losses.size()),
            static_cast<float>(stage_step) / static_cast<float>(stage_steps), 0};
  }
};

/// Recording a graph costs about as much as launching this many steps directly.
constexpr int fewest_recorded_steps = 4;
/// A GPU is given this many steps at once; only between such batches does the host wait for it.
constexpr int gpu_batch = 50;

/// The vertices of least loss in a stage. One set is judged each time that the host waits anyway, so no GPU is held up.
class BestVertices {
 public:
  BestVertices(Device device, Span<Vec3f> positions, Span<const float> losses)
      : device_(std::move(device)),
        positions_(positions),
        losses_(losses),
        best_(device_, positions.size()),
        candidate_(device_, positions.size()) {}

  void before_step(int step) {
    if (candidate_step_) return;
    copy(device_, positions_, candidate_.span());
    candidate_step_ = step;
  }

  /// The candidate's step must have been launched. Waits.
  void judge() {
    if (!candidate_step_) return;
    const float loss = download_value(device_, losses_.data() + *candidate_step_);
    candidate_step_.reset();
    if (!(loss < least_loss_)) return;
    least_loss_ = loss;
    std::swap(best_, candidate_);
  }

  void restore_if_below(float loss) {
    judge();
    if (least_loss_ < loss) copy(device_, best_, positions_);
  }

 private:
  Device device_;
  Span<Vec3f> positions_;
  Span<const float> losses_;
  Buffer<Vec3f> best_, candidate_;
  std::optional<int> candidate_step_;
  float least_loss_ = std::numeric_limits<float>::infinity();
};

}  // namespace

void descend(FitContext& context, Unknown& unknown, const Terms& terms, OnInterrupt on_interrupt) {
  const Device& device = context.device;
  const FitOptions& options = context.options;
  FitResult& result = context.result;
  const int total = unknown.steps();
  const Buffer<Clock> clock(device, 1);
  const Buffer<float> losses(device, total);
  const int snapshot_steps = options.snapshots > 0 ? divide_up(max(total, 1), options.snapshots) : 0;
  const auto stopped = [&] { return result.interrupted = options.stop != nullptr && options.stop->load(); };

  int done = 0;
  while (done < total && !stopped()) {
    const std::optional<Stage> stage = unknown.next_stage();
    if (!stage) break;
    if (stage->judges_views && context.masks)
      context.masks->judge_views(stage->surface.mesh, stage->surface.topology.edges);
    for (const auto& term : terms) term->prepare(*stage);
    const Tick tick{clock.data(), losses, max(stage->steps, 1)};
    fill(device, clock.span(), tick.at(done, 0));
    const auto add_terms = [&] {
      for (const auto& term : terms) term->add_gradient(stage->surface, clock.data());
    };
    const auto step = [&] {
      add_terms();
      unknown.step(clock.data());
      for_each(device, "tick", 1, tick);
    };
    std::optional<Graph> graph;
    std::optional<BestVertices> best;
    if (on_interrupt == OnInterrupt::best_vertices && options.stop != nullptr)
      best.emplace(device, context.mesh.positions, losses);

    for (const int end = min(done + stage->steps, total); done < end && !stopped();) {
      if (snapshot_steps > 0 && done % snapshot_steps == 0)
        result.snapshots.push_back(download_mesh(device, stage->surface.mesh, context.frame));
      if (best) best->before_step(done);
      graph ? graph->replay() : step();
      // The first step has grown the scratch.
      if (!graph && end - done > fewest_recorded_steps) graph.emplace(device, step);
      ++done;
      if (device.is_cuda() && done % gpu_batch != 0) continue;
      device.synchronize();
      if (best) best->judge();
      if (options.on_progress) options.on_progress(unknown.name(), done, total);
    }
    if (best && result.interrupted) {
      add_terms();
      best->restore_if_below(download_value(device, clock.data()).loss);
    }
  }
  unknown.finish();
  const std::vector<float> taken = download(device, losses.span().subspan(0, done));
  result.losses.insert(result.losses.end(), taken.begin(), taken.end());
}

}  // namespace penumbra::internal
