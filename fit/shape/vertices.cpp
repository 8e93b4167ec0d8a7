#include "fit/shape/vertices.h"

#include <array>
#include <numeric>
#include <span>

#include "fit/shape/vertex_optimizer.h"
#include "fit/statistics.h"
#include "geometry/remesh/sizing.h"
#include "geometry/remesh/uncrossed.h"

namespace penumbra::internal {
namespace {

/// A phase of the schedule. Lengths are in the working frame.
struct Plan {
  int steps = 0;
  /// The edge length to remesh to; 0 keeps the faces.
  float edge = 0;
  /// Flat parts may have longer edges.
  bool adaptive = false;
  StepSettings settings;
  /// See Phase.
  float detail = 0;
  float photo_pixel = 0;
};

/// About two edges of smoothing.
constexpr float usual_stiffness = 12;
/// An adaptive phase's longest edges over its shortest.
constexpr float adaptive_range = 2.5F;
/// How far an adaptive phase lets the middle of an edge lie from the surface, over its shortest edge.
constexpr float adaptive_tolerance = 0.03F;

/// Walls and slits keep this width.
constexpr float gap_in_edges = 0.1F;

/// Steps at one edge length.
struct Level {
  int steps;
  float edge;
};

/// A sphere has far to go, which long edges allow it to in long steps.
constexpr std::array<Level, 4> sphere_levels{{{50, 0.16F}, {50, 0.1F}, {50, 0.07F}, {50, 0.05F}}};
/// Where the surface itself is seen. Each length comes twice, to remesh what has sunk into hollows.
constexpr std::array<Level, 4> surface_levels{{{50, 0.045F}, {50, 0.045F}, {50, 0.025F}, {50, 0.025F}}};
constexpr std::array<Level, 2> adaptive_surface_levels{{{60, 0.014F}, {60, 0.008F}}};
/// Where only outlines are seen.
constexpr Level coarse_outline_level{150, 0.04F};
constexpr Level fine_outline_level{120, 0.02F};
/// For a given mesh: how far the smoothing reaches in each phase, and the steps of each.
constexpr float coarse_reach = 0.3F, middle_reach = 0.12F, fine_reach = 0.05F;
constexpr int steps_per_reach = 120;

/// Between outlines only the prior shapes the surface. Where the surface itself is seen, it would only blur it.
constexpr float coarse_outline_bending = 2.5e-5F;
constexpr float fine_outline_bending = 0.3F * coarse_outline_bending;
constexpr float surface_bending = 5e-7F;
constexpr float given_bending = 1.5e-5F;
constexpr float given_tension = 0.3F;

/// A step longer than about a third of an edge folds faces.
Plan remeshed(const Level& level, float bending, bool adaptive = false) {
  return {level.steps,
          level.edge,
          adaptive,
          {.first_step = 0.3F * level.edge,
           .last_step = 0.01F * level.edge,
           .stiffness = usual_stiffness,
           .bending = bending,
           .relaxation = 0.05F,
           .gap = gap_in_edges * level.edge},
          level.edge};
}

/// Two stiff phases sink what the start shape left in plain patches. Then comes one for each level of the photos from
/// that of their matches down, and a last that adapts to the detail.
std::vector<Plan> photo_plans(const Photos& photos) {
  constexpr int steps_per_review = 8, stiff_steps = 64, steps = 48;
  constexpr float photo_stiffness = 4, high_stiffness = 40;
  // Over the square of a pixel's width, and edges in those widths.
  constexpr float bending = 0.3F;
  constexpr float coarse_edge = 2.6F, fine_edge = 3.2F, last_edge = 2;
  std::vector<Plan> plans;
  const auto add = [&](size_t level, float edge, bool adaptive = false) -> Plan& {
    const float pixel = photos.levels[level].pixel;
    Plan& plan = plans.emplace_back(
        remeshed({steps, min(edge * pixel, fine_outline_level.edge)}, bending * square(pixel), adaptive));
    plan.photo_pixel = pixel;
    plan.settings.stiffness = photo_stiffness;
    plan.settings.steps_per_review = steps_per_review;
    return plan;
  };
  const size_t matched = photos.stereo.level;
  for (const size_t level : {min(matched + 1, photos.levels.size() - 1), matched}) {
    Plan& stiff = add(level, coarse_edge);
    stiff.steps = stiff_steps;
    stiff.settings.stiffness = high_stiffness;
    stiff.settings.bending *= 3;
    stiff.settings.last_step = 0.3F * stiff.settings.first_step;
  }
  for (size_t level = matched; level > 0; --level) add(level, coarse_edge);
  add(0, fine_edge);
  add(0, last_edge, true).settings.first_step /= 2;
  return plans;
}

/// Between the points of a sparse scan nothing else holds the vertices, and they would oscillate.
float scan_bending(const Observations& seen) {
  if (!seen.capture.cloud || seen.capture.use.depth || seen.capture.use.normal || seen.photos) return surface_bending;
  constexpr double dense_spacing = 0.01;
  const double spacing =
      std::sqrt(seen.capture.cloud->area() / static_cast<double>(seen.capture.cloud->points.size())) / seen.frame.scale;
  return clamp(surface_bending * static_cast<float>(std::pow(spacing / dense_spacing, 3)), surface_bending,
               coarse_outline_bending);
}

std::vector<Plan> free_schedule(const Observations& seen, Origin origin, bool has_budget) {
  const bool sees_surface = seen.capture.use.depth || seen.capture.use.normal || seen.capture.cloud || seen.photos;
  const float bending = sees_surface ? scan_bending(seen) : coarse_outline_bending;
  std::vector<Plan> plans;
  if (origin == Origin::sphere) {
    for (const Level& level : sphere_levels) plans.push_back(remeshed(level, bending));
  }
  if (sees_surface) {
    const size_t coarse = origin != Origin::carved ? surface_levels.size() : seen.photos ? 0 : 1;
    for (const Level& level : std::span(surface_levels).last(coarse)) plans.push_back(remeshed(level, bending));
    if (seen.photos) {
      std::ranges::copy(photo_plans(*seen.photos), std::back_inserter(plans));
    } else {
      for (const Level& level : adaptive_surface_levels) plans.push_back(remeshed(level, bending, true));
    }
  } else {
    plans.push_back(remeshed(coarse_outline_level, bending));
    plans.push_back(remeshed(fine_outline_level, fine_outline_bending, has_budget));
  }
  return plans;
}

/// From 0 to about 1, how far a given mesh is from its masks and landmarks. Nothing if other evidence may want more.
std::optional<float> start_error(const Observations& seen, const DeviceMesh& mesh) {
  if (!seen.capture.use.mask || !seen.masks || !seen.masks->unclipped() || seen.capture.cloud || seen.photos) return {};
  Scratch scratch;
  std::vector<double> errors;
  for (const auto& misfit : seen.masks->misfits(mesh.view(), scratch)) errors.push_back(misfit.error());
  double error = quantile(errors, 0.75);
  const std::vector<Vec3f> positions =
      seen.capture.correspondences.empty() ? std::vector<Vec3f>() : download(seen.capture.device, mesh.positions);
  for (const Correspondence& correspondence : seen.capture.correspondences) {
    const Vec3d position = seen.frame.to_world(cast<double>(positions[seen.welded[correspondence.vertex]]));
    error = max(error, length(correspondence.residual(position)) / seen.frame.scale);
  }
  return static_cast<float>(error);
}

/// With the faces fixed, it is the smoothing that goes from coarse to fine.
std::vector<Plan> given_schedule(const Observations& seen, const DeviceMesh& mesh) {
  const auto faces = static_cast<double>(mesh.faces.size());
  const auto edge = static_cast<float>(std::sqrt(expected_triangles(seen.capture.device, mesh.view(), 1) / faces));
  if (!(edge > 0)) throw Error("the start mesh has no area");
  const std::optional<float> error = start_error(seen, mesh);
  // Long steps would shake a mesh that already fits. One of quite another shape must stretch, ever more freely.
  const float share = clamp(3 * error.value_or(1), 0.1F, 1.0F);
  const float slackening = clamp(10 * (error.value_or(0) - 0.2F), 0.0F, 2.0F);
  const auto plan = [&](float reach) {
    // Smoothing takes a number of passes that grows with the root of the stiffness.
    const float stiffness = clamp(4 * square(reach / edge), 1.0F, 2000.0F);
    const float stride = share * reach / 8;
    return Plan{.steps = steps_per_reach,
                .settings = {.first_step = stride,
                             .last_step = stride / 20,
                             .stiffness = stiffness,
                             .bending = given_bending,
                             .even_spacing = edge,
                             .tension = given_tension * std::pow(reach / coarse_reach, slackening),
                             .gap = gap_in_edges * edge,
                             // Faces that move by more than an edge or two between reviews would tangle.
                             .steps_per_review = static_cast<int>(clamp(1.5F * edge / stride, 1.0F, 10.0F))},
                .detail = max(reach, edge)};
  };
  std::vector<Plan> plans{plan(coarse_reach), plan(middle_reach), plan(fine_reach)};
  for (const Plan& free : seen.photos ? photo_plans(*seen.photos) : std::vector<Plan>()) {
    Plan& fixed = plans.emplace_back(plan(free.edge));
    fixed.steps = free.steps;
    fixed.settings.bending = free.settings.bending;
    fixed.settings.steps_per_review = free.settings.steps_per_review;
    fixed.photo_pixel = free.photo_pixel;
  }
  return plans;
}

int total_steps(const std::vector<Plan>& plans) {
  return std::accumulate(plans.begin(), plans.end(), 0, [](int sum, const Plan& plan) { return sum + plan.steps; });
}

/// Shares `steps` out in the plans' own proportions.
void rescale(std::vector<Plan>& plans, int steps) {
  const int64_t total = total_steps(plans);
  int64_t before = 0;
  for (Plan& plan : plans) {
    const int64_t after = before + plan.steps;
    plan.steps = static_cast<int>(after * steps / total - before * steps / total);
    before = after;
  }
}

class Vertices : public Schedule, public Unknown {
 public:
  Vertices(const Observations& seen, DeviceMesh start, Origin origin, const ShapeOptions& options)
      : device_(seen.capture.device),
        origin_(origin),
        most_triangles_(options.triangles),
        mesh_(std::move(start)),
        plans_(origin == Origin::given ? given_schedule(seen, mesh_)
                                       : free_schedule(seen, origin, most_triangles_.has_value())) {
    for (Plan& plan : plans_) plan.settings.allowed = seen.allowed;
    if (options.steps) rescale(plans_, *options.steps);
    if (total_steps(plans_) == 0) remesh_for(plans_.back());
    if (origin == Origin::given) rest_ = VertexOptimizer(device_, mesh_, {}).rest_shape(device_);
  }

  [[nodiscard]] std::string name() const override { return "shape"; }
  [[nodiscard]] int steps() const override { return total_steps(plans_); }

  std::optional<Phase> next_phase() override {
    if (next_ == plans_.size()) return {};
    const Plan& plan = plans_[next_++];
    remesh_for(plan);
    optimizer_ = std::make_unique<VertexOptimizer>(device_, mesh_, plan.settings, rest_ ? &*rest_ : nullptr);
    // A hull is close from the start. Any other shape is only once the coarse phases are done.
    const bool close = is_close(origin_) || next_ == plans_.size();
    return Phase{.steps = plan.steps,
                 .detail = plan.detail,
                 .judges_views = close,
                 .polishes = plan.edge > 0 && next_ == plans_.size(),
                 .steps_per_review = plan.settings.steps_per_review,
                 .photo_pixel = plan.photo_pixel};
  }

  void join(Phase& phase) override {
    phase.state.surface = optimizer_->surface();
    phase.gradients.vertices = optimizer_->gradient();
    phase.free_vertices = mesh_.positions;
  }

  void step(const Clock* clock) const override { optimizer_->step(device_, clock); }

  void review() override { optimizer_->review(); }

  DeviceMesh finish() { return std::move(mesh_); }

 private:
  void remesh_for(const Plan& plan) {
    if (plan.edge == 0) return;
    const MeshView<float> mesh = mesh_.view();
    Buffer<float> lengths;
    if (plan.adaptive && optimizer_) {
      lengths = curvature_sizing(device_, mesh, optimizer_->surface().topology,
                                 {.tolerance = adaptive_tolerance * plan.edge,
                                  .least_length = plan.edge,
                                  .greatest_length = adaptive_range * plan.edge});
    }
    mesh_ = remesh_uncrossed(device_, mesh,
                             {.edge_length = plan.edge,
                              .edge_lengths = lengths,
                              .iterations = optimizer_ ? 2 : 3,
                              .most_triangles = most_triangles_});
  }

  Device device_;
  Origin origin_;
  std::optional<int64_t> most_triangles_;
  DeviceMesh mesh_;
  std::vector<Plan> plans_;
  size_t next_ = 0;
  /// Of a given mesh, so that the priors do not smooth its own detail away.
  std::optional<RestShape> rest_;
  std::unique_ptr<VertexOptimizer> optimizer_;
};

}  // namespace

void solve_vertices(Start& start, const Objective& objective, const ShapeOptions& options, const Monitor& monitor,
                    FitLog& log) {
  Vertices vertices(start.seen, std::move(start.mesh), start.origin, options);
  descend(start.seen.capture.device, objective, vertices, {&vertices}, monitor, log);
  start.mesh = vertices.finish();
}

}  // namespace penumbra::internal
