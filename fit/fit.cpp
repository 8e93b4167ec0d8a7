// `fit`, as a script over the stages: observe, refine the cameras, find the pose, fit the shape, paint, and report.
#include "penumbra/fit.h"

#include "fit/arguments.h"
#include "fit/cameras/cameras.h"
#include "fit/color/color.h"
#include "fit/material/material.h"
#include "fit/pose/clutter.h"
#include "fit/report/report.h"
#include "fit/shape/shape.h"
#include "fit/solver/view_weights.h"
#include "fit/start/working_frame.h"

namespace penumbra {

using namespace internal;

namespace {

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

/// For a mesh whose shape is not solved for.
FittedMesh as_given(const Capture& capture, Mesh mesh, const std::optional<PoseEstimate>& pose, bool is_painted) {
  const Frame frame = frame_around(capture, mesh);
  std::vector<bool> outliers = pose ? pose->outliers : std::vector<bool>(capture.fitted.size());
  if (!pose && is_painted) outliers = outlying_views(capture, mesh);
  return {std::move(mesh), frame, std::move(outliers)};
}

}  // namespace

std::optional<double> FitResult::mean_iou(bool held_out) const { return mean_score(views, &ViewScore::iou, held_out); }

std::optional<double> FitResult::mean_psnr(bool held_out) const {
  return mean_score(views, &ViewScore::psnr, held_out);
}

FitResult fit(const Device& device, FitInput input, const FitOptions& options) {
  FitLog log{options.snapshots};
  check_fit_arguments(input, options);
  const Monitor monitor{options.on_progress, options.stop};
  const Unknowns& solve = options.solve;
  const bool solves_pose = solve.pose != Unknowns::Pose::fixed, solves_shape = solve.shape != Unknowns::Shape::fixed;
  const bool distance_grid = solve.shape == Unknowns::Shape::distance_grid;
  std::optional<Mesh> mesh = std::exchange(input.start, {});
  const bool keeps_faces = mesh && !distance_grid;

  Evidence use = options.use.value_or(CaptureOptions{}.use);
  const bool uses_photos = use.image;
  use.image = uses_photos && solves_shape;
  Capture capture = observe(device, std::move(input), {use, options.hold_out, mesh.has_value()}, log.warnings);
  check_evidence(capture, options);

  if (solve.cameras) {
    const Mesh* known = mesh && !solves_pose && !solves_shape ? &*mesh : nullptr;
    capture = refine_cameras(std::move(capture), {uses_photos, known}, monitor, log);
  }

  std::optional<PoseEstimate> pose;
  if (mesh && solves_pose) {
    const PoseOptions posing{.scaled = solve.pose == Unknowns::Pose::scaled,
                             .gradient = options.gradient,
                             .steps = options.steps,
                             .uses_colors = uses_photos || !options.use};
    PoseModel model(device, *mesh);
    capture = without_clutter(std::move(capture), model, posing, log.warnings);
    pose = find_pose(capture, model, {}, posing, monitor, log);
    mesh = moved(std::move(*mesh), pose->motion.affine());
  }

  // A mesh that is to be textured is shaped without a budget, and then simplified.
  const ShapeOptions shaping{.start = options.start,
                             .distance_grid = distance_grid,
                             .gradient = options.gradient,
                             .steps = options.steps,
                             .triangles = options.texture_size ? std::nullopt : options.triangles,
                             .needs_matches = !solve.paints()};
  FittedMesh fitted = mesh && !solves_shape ? as_given(capture, std::move(*mesh), pose, solve.paints())
                                            : fit_shape(capture, std::move(mesh), shaping, monitor, log);

  if (solve.material && !log.interrupted) {
    MaterialOptions material{.environment = options.environment, .steps = options.steps};
    if (options.texture_size) material.atlas = {options.triangles, options.texture_size};
    fit_material(capture, fitted, material, monitor, log);
  } else if (options.texture_size && !log.interrupted) {
    bake_texture(capture, fitted, {options.triangles, options.texture_size, options.steps}, monitor, log);
  } else if (solve.color && !log.interrupted) {
    paint_mesh(capture, fitted, {keeps_faces, options.triangles, options.steps}, monitor, log);
  }
  return report(capture, solve, std::move(fitted), pose, std::move(log));
}

}  // namespace penumbra
