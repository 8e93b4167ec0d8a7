// The last of a pose, from nothing but the terms' gradients by the vertices.
//
// Each vertex asks to move a set distance against its gradient, as insistently as that gradient is large, and the step
// is the motion that best grants all these wishes. That is iteratively reweighted least squares for losses that grow
// linearly, as ours do; it is as quick along motions that the views barely show as along those that they show well.
#include "compute/kernel/for_each.cuh"
#include "fit/pose/batch.h"
#include "fit/pose/pose.h"

namespace penumbra::internal {
namespace {

/// The most distance asked for, in radii, falls evenly in its logarithm from half a pixel of the search to rounding.
constexpr double first_distance = 0.008;
constexpr double last_distance = 2e-5;
/// The search usually ends far closer than that, so this share of it is asked for until the steps show a need for more.
constexpr double least_share = 1.0 / 16;
/// How hard a mesh of radius 1 pulls back toward its given orientation, as a loss for each radian. It is less than the
/// rounding of a mask's outline to pixels pulls, so it settles only a turn that the data leave open.
constexpr double turn_reluctance = 0.005;

/// What one step leaves for the next.
struct Memory {
  /// Its curvature is a running mean, for meshes with too few vertices to ask for every motion at once.
  PoseSystem<double> system;
  Twist<double> step{};
  double share = 0;
};

struct GatherWishes {
  static constexpr int vertices_per_thread = 8;

  const Similarity* pose;
  Span<const Vec3f> rest;
  Span<Vec3f> gradient;
  FixedAdder sums;

  PENUMBRA_HD void operator()(int64_t index) const {
    const Mat3d back = transposed(pose->rotation);
    const Mat3f to_rest{{cast<float>(back[0]), cast<float>(back[1]), cast<float>(back[2])}};
    PoseSystem<float> system;
    for (int64_t k = index * vertices_per_thread; k < min((index + 1) * vertices_per_thread, rest.size()); ++k) {
      const Vec3f pull = gradient[k];
      if (pull == Vec3f{}) continue;
      gradient[k] = {};
      system.add(rest[k], normalized(to_rest * pull), length(pull), 1);
    }
    if (system.curvature[0] + system.curvature[2] + system.curvature[5] != 0) system.add_to(sums, 0);
  }
};

struct GrantWishes {
  Similarity* pose;
  Memory* memory;
  FixedAdder sums;
  const Clock* clock;
  /// From the mesh as it was given to the start of the refinement.
  Mat3d first_turn;
  /// How insistently the mesh wishes to turn back.
  double reluctance;
  bool free_scale;

  PENUMBRA_HD void operator()(int64_t /*index*/) const {
    constexpr double curvature_kept = 0.7;
    auto system = PoseSystem<double>::take(sums, 0);
    const double kept = clock->step == 0 ? 0 : curvature_kept;
    for (int k = 0; k < PoseSystem<double>::curvature_count; ++k)
      system.curvature[k] += kept * (memory->system.curvature[k] - system.curvature[k]);
    memory->system = system;

    const double most = first_distance * std::pow(last_distance / first_distance, double{clock->progress});
    add_wish_to_turn_back(system, most * least_share);
    memory->share = next_share(system.gradient);
    Twist<double> step = system.solve(free_scale);
    for (double& value : step.values) value *= most * memory->share;
    memory->step = step;
    *pose = pose->after(motion_of(step));
  }

  /// The wish fades within `near` radians of the given orientation, so as not to pass it. It also fades for a turn too
  /// wide to be the search's error, which it would only bias.
  PENUMBRA_HD void add_wish_to_turn_back(PoseSystem<double>& system, double near) const {
    constexpr double wide_turn = 0.05;
    const Mat3d turn = first_turn * pose->rotation;
    const double squared_angle = 3 - turn[0].x - turn[1].y - turn[2].z;
    const double weight = reluctance / (1 + squared_angle / (wide_turn * wide_turn));
    const Vec3d axis = Vec3d{turn[2].y - turn[1].z, turn[0].z - turn[2].x, turn[1].x - turn[0].y} / 2;
    const auto pull = Twist<double>::of({}, axis / max(length(axis), near), 0);
    for (int k = 0; k < Twist<double>::size; ++k) {
      system.gradient.values[k] += weight * pull.values[k];
      system.curvature[PoseSystem<double>::entry(k, k)] += weight;
    }
  }

  /// Grows while the last step's direction still leads down, and shrinks once it has overshot.
  [[nodiscard]] PENUMBRA_HD double next_share(const Twist<double>& gradient) const {
    constexpr double faster = 1.5;
    constexpr double slower = 0.7;
    double climb = 0;
    for (int k = 0; k < Twist<double>::size; ++k) climb += gradient.values[k] * memory->step.values[k];
    return clamp(memory->share * (climb < 0 ? faster : slower), double{least_share}, 1.0);
  }
};

Mat3d turn_of(const std::array<Vec4d, 4>& rows) {
  return {{normalized(rows[0].xyz()), normalized(rows[1].xyz()), normalized(rows[2].xyz())}};
}

/// From a mesh's own unit frame to the working frame.
Similarity placing(const Frame& own, const Frame& working) {
  return {.translation = working.to_local(own.centre), .scale = own.scale / working.scale};
}

class Refinement : public Schedule, public Unknown {
 public:
  Refinement(const Observations& seen, DeviceMesh mesh, const PlacedMesh& given, const FitOptions& options)
      : device_(seen.device),
        frame_(seen.frame),
        steps_(pose_steps(options).refinement),
        free_scale_(options.solve.pose == Unknowns::Pose::scaled),
        first_turn_(turn_of(given.transform)),
        mesh_(std::move(mesh)),
        start_(placing(unit_frame(given.mesh), seen.frame)),
        topology_(build_topology(device_, mesh_.faces, mesh_.positions.size())),
        pose_(upload(device_, std::vector{start_.inverted()})),
        rest_(device_, mesh_.positions.size()),
        gradient_(zeros<Vec3f>(device_, rest_.size())),
        memory_(upload(device_, std::vector<Memory>(1))),
        sums_(device_, PoseSystem<float>::cell_count, 1.0F) {
    for_each(device_, "move points", rest_.size(), MovePoints{pose_.data(), mesh_.positions, rest_});
    upload(device_, std::vector{start_}, pose_.span());
  }

  [[nodiscard]] std::string name() const override { return "pose"; }
  [[nodiscard]] int steps() const override { return steps_; }

  std::optional<Stage> next_stage() override {
    if (std::exchange(begun_, true)) return {};
    // Seven numbers need no more than this of the depth and normal maps.
    constexpr float detail = 0.02F;
    return Stage{.steps = steps(), .detail = detail * static_cast<float>(start_.scale), .judges_views = true};
  }

  void join(Stage& stage) override {
    stage.state.surface = {mesh_.view(), topology_.view()};
    stage.gradients.vertices = gradient_;
  }

  void step(const Clock* clock) const override {
    for_each(device_, "gather wishes", divide_up<int64_t>(rest_.size(), GatherWishes::vertices_per_thread),
             GatherWishes{pose_.data(), rest_, gradient_, sums_.adder()});
    for_each(device_, "grant wishes", 1,
             GrantWishes{pose_.data(), memory_.data(), sums_.adder(), clock, first_turn_,
                         turn_reluctance * square(start_.scale), free_scale_});
    for_each(device_, "move points", rest_.size(), MovePoints{pose_.data(), rest_, mesh_.positions});
  }

  std::pair<DeviceMesh, PlacedMesh> finish(PlacedMesh given) {
    if (!begun_) return {std::move(mesh_), std::move(given)};
    const Similarity world = to_world(frame_);
    Similarity motion = world.after(download_value(device_, pose_.data())).after(world.after(start_).inverted());
    if (!free_scale_) motion.scale = 1;
    given = moved_by(std::move(given), motion);
    if (given.kept_depth) {
      const Similarity restoration = depth_restoration(given.mesh, *given.kept_depth);
      given = moved_by(std::move(given), restoration);
      upload(device_, std::vector{world.inverted().after(restoration).after(world)}, pose_.span());
      for_each(device_, "move points", rest_.size(), MovePoints{pose_.data(), mesh_.positions, mesh_.positions});
    }
    return {std::move(mesh_), std::move(given)};
  }

 private:
  Device device_;
  Frame frame_;
  int steps_;
  bool free_scale_;
  Mat3d first_turn_;
  DeviceMesh mesh_;
  /// Poses take the mesh's own unit frame, in which `rest_` is, to the working frame.
  Similarity start_;
  Topology topology_;
  Buffer<Similarity> pose_;
  Buffer<Vec3f> rest_, gradient_;
  Buffer<Memory> memory_;
  FixedSums sums_;
  bool begun_ = false;
};

}  // namespace

std::pair<DeviceMesh, PlacedMesh> refine_pose(const Observations& seen, const Objective& objective, DeviceMesh mesh,
                                              PlacedMesh given, const FitOptions& options, History& history) {
  Refinement refinement(seen, std::move(mesh), given, options);
  descend(seen.device, objective, refinement, refinement, options, history);
  return refinement.finish(std::move(given));
}

}  // namespace penumbra::internal
