#include "fit/fit.h"

#include <chrono>

#include "fit/color/color.h"
#include "fit/observations/evidence.h"
#include "fit/pose/pose.h"
#include "fit/report/score.h"
#include "fit/start/start.h"
#include "fit/terms/terms.h"
#include "fit/unknowns.h"

namespace penumbra::internal {
namespace {

void check_options(const FitInput& input, const FitOptions& options) {
  const Unknowns& solve = options.solve;
  if (solve.shape && solve.sdf)
    throw ArgumentError("--solve: shape and sdf are two ways to solve for the shape; choose one");
  if (solve.pose && !input.start) throw ArgumentError("--solve pose needs the mesh to place: give --init FILE");
  if (!solve.shape && !solve.sdf && !input.start)
    throw ArgumentError("--solve color needs a mesh to colour: give --init FILE, or use --solve shape,color");
  if (options.pose_scale && !solve.pose) throw ArgumentError("--scale is for --solve pose");
  if (options.triangles && input.start && !solve.sdf)
    throw ArgumentError("--triangles cannot be met with --init FILE, which keeps the faces");
}

void solve_geometry(FitContext& context) {
  const Unknowns& solve = context.options.solve;
  if (!solve.pose && !solve.shape && !solve.sdf) return;
  const Terms terms = geometry_terms(context);
  if (solve.pose) descend(context, *pose_unknown(context), terms);
  if (solve.sdf) descend(context, *sdf_unknown(context), terms);
  if (solve.shape) descend(context, *shape_unknown(context), terms, OnInterrupt::best_vertices);
}

void name_outliers(FitContext& context) {
  for (size_t k = 0; context.masks && k < context.fitted.size(); ++k) {
    if (!context.masks->outliers()[k]) continue;
    context.result.views[context.fitted[k]].outlier = true;
    context.result.warnings.push_back(
        {view_name(context.input.scene, context.fitted[k]) +
         " disagrees with the other views and was weighted down: check its mask and its camera"});
  }
}

void judge_result(FitContext& context) {
  // Thin objects in small images end near 0.75 when all is well.
  constexpr double least_iou = 0.6;
  FitResult& result = context.result;
  const std::optional<double> iou = result.mean_iou(false);
  // A round object can reach this much with wrong cameras.
  constexpr double least_trusted_iou = 0.9;
  if (result.interrupted || !context.use.mask || !iou || *iou >= least_trusted_iou) return;
  result.failure = diagnose(context).value_or(result.failure);
  if (!result.failure.empty() || *iou >= least_iou) return;
  result.failure = "the fit matches its masks with an IoU of only " + std::to_string(*iou).substr(0, 4) +
                   ": check that the cameras and masks belong together";
}

std::optional<double> mean_score(const std::vector<ViewScore>& views, std::optional<double> ViewScore::* score,
                                 bool held_out) {
  double sum = 0;
  int count = 0;
  for (const ViewScore& view : views) {
    const std::optional<double>& value = view.*score;
    if (view.held_out != held_out || !value) continue;
    sum += *value;
    ++count;
  }
  return count > 0 ? std::optional(sum / count) : std::nullopt;
}

}  // namespace

std::optional<double> FitResult::mean_iou(bool held_out) const { return mean_score(views, &ViewScore::iou, held_out); }

std::optional<double> FitResult::mean_psnr(bool held_out) const {
  return mean_score(views, &ViewScore::psnr, held_out);
}

FitResult fit(const Device& device, FitInput input, const FitOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  check_options(input, options);
  FitContext context{.device = device, .input = std::move(input), .options = options};
  FitResult& result = context.result;
  prepare_evidence(context);
  if (options.solve.pose) search_pose(context);
  make_start(context);
  solve_geometry(context);
  result.mesh = finished_mesh(context);
  if (options.solve.color && !result.interrupted) solve_color(context);
  result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  score_views(context);
  score_scan(context);
  if (options.solve.color && !result.interrupted) score_photos(context);
  name_outliers(context);
  judge_pose(context);
  judge_result(context);
  return std::move(result);
}

}  // namespace penumbra::internal
