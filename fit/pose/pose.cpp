#include "fit/pose/pose.h"

#include "fit/pose/batch.h"

namespace penumbra::internal {

PoseSteps pose_steps(const FitOptions& options) {
  constexpr PoseSteps usual{.coarse = 25, .fine = 25, .refinement = 100};
  constexpr int total = usual.coarse + usual.fine + usual.refinement;
  const int64_t steps = options.steps.value_or(total);
  const auto coarse = static_cast<int>(steps * usual.coarse / total);
  const auto fine = static_cast<int>(steps * usual.fine / total);
  return {coarse, fine, static_cast<int>(steps) - coarse - fine};
}

void move_start_mesh(FitContext& context, const Similarity& motion) {
  if (!context.input.start) throw Error("internal: a pose needs a mesh");
  for (Vec3d& position : context.input.start->positions) position = motion(position);
  for (Vec3f& normal : context.input.start->normals) normal = cast<float>(motion.rotation * cast<double>(normal));

  const std::vector<Vec4d> before =
      context.result.transform.value_or(std::vector<Vec4d>{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}});
  std::vector<Vec4d> rows = before;
  for (int row = 0; row < 3; ++row) {
    rows[row] = {0, 0, 0, motion.translation[row]};
    for (int k = 0; k < 3; ++k) rows[row] += before[k] * (motion.scale * motion.rotation[row][k]);
  }
  context.result.transform = rows;
}

Similarity depth_restoration(const FitContext& context) {
  if (!context.kept_depth || !context.input.start) return {};
  const auto& [eye, forward, depth] = *context.kept_depth;
  const double now = dot(forward, unit_frame(*context.input.start).centre - eye);
  return now > 0 ? Similarity{.translation = eye * (1 - depth / now), .scale = depth / now} : Similarity{};
}

void judge_pose(FitContext& context) {
  // In radii: well above the search's own error, which is about a pixel of 1/64, and below that of a wrong size.
  constexpr double largest_misfit = 0.03;
  // The search sees only a few views, of which one may be wrong; all of them together can overrule it.
  constexpr double convincing_iou = 0.92;
  FitResult& result = context.result;
  const FitOptions& options = context.options;
  if (options.solve.shape || options.solve.sdf || result.interrupted || context.pose_misfit <= largest_misfit) return;
  if (context.use.mask && result.mean_iou(false).value_or(0) >= convincing_iou) return;
  result.failure = "no pose fits: the best is still off by about " +
                   std::to_string(std::lround(100 * min(context.pose_misfit, 1.0))) +
                   "% of the mesh's radius or more; check that it is the right mesh" +
                   (options.pose_scale ? "" : " in the right units (--scale lets it grow or shrink)") +
                   (context.fitted.empty() ? "" : ", and check the cameras");
}

}  // namespace penumbra::internal
