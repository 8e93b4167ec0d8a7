#include "fit/solver/loop.h"

#include "compute/kernel/for_each.cuh"
#include "compute/runtime/graph.h"
#include "fit/arguments.h"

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

void descend(const Device& device, const Objective& objective, Schedule& schedule, Unknown& unknown,
             const FitOptions& options, History& history) {
  const int total = schedule.steps();
  const Buffer<Clock> clock(device, 1);
  const Buffer<float> losses(device, total);
  const int snapshot_steps = options.snapshots > 0 ? divide_up(max(total, 1), options.snapshots) : 0;
  const auto stopped = [&] {
    if (is_stopped(options)) history.interrupted = true;
    return history.interrupted;
  };
  Scratch scratch;

  int done = 0;
  while (done < total && !stopped()) {
    std::optional<Stage> stage = schedule.next_stage();
    if (!stage) break;
    unknown.join(*stage);
    if (stage->judges_views && objective.weights != nullptr) objective.weights->judge(stage->state, scratch);
    for (const auto& term : objective.terms) term->prepare(*stage, scratch);
    const MeshView<float> mesh = stage->state.surface.mesh;
    const Step given{stage->state, stage->gradients, clock.data(), scratch};
    const Tick tick{clock.data(), losses, max(stage->steps, 1)};
    fill(device, clock.span(), tick.at(done, 0));
    const auto add_terms = [&] {
      for (const auto& term : objective.terms) term->add_gradient(given);
    };
    const auto step = [&] {
      add_terms();
      unknown.step(clock.data());
      for_each(device, "tick", 1, tick);
    };
    std::optional<Graph> graph;
    std::optional<BestVertices> best;
    if (!stage->free_vertices.empty() && options.stop != nullptr) best.emplace(device, stage->free_vertices, losses);

    const int first = done;
    for (const int end = min(done + stage->steps, total); done < end && !stopped();) {
      if (snapshot_steps > 0 && done % snapshot_steps == 0 && !mesh.faces.empty())
        history.snapshots.push_back(download_mesh(device, mesh, objective.frame));
      if (best) best->before_step(done);
      graph ? graph->replay() : step();
      // The first step has grown the scratch.
      if (!graph && end - done > fewest_recorded_steps) graph.emplace(device, step);
      ++done;
      if (done < end && (done - first) % stage->steps_per_review == 0) {
        unknown.review();
        for (const auto& term : objective.terms) term->review(*stage, scratch);
      }
      if (device.is_cuda() && done % gpu_batch != 0) continue;
      device.synchronize();
      if (best) best->judge();
      if (options.on_progress) options.on_progress(schedule.name(), done, total);
    }
    if (best && history.interrupted) {
      add_terms();
      best->restore_if_below(download_value(device, clock.data()).loss);
    }
    unknown.review();
  }
  const std::vector<float> taken = download(device, losses.span().subspan(0, done));
  history.losses.insert(history.losses.end(), taken.begin(), taken.end());
  if (done > 0) history.descents.push_back({schedule.name(), done});
}

}  // namespace penumbra::internal
