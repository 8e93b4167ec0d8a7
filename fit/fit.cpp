#include "penumbra/fit.h"

#include <chrono>
#include <tuple>

#include "fit/arguments.h"
#include "fit/cameras/cameras.h"
#include "fit/color/color.h"
#include "fit/photos/seen_part.h"
#include "fit/pose/clutter.h"
#include "fit/pose/pose.h"
#include "fit/refine.h"
#include "fit/report/agreement.h"
#include "fit/report/score.h"
#include "fit/report/verdict.h"
#include "fit/sdf/sdf.h"
#include "fit/shape/shape.h"
#include "fit/start/start.h"
#include "fit/terms/terms.h"
#include "geometry/query/crossings.h"
#include "penumbra/cause.h"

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

/// Where the photos do not match, the other evidence still gives a mesh. That is all there is to get of a plain object,
/// and all that colours need. Otherwise it is a failure, which is returned.
std::optional<Notice> drop_unmatched_photos(Start& start, const Unknowns& solve, Warnings& warnings) {
  if (!start.photos || !start.photos->fault) return {};
  Notice fault = *start.photos->fault;
  const bool harmless = start.photos->plain || solve.color;
  start.photos.reset();
  if (!harmless) return fault;
  warnings.push_back(fault);
  return {};
}

/// The scores of the result's mesh, but for those of its colors. `surface` is that mesh in the working frame.
void add_scores(const Observations& seen, const Unknowns& solve, MeshView<float> surface,
                const std::vector<bool>& outliers, FitResult& result) {
  const Device& device = seen.device;
  result.views = score_views(seen, surface, outliers);
  if (seen.cloud) result.points_distance = median_distance(device, *seen.cloud, result.mesh);
  if (solve.pose != Pose::fixed && solve.shape == Shape::fixed)
    result.depth_agreement = depth_agreement(seen, result.mesh);
  for (const Tie& tie : seen.ties) {
    result.landmark_distance =
        max(result.landmark_distance.value_or(0), length(tie.offset(result.mesh.positions[tie.vertex])));
  }
  if (seen.photos) {
    PhotoAgreement agreement = photo_agreement(device, *seen.photos, seen.photos->stereo.level, surface);
    result.photo_agreement = std::move(agreement.vertices);
    for (size_t k = 0; k < agreement.views.size(); ++k)
      result.views[seen.photos->views[k]].photo_agreement = agreement.views[k];
  }
  result.crossing_faces = count_crossing_faces(device, result.mesh);
}

/// A `textured` mesh is shaped without a budget, and then simplified and unwrapped.
FitResult fit_mesh(const Device& device, FitInput input, FitOptions options, bool textured, bool searches = true) {
  const auto began = std::chrono::steady_clock::now();
  check_fit_arguments(input, options, textured);
  const Unknowns& solve = options.solve;
  const bool keeps_faces = input.start && solve.shape != Shape::distance_grid;
  const std::optional<int64_t> simplified_to = textured ? std::exchange(options.triangles, {}) : std::nullopt;
  Warnings warnings;
  History history;

  // Observe.
  std::optional<PlacedMesh> given;
  if (input.start) given = PlacedMesh{.mesh = std::move(*input.start)};
  Capture capture = observe(device, std::move(input), given.has_value(), options, warnings);
  std::vector<double> corrections;
  if (solve.cameras) {
    const Mesh* known = given && solve.pose == Pose::fixed && solve.shape == Shape::fixed ? &given->mesh : nullptr;
    const Frame frame = first_frame(capture, known, options);
    SolvedCameras solved = solve_cameras(std::move(capture), frame, known, options, warnings);
    capture = std::move(solved.capture);
    corrections = std::move(solved.corrections);
    history.interrupted = is_stopped(options);
  }
  if (given && solve.pose != Pose::fixed) {
    const auto radius = solve.pose == Pose::rigid ? std::optional(unit_frame(given->mesh).scale) : std::nullopt;
    capture = without_clutter(std::move(capture), radius, warnings);
  }
  if (solve.shape != Shape::fixed) warn_of_open_depth(capture, warnings);

  // Start. The working frame holds both the object and the start mesh, so a pose is first found roughly.
  if (given && solve.pose != Pose::fixed && searches)
    given = search_pose(capture, std::move(*given), options, history, warnings);
  Start start = given ? given_start(capture, given->mesh, options) : found_start(capture, options);
  std::optional<Notice> breakdown = drop_unmatched_photos(start, solve, warnings);
  const Observations seen{std::move(capture), start.frame, std::move(start.masks), std::move(start.joined),
                          std::move(start.photos)};
  const Origin origin = start.origin;
  DeviceMesh mesh = std::move(start.mesh);

  // Descend.
  ViewWeights weights(seen, solve);
  if (solve.pose == Pose::fixed && solve.shape == Shape::fixed) {
    if (solve.color) weights.judge(mesh.view());
  } else {
    const Objective objective{geometry_terms(seen, weights, origin, options), seen.frame, &weights};
    if (given && solve.pose != Pose::fixed)
      std::tie(mesh, *given) =
          refine_pose(seen, objective, std::exchange(mesh, {}), std::move(*given), options, history);
    if (solve.shape == Shape::distance_grid) {
      if (given) check_sdf_start(device, mesh, given->mesh, warnings);
      auto [surface, vanished] = solve_sdf(seen, objective, std::exchange(mesh, {}), origin, options, history);
      mesh = std::move(surface);
      if (vanished) breakdown = vanished;
    }
    if (solve.shape == Shape::vertices) mesh = solve_shape(seen, objective, std::move(mesh), origin, options, history);
  }
  if (seen.photos && !seen.has_masks() && !keeps_faces) {
    DeviceMesh part = seen_part(device, *seen.photos, seen.photos->stereo.level, mesh.view());
    if (!part.faces.empty()) mesh = std::move(part);
  }
  Mesh fitted = world_mesh(seen, mesh);
  if (given && keeps_faces) {
    fitted = solve.shape == Shape::fixed ? std::move(given->mesh)
                                         : deformed(std::move(given->mesh), seen.joined, fitted.positions);
  }
  if (textured && !history.interrupted) {
    fitted = solve_texture(seen, weights.outliers(), std::move(fitted), simplified_to, options, history, warnings);
  } else if (solve.color && !history.interrupted) {
    fitted = solve_color(seen, weights.outliers(), std::move(fitted), keeps_faces, options, history, warnings);
  }

  // Report.
  FitResult result{.mesh = std::move(fitted),
                   .losses = std::move(history.losses),
                   .snapshots = std::move(history.snapshots),
                   .seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count(),
                   .interrupted = history.interrupted,
                   .descents = std::move(history.descents)};
  if (given && solve.pose != Pose::fixed) result.transform = given->transform;
  if (seen.photos || simplified_to) mesh = upload_mesh(device, result.mesh, seen.frame);
  add_scores(seen, solve, mesh.view(), weights.outliers(), result);
  if (solve.color && !result.interrupted) result.views = with_photo_scores(seen, result.mesh, std::move(result.views));
  if (solve.cameras) result.cameras = seen.given_cameras;
  for (size_t view = 0; view < corrections.size(); ++view) result.views[view].correction = corrections[view];
  if (!solve.cameras && solve.shape != Shape::fixed && !result.interrupted) warn_of_cameras(seen, warnings);
  name_outliers(seen, result.views, warnings);
  result.failure = verdict(seen, solve, result, given ? given->misfit : 0, breakdown);
  result.warnings = std::move(warnings);
  return result;
}

}  // namespace

std::optional<double> FitResult::mean_iou(bool held_out) const { return mean_score(views, &ViewScore::iou, held_out); }

std::optional<double> FitResult::mean_psnr(bool held_out) const {
  return mean_score(views, &ViewScore::psnr, held_out);
}

FitResult fit(const Device& device, FitInput input, const FitOptions& options) {
  return fit_mesh(device, std::move(input), options, options.texture_size.has_value());
}

FitResult internal::fit_from_nearby(const Device& device, FitInput input, const FitOptions& options) {
  return fit_mesh(device, std::move(input), options, false, false);
}

FitResult reconstruct(const Device& device, FitInput input, const FitOptions& options) {
  // A GLB of about 1.5 MB before its texture.
  constexpr int64_t usual_triangles = 50'000;
  const auto any_has = [&](auto kind) {
    return std::ranges::any_of(input.images, [&](const ViewImages& images) { return !(images.*kind).empty(); });
  };
  if (!any_has(&ViewImages::image))
    throw Error("the scene has no photos: give each view an \"image\"", Cause::photos_needed);
  FitOptions preset = options;
  preset.solve = {.shape = Shape::vertices, .color = true, .cameras = true};
  preset.use = {any_has(&ViewImages::mask), any_has(&ViewImages::depth), any_has(&ViewImages::normal), true};
  preset.triangles = options.triangles.value_or(usual_triangles);
  // Its caller chose neither what to solve for nor what to use.
  const auto unblame = [](Notice& notice) {
    if (notice.argument.starts_with("options.solve") || notice.argument.starts_with("options.use"))
      notice.argument.clear();
  };
  try {
    FitResult result = fit_mesh(device, std::move(input), std::move(preset), true);
    std::ranges::for_each(result.warnings, unblame);
    if (result.failure) unblame(*result.failure);
    return result;
  } catch (const ArgumentError&) {
    throw;
  } catch (const Error& error) {
    Notice notice = error.notice();
    unblame(notice);
    throw Error(std::move(notice));
  }
}

}  // namespace penumbra
