#include "penumbra/fit.h"

#include <chrono>
#include <tuple>

#include "fit/arguments.h"
#include "fit/color/color.h"
#include "fit/pose/clutter.h"
#include "fit/pose/pose.h"
#include "fit/report/agreement.h"
#include "fit/report/score.h"
#include "fit/report/verdict.h"
#include "fit/sdf/sdf.h"
#include "fit/shape/shape.h"
#include "fit/start/start.h"
#include "fit/terms/terms.h"
#include "geometry/query/crossings.h"

namespace penumbra {

using namespace internal;

namespace {

using Shape = Unknowns::Shape;
using Pose = Unknowns::Pose;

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
  const auto began = std::chrono::steady_clock::now();
  check_fit_arguments(input, options);
  const Unknowns& solve = options.solve;
  const bool keeps_faces = input.start && solve.shape != Shape::distance_grid;
  Warnings warnings;
  History history;

  // Observe.
  std::optional<PlacedMesh> given;
  if (input.start) given = PlacedMesh{.mesh = std::move(*input.start)};
  Capture capture = observe(device, std::move(input), given.has_value(), options, warnings);
  if (given && solve.pose != Pose::fixed) {
    const auto radius = solve.pose == Pose::rigid ? std::optional(unit_frame(given->mesh).scale) : std::nullopt;
    capture = without_clutter(std::move(capture), radius, warnings);
  }
  if (solve.shape != Shape::fixed) warn_of_open_depth(capture, warnings);

  // Start. The working frame holds both the object and the start mesh, so a pose is first found roughly.
  if (given && solve.pose != Pose::fixed) given = search_pose(capture, std::move(*given), options, history, warnings);
  Start start = given ? given_start(capture, given->mesh) : found_start(capture, options.start);
  const Observations seen{std::move(capture), start.frame, std::move(start.masks), std::move(start.joined)};
  const Origin origin = start.origin;
  DeviceMesh mesh = std::move(start.mesh);

  // Descend.
  ViewWeights weights(seen, solve);
  std::optional<Notice> breakdown;
  if (solve.pose == Pose::fixed && solve.shape == Shape::fixed) {
    if (solve.color) weights.judge(mesh.view());
  } else {
    const Objective objective{geometry_terms(seen, weights, origin, options), seen.frame, &weights};
    if (given && solve.pose != Pose::fixed)
      std::tie(mesh, *given) =
          refine_pose(seen, objective, std::exchange(mesh, {}), std::move(*given), options, history);
    if (solve.shape == Shape::distance_grid) {
      if (given) check_sdf_start(device, mesh, given->mesh, warnings);
      std::tie(mesh, breakdown) = solve_sdf(seen, objective, std::exchange(mesh, {}), origin, options, history);
    }
    if (solve.shape == Shape::vertices) mesh = solve_shape(seen, objective, std::move(mesh), origin, options, history);
  }
  Mesh fitted = world_mesh(seen, mesh);
  if (given && keeps_faces) {
    fitted = solve.shape == Shape::fixed ? std::move(given->mesh)
                                         : deformed(std::move(given->mesh), seen.joined, fitted.positions);
  }
  if (solve.color && !history.interrupted)
    fitted = solve_color(seen, weights.outliers(), std::move(fitted), keeps_faces, options, history, warnings);

  // Report.
  FitResult result{.mesh = std::move(fitted),
                   .losses = std::move(history.losses),
                   .snapshots = std::move(history.snapshots),
                   .seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count(),
                   .interrupted = history.interrupted,
                   .descents = std::move(history.descents)};
  if (given && solve.pose != Pose::fixed) result.transform = given->transform;
  result.views = score_views(seen, mesh.view(), weights.outliers());
  if (seen.cloud) result.points_distance = median_distance(device, *seen.cloud, result.mesh);
  if (solve.pose != Pose::fixed && solve.shape == Shape::fixed)
    result.depth_agreement = depth_agreement(seen, result.mesh);
  for (const Tie& tie : seen.ties) {
    result.landmark_distance =
        max(result.landmark_distance.value_or(0), length(tie.offset(result.mesh.positions[tie.vertex])));
  }
  result.crossing_faces = count_crossing_faces(device, result.mesh);
  if (solve.color && !result.interrupted) result.views = with_photo_scores(seen, result.mesh, std::move(result.views));
  name_outliers(seen, result.views, warnings);
  result.failure = verdict(seen, solve, result, given ? given->misfit : 0, breakdown);
  result.warnings = std::move(warnings);
  return result;
}

}  // namespace penumbra
