#include <numbers>

#include "compute/kernel/for_each.cuh"
#include "fit/pose/batch.h"
#include "fit/pose/pose.h"
#include "fit/pose/proxy.h"
#include "geometry/mesh/surface_samples.h"

namespace penumbra::internal {
namespace {

/// The width of a pixel, in radii, while all starts run and while the best few do.
constexpr float coarse_detail = 1.0F / 20;
constexpr float fine_detail = 1.0F / 64;
/// A proxy's faces are about this many pixels wide.
constexpr double proxy_pixels = 2.5;
constexpr size_t finalists = 8;
/// The scale stays within this factor of what the object's size suggests, so that the mesh cannot shrink away.
constexpr double scale_range = 3;

/// One start's way so far.
struct Runner {
  Similarity best;
  double best_loss = std::numeric_limits<double>::max();
  Twist<double> velocity{};
  /// By how much the last step without momentum was expected to lower the loss.
  double promise = 0;
};

/// A Gauss-Newton step with Fletcher and Reeves's momentum, which makes up for a curvature that is only a bound.
struct Advance {
  Span<Similarity> poses;
  Span<Runner> runners;
  FixedAdder systems;
  bool free_scale;

  PENUMBRA_HD void operator()(int64_t index) const {
    constexpr double most_momentum = 0.85;
    const auto system = PoseSystem<double>::take(systems, index);
    Runner runner = runners[index];
    const Similarity pose = poses[index];
    if (system.loss < runner.best_loss) {
      runner.best = pose;
      runner.best_loss = system.loss;
    }
    const Twist<double> step = system.solve(free_scale);
    double promise = 0;
    double climb = 0;
    for (int k = 0; k < Twist<double>::size; ++k) {
      promise -= system.gradient.values[k] * step.values[k];
      climb += system.gradient.values[k] * runner.velocity.values[k];
    }
    const double momentum = climb < 0 && runner.promise > 0 ? min(promise / runner.promise, most_momentum) : 0;
    for (int k = 0; k < Twist<double>::size; ++k)
      runner.velocity.values[k] = momentum * runner.velocity.values[k] + step.values[k];
    runner.promise = promise;
    runners[index] = runner;
    Similarity next = pose.after(motion_of(runner.velocity));
    next.scale = clamp(next.scale, 1 / scale_range, scale_range);
    poses[index] = next;
  }
};

/// Finds the pose of least loss.
struct FindLeader {
  FixedAdder systems;
  Span<const Similarity> poses;
  Similarity* leader;
  Clock* clock;

  PENUMBRA_HD void operator()(int64_t /*index*/) const {
    int64_t first = 0;
    int64_t least = INT64_MAX;
#pragma unroll 8
    for (int64_t k = 0; k < poses.size(); ++k) {
      const int64_t loss = systems.cells[k * PoseSystem<float>::cell_count];
      first = loss < least ? k : first;
      least = min(least, loss);
    }
    *leader = poses[first];
    // As a distance it compares with the refinement's loss, an area between outlines.
    clock->loss += std::sqrt(2 * static_cast<float>(least) / systems.units());
  }
};

/// The last term: it gives the loop the least of the losses that the others have summed.
class LeaderTerm : public Term {
 public:
  LeaderTerm(Device device, const PoseBatch& batch) : device_(std::move(device)), batch_(batch) {}

  void add_gradient(const Step& step) const override {
    for_each(device_, "find leader", 1,
             FindLeader{batch_.systems.adder(), batch_.poses, batch_.leader.data(), step.clock});
  }

 private:
  Device device_;
  const PoseBatch& batch_;
};

/// The given orientation, a ring of turns from it, and Alexa's super-Fibonacci spiral (2022) over all orientations.
std::vector<Mat3d> start_rotations() {
  constexpr double ring_angle = 0.6;
  constexpr int spiral_count = 83;
  constexpr double spiral_ratio = 1.533751168755204;
  constexpr double whole_turn = 2 * std::numbers::pi;
  std::vector<Mat3d> rotations{Mat3d::identity()};
  for (const double s : {1.0, -1.0}) {
    for (const double t : {std::numbers::phi, -std::numbers::phi}) {
      for (const Vec3d& axis : {Vec3d{0, s, t}, Vec3d{t, 0, s}, Vec3d{s, t, 0}})
        rotations.push_back(rotation_of({axis.x, axis.y, axis.z, length(axis) / std::tan(ring_angle / 2)}));
    }
  }
  for (int k = 0; k < spiral_count; ++k) {
    const double place = k + 0.5;
    const double inner = std::sqrt(place / spiral_count);
    const double outer = std::sqrt(1 - place / spiral_count);
    const double alpha = whole_turn * place / std::numbers::sqrt2;
    const double beta = whole_turn * place / spiral_ratio;
    rotations.push_back(rotation_of(
        {inner * std::sin(alpha), inner * std::cos(alpha), outer * std::sin(beta), outer * std::cos(beta)}));
  }
  return rotations;
}

/// 0 for the same rotation, and 1 for those half a turn apart.
double turn_between(const Mat3d& a, const Mat3d& b) {
  return std::sqrt(max(3 - dot(a[0], b[0]) - dot(a[1], b[1]) - dot(a[2], b[2]), 0.0) / 4);
}

bool alike(const Similarity& a, const Similarity& b) {
  constexpr double least_difference = 0.07;
  return turn_between(a.rotation, b.rotation) + length(a.translation - b.translation) + std::fabs(a.scale - b.scale) <
         least_difference;
}

class PoseSearch : public Schedule, public Unknown {
 public:
  PoseSearch(Device device, const Mesh& mesh, const Frame& own, const PoseTarget& target, const FitOptions& options)
      : device_(std::move(device)),
        steps_(pose_steps(options)),
        free_scale_(options.solve.pose == Unknowns::Pose::scaled),
        shows_leader_(options.snapshots > 0),
        own_(own),
        target_(target),
        proxies_(mesh, own) {}

  [[nodiscard]] const PoseBatch& batch() const { return batch_; }
  [[nodiscard]] std::string name() const override { return "rough pose"; }
  [[nodiscard]] int steps() const override { return steps_.coarse + steps_.fine; }

  std::optional<Stage> next_stage() override {
    if (detail_ == fine_detail) return {};
    const bool first = detail_ == 0;
    begin(first ? starts() : best_distinct(), first ? coarse_detail : fine_detail);
    return Stage{.steps = first ? steps_.coarse : steps_.fine, .detail = detail_};
  }

  void join(Stage& stage) override { stage.state.surface = {{shown_, batch_.mesh.faces}, batch_.topology.view()}; }

  void step(const Clock* /*clock*/) const override {
    for_each(device_, "advance poses", runners_.size(),
             Advance{batch_.poses, runners_, batch_.systems.adder(), free_scale_});
    show_leader();
  }

  /// Moves the mesh to the best pose, if the search has begun.
  [[nodiscard]] PlacedMesh finish(PlacedMesh given) const {
    if (runners_.empty()) return given;
    const Runner winner = ranked().front();
    given.misfit = std::sqrt(2 * min(winner.best_loss, 1.0));
    Similarity motion = to_world(target_.frame).after(winner.best).after(to_world(own_).inverted());
    if (!free_scale_) motion.scale = 1;
    return moved_by(std::move(given), motion);
  }

 private:
  /// The given pose itself is a start if it is anywhere near.
  [[nodiscard]] std::vector<Similarity> starts() const {
    constexpr double near = 1.5;
    std::vector<Similarity> poses;
    const Similarity given{.translation = target_.frame.to_local(own_.centre),
                           .scale = own_.scale / target_.frame.scale};
    if (length(given.translation) < near && given.scale < near && given.scale > 1 / near) poses.push_back(given);
    for (const Mat3d& rotation : start_rotations()) poses.push_back({.rotation = rotation});
    return poses;
  }

  /// Best first. Of poses that fit about equally, as those of a symmetric object do, the least turned wins.
  [[nodiscard]] std::vector<Runner> ranked() const {
    constexpr double half_turn_in_pixels = 0.2;
    std::vector<Runner> runners = download(device_, runners_);
    std::ranges::stable_sort(runners, {}, [&](const Runner& runner) {
      return std::sqrt(2 * runner.best_loss) +
             half_turn_in_pixels * detail_ * turn_between(runner.best.rotation, Mat3d::identity());
    });
    return runners;
  }

  [[nodiscard]] std::vector<Similarity> best_distinct() const {
    std::vector<Similarity> poses;
    for (const Runner& runner : ranked()) {
      const auto repeats = [&](const Similarity& taken) { return alike(taken, runner.best); };
      if (poses.size() < finalists && std::ranges::none_of(poses, repeats)) poses.push_back(runner.best);
    }
    return poses;
  }

  void begin(const std::vector<Similarity>& poses, float detail) {
    // Outlines lie farther out than the average point of the surface.
    constexpr int spread_count = 12;
    constexpr double spread_reach = 1.25;
    // Far more than the sums' usual terms, for poses that come close to a camera.
    constexpr float large_term = 256;
    detail_ = detail;
    const Mesh proxy = proxies_.at(proxy_pixels * detail);
    batch_.mesh = upload_mesh(device_, proxy);
    batch_.topology = build_topology(device_, batch_.mesh.faces, batch_.mesh.positions.size());
    batch_.spread = upload(
        device_, local_positions({.positions = surface_samples(proxy, spread_count)}, {.scale = 1 / spread_reach}));
    batch_.poses = upload(device_, poses);
    batch_.systems = FixedSums(device_, std::ssize(poses) * PoseSystem<float>::cell_count, large_term);
    std::vector<Runner> runners(poses.size());
    std::ranges::transform(poses, runners.begin(), [](const Similarity& pose) { return Runner{pose}; });
    runners_ = upload(device_, runners);
    shown_ = Buffer<Vec3f>(device_, batch_.mesh.positions.size());
    batch_.leader = clone(device_, batch_.poses.span().subspan(0, 1));
    show_leader();
  }

  void show_leader() const {
    if (shows_leader_)
      for_each(device_, "move points", shown_.size(), MovePoints{batch_.leader.data(), batch_.mesh.positions, shown_});
  }

  Device device_;
  PoseSteps steps_;
  bool free_scale_, shows_leader_;
  Frame own_;
  const PoseTarget& target_;
  Proxies proxies_;
  PoseBatch batch_;
  /// That of the stage under way; 0 before the first.
  float detail_ = 0;
  Buffer<Runner> runners_;
  /// The proxy in the leading pose, which only snapshots need.
  Buffer<Vec3f> shown_;
};

}  // namespace

PlacedMesh search_pose(const Capture& capture, PlacedMesh given, const FitOptions& options, History& history,
                       Warnings& warnings) {
  const Device& device = capture.device;
  const bool free_scale = options.solve.pose == Unknowns::Pose::scaled;
  // Even with no steps, the result is exactly what its transform gives, down to the signs of zeros.
  given = moved_by(std::move(given), {});
  const Frame own = unit_frame(given.mesh);
  const std::optional<PoseTarget> target = pose_target(capture, given.mesh, own, free_scale);
  if (!target) return given;
  if (free_scale && target->points.empty() && target->views.size() == 1 && !target->views[0].camera->orthographic) {
    warnings.push_back({"one mask cannot tell size from distance: the mesh is scaled at its given distance"});
    const Camera& camera = *target->views[0].camera;
    given.kept_depth = PlacedMesh::KeptDepth{camera.eye(), camera.rotation[2],
                                             dot(camera.rotation[2], target->frame.centre - camera.eye())};
  }
  PoseSearch search(device, given.mesh, own, *target, options);
  Objective objective;
  objective.frame = target->frame;
  if (!target->views.empty()) objective.terms.push_back(outline_term(device, *target, search.batch()));
  if (!target->points.empty()) objective.terms.push_back(cloud_term(device, *target, search.batch()));
  if (!target->ties.empty()) objective.terms.push_back(tie_term(device, *target, search.batch()));
  objective.terms.push_back(std::make_unique<LeaderTerm>(device, search.batch()));
  descend(device, objective, search, search, options, history);
  return search.finish(std::move(given));
}

}  // namespace penumbra::internal
