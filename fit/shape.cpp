#include <numeric>

#include "fit/knob.h"
#include "fit/unknowns.h"
#include "fit/vertex_optimizer.h"
#include "geometry/remesh.h"
#include "geometry/sizing.h"

namespace penumbra {
namespace {

/// A stage of the schedule. Lengths are in the working frame.
struct Plan {
  int steps;
  /// The edge length to remesh to; 0 keeps the faces.
  float edge;
  /// Where above `edge`, flat parts may have edges this long.
  float longest_edge;
  Pace pace;
};

Plan remeshed(int steps, float edge, float longest_edge, float bending) {
  return {steps,
          edge,
          longest_edge,
          {.first_step = knob("lr", 0.3) * edge,
           .last_step = knob("lr_end", 0.02) * edge,
           .stiffness = knob("stiff", 12),
           .bending = bending,
           .relaxation = knob("relax", 0.05), .pressure = knob("pressure", 0)}};
}

std::vector<Plan> free_schedule(const FitContext& context) {
  const bool sees_surface = context.use.depth || context.use.normal || context.input.points;
  const float bending = knob("bend", sees_surface ? 1e-6 : 4e-5);
  std::vector<Plan> plans;
  if (context.options.start == StartShape::sphere) {
    for (const float edge : {0.16F, 0.1F, 0.07F, 0.05F}) plans.push_back(remeshed(50, edge, 0, bending));
  }
  const auto steps = [](const char* name, int value) { return static_cast<int>(knob(name, value)); };
  if (sees_surface) {
    const float grow = knob("grow", 2.5);
    for (int k = 0; k < steps("n0", 2); ++k) plans.push_back(remeshed(steps("s0", 50), knob("h0", 0.045), 0, bending));
    for (int k = 0; k < steps("n1", 2); ++k) plans.push_back(remeshed(steps("s1", 50), knob("h1", 0.025), 0, bending));
    plans.push_back(remeshed(steps("s2", 60), knob("h2", 0.014), knob("h2", 0.014) * grow, bending));
    plans.push_back(remeshed(steps("s3", 60), knob("h3", 0.008), knob("h3", 0.008) * grow, bending));
    return plans;
  }
  for (int k = 0; k < steps("n0", 1); ++k) plans.push_back(remeshed(steps("s0", 150), knob("h0", 0.04), 0, bending));
  plans.push_back(remeshed(steps("s1", 120), knob("h1", 0.02), 0, bending * knob("bend1", 0.4)));
  return plans;
}

/// With the faces fixed, it is the smoothing that goes from coarse to fine.
std::vector<Plan> given_schedule(const FitContext& context) {
  constexpr float equilateral = 0.433F;
  const double area = equilateral * expected_triangles(context.device, context.mesh.view(), 1);
  const auto edge =
      static_cast<float>(std::sqrt(area / (equilateral * static_cast<double>(context.mesh.faces.size()))));
  const auto plan = [&](int steps, float reach, float first_step) {
    const float stiffness = clamp(4 * square(reach / edge), knob("gmin", 3), 2000.0F);
    return Plan{steps,
                0,
                0,
                {.first_step = first_step * knob("glr", 2),
                 .last_step = first_step / 10,
                 .stiffness = stiffness,
                 .bending = knob("gbend", 3e-5),
                 .even_spacing = edge}};
  };
  return {plan(120, 0.3F, 0.03F), plan(120, 0.12F, 0.012F), plan(120, 0.05F, 0.005F)};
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
    if (!context.welded.empty()) rest_curvatures_ = VertexOptimizer(context.device, context.mesh, {}).curvatures(context.device);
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
    return Stage{.surface = optimizer_->surface(), .steps = plan.steps, .detail = plan.edge, .judges_views = close};
  }

  void step(const Clock* clock) const override { optimizer_->step(context_.device, clock); }

 private:
  void remesh_for(const Plan& plan) {
    if (plan.edge == 0) return;
    const Device& device = context_.device;
    const MeshView<float> mesh = context_.mesh.view();
    Buffer<float> lengths;
    if (plan.longest_edge > plan.edge && optimizer_) {
      lengths = curvature_sizing(device, mesh, optimizer_->surface().topology,
                                 {.tolerance = knob("size_tol", 0.03) * plan.edge,
                                  .least_length = plan.edge,
                                  .greatest_length = plan.longest_edge});
    }
    context_.mesh = remesh(device, mesh,
                           {.edge_length = plan.edge,
                            .edge_lengths = lengths,
                            .iterations = optimizer_ ? 2 : 3,
                            .most_triangles = context_.options.triangles})
                        .mesh;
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

}  // namespace penumbra
