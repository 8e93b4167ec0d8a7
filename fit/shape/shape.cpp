#include <numeric>

#include "fit/shape/vertex_optimizer.h"
#include "fit/statistics.h"
#include "fit/unknowns.h"
#include "geometry/remesh/remesh.h"
#include "geometry/remesh/sizing.h"

namespace penumbra::internal {
namespace {

/// A stage of the schedule. Lengths are in the working frame.
struct Plan {
  int steps = 0;
  /// The edge length to remesh to; 0 keeps the faces.
  float edge = 0;
  /// Flat parts may have longer edges.
  bool adaptive = false;
  Pace pace;
};

/// About two edges of smoothing.
constexpr float usual_stiffness = 12;
/// An adaptive stage's longest edges over its shortest.
constexpr float adaptive_range = 2.5F;
/// How far an adaptive stage lets the middle of an edge lie from the surface, over its shortest edge.
constexpr float adaptive_tolerance = 0.03F;

/// A step longer than about a third of an edge folds faces.
Plan remeshed(int steps, float edge, float bending, bool adaptive = false) {
  return {steps,
          edge,
          adaptive,
          {.first_step = 0.3F * edge,
           .last_step = 0.01F * edge,
           .stiffness = usual_stiffness,
           .bending = bending,
           .relaxation = 0.05F}};
}

std::vector<Plan> free_schedule(const FitContext& context) {
  // Between outlines only the prior shapes the surface. Where the surface itself is seen, it would only blur it.
  const bool sees_surface = context.use.depth || context.use.normal || context.input.points;
  const float bending = sees_surface ? 5e-7F : 2.5e-5F;
  std::vector<Plan> plans;
  if (context.options.start == StartShape::sphere) {
    for (const float edge : {0.16F, 0.1F, 0.07F, 0.05F}) plans.push_back(remeshed(50, edge, bending));
  }
  if (sees_surface) {
    for (const float edge : {0.045F, 0.045F, 0.025F, 0.025F}) plans.push_back(remeshed(50, edge, bending));
    for (const float edge : {0.014F, 0.008F}) plans.push_back(remeshed(60, edge, bending, true));
  } else {
    plans.push_back(remeshed(150, 0.04F, bending));
    plans.push_back(remeshed(120, 0.02F, 0.3F * bending, context.options.triangles.has_value()));
  }
  return plans;
}

/// From 0.1 to 1: how much of a full stride a given mesh needs. Long steps would shake one that already fits.
float stride_share(FitContext& context) {
  if (!context.use.mask || !context.masks || !context.masks->unclipped() || context.input.points) return 1;
  const DeviceMesh& mesh = context.mesh;
  std::vector<double> errors;
  for (const auto& misfit :
       context.masks->misfits(mesh.view(), build_topology(context.device, mesh.faces, mesh.positions.size()).edges)) {
    errors.push_back(misfit.error());
  }
  return static_cast<float>(clamp(3 * quantile(errors, 0.75), 0.1, 1.0));
}

/// With the faces fixed, it is the smoothing that goes from coarse to fine.
std::vector<Plan> given_schedule(FitContext& context) {
  const auto faces = static_cast<double>(context.mesh.faces.size());
  const auto edge = static_cast<float>(std::sqrt(expected_triangles(context.device, context.mesh.view(), 1) / faces));
  if (!(edge > 0)) throw Error("the start mesh has no area");
  const float share = stride_share(context);
  const auto plan = [&](float reach) {
    // Smoothing takes a number of passes that grows with the root of the stiffness.
    const float stiffness = clamp(4 * square(reach / edge), 3.0F, 2000.0F);
    const float stride = share * reach / 5;
    return Plan{.steps = 120,
                .pace = {.first_step = stride,
                         .last_step = stride / 20,
                         .stiffness = stiffness,
                         .bending = 1.5e-5F,
                         .even_spacing = edge}};
  };
  return {plan(0.3F), plan(0.12F), plan(0.05F)};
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

class Shape : public Unknown {
 public:
  explicit Shape(FitContext& context)
      : context_(context), plans_(context.welded.empty() ? free_schedule(context) : given_schedule(context)) {
    if (context.options.steps) rescale(plans_, *context.options.steps);
    if (steps() == 0) remesh_for(plans_.back());
    if (!context.welded.empty())
      rest_curvatures_ = VertexOptimizer(context.device, context.mesh, {}).curvatures(context.device);
  }

  [[nodiscard]] std::string name() const override { return "shape"; }
  [[nodiscard]] int steps() const override { return total_steps(plans_); }

  std::optional<Stage> next_stage() override {
    if (next_ == plans_.size()) return {};
    const Plan& plan = plans_[next_++];
    remesh_for(plan);
    optimizer_ = std::make_unique<VertexOptimizer>(context_.device, context_.mesh, plan.pace, rest_curvatures_);
    // A hull is close from the start. Any other shape is only once the coarse stages are done.
    const bool close =
        (context_.welded.empty() && context_.options.start == StartShape::hull) || next_ == plans_.size();
    return Stage{.surface = optimizer_->surface(),
                 .steps = plan.steps,
                 .detail = plan.edge,
                 .judges_views = close,
                 .polishes = plan.edge > 0 && next_ == plans_.size()};
  }

  void step(const Clock* clock) const override { optimizer_->step(context_.device, clock); }

 private:
  void remesh_for(const Plan& plan) {
    if (plan.edge == 0) return;
    const Device& device = context_.device;
    const MeshView<float> mesh = context_.mesh.view();
    Buffer<float> lengths;
    if (plan.adaptive && optimizer_) {
      lengths = curvature_sizing(device, mesh, optimizer_->surface().topology,
                                 {.tolerance = adaptive_tolerance * plan.edge,
                                  .least_length = plan.edge,
                                  .greatest_length = adaptive_range * plan.edge});
    }
    context_.mesh = remesh_own(device, mesh,
                               {.edge_length = plan.edge,
                                .edge_lengths = lengths,
                                .iterations = optimizer_ ? 2 : 3,
                                .most_triangles = context_.options.triangles});
  }

  FitContext& context_;
  std::vector<Plan> plans_;
  size_t next_ = 0;
  /// Of a given mesh, so that bending does not smooth its own detail away.
  Buffer<float> rest_curvatures_;
  std::unique_ptr<VertexOptimizer> optimizer_;
};

}  // namespace

std::unique_ptr<Unknown> shape_unknown(FitContext& context) { return std::make_unique<Shape>(context); }

}  // namespace penumbra::internal
