#include "fit/report/verdict.h"

#include <fmt/format.h>
#include <cmath>

#include "fit/pose/pose_score.h"
#include "penumbra/cause.h"

namespace penumbra::internal {
namespace {

std::optional<Notice> camera_mistake(const Capture& capture, double iou) {
  // A round object can reach this much with wrong cameras.
  constexpr double least_trusted_iou = 0.9;
  return iou < least_trusted_iou ? diagnose(capture) : std::nullopt;
}

Notice no_pose_fits(const Capture& capture, const Unknowns& solve, const std::string& sign) {
  const bool rigid = solve.pose == Unknowns::Pose::rigid;
  return {fmt::format("no pose fits: {}; check {}that it is the right mesh{}", sign,
                      capture.fitted.empty() ? "" : "the cameras, and ", rigid ? " in the right units" : ""),
          rigid ? Cause::no_rigid_pose : Cause::other};
}

std::optional<Notice> far_from_depths(const Capture& capture, const Unknowns& solve, double agreement) {
  if (agreement >= least_depth_agreement) return {};
  return no_pose_fits(capture, solve,
                      fmt::format("only {}% of the {} at the best one agree with it", std::floor(100 * agreement),
                                  capture.use.depth ? "depths" : "points"));
}

/// So small a scan fits nearly anywhere. One that lay on the mesh as given may be smaller than one that had to be
/// moved.
std::optional<Notice> scan_too_small(const Capture& capture, const Unknowns& solve, const FitResult& result) {
  constexpr double most_if_moved = 8, most_in_place = 20, in_place = 0.05;
  if (!capture.cloud || !capture.fitted.empty() || !capture.correspondences.empty() || !result.transform) return {};
  const Frame& scan = capture.cloud->frame;
  const double ratio = unit_frame(result.mesh).scale / scan.scale;
  const bool stayed = length(Affine::of_rows(*result.transform)(scan.centre) - scan.centre) < in_place * scan.scale;
  if (ratio < (stayed ? most_in_place : most_if_moved)) return {};
  return no_pose_fits(capture, solve, fmt::format("the mesh is {:.4g} times as large as the scan", ratio));
}

std::optional<Notice> far_from_landmarks(const Capture& capture, const FitResult& result) {
  // As a share of the mesh's radius.
  constexpr double too_far = 0.1;
  if (!result.landmark_distance || result.losses.empty()) return {};
  const double share = *result.landmark_distance / unit_frame(result.mesh).scale;
  if (share <= too_far) return {};
  const auto distance = [&](const Correspondence& correspondence) {
    return length(correspondence.residual(result.mesh.positions[correspondence.vertex]));
  };
  return Notice{.text = fmt::format("vertex {} ends {:.3g} times the mesh's radius from its landmark: check the "
                                    "landmark's place, and that vertices count from 0",
                                    std::ranges::max(capture.correspondences, {}, distance).vertex, share),
                .argument = "input.landmarks"};
}

std::optional<Notice> no_pose(const Capture& capture, const Unknowns& solve, double residual,
                              std::optional<double> iou) {
  // The search sees only a few views, of which one may be wrong; all of them together can overrule it.
  if (solve.shape != Unknowns::Shape::fixed || residual <= largest_pose_residual || iou.value_or(0) >= fitting_iou)
    return {};
  return no_pose_fits(capture, solve,
                      fmt::format("the best is still off by about {}% of the mesh's radius or more",
                                  std::lround(100 * min(residual, 1.0))));
}

std::optional<Notice> far_from_points(const Capture& capture, const FitResult& result) {
  // As a share of the cloud's radius. Noise is seldom a tenth of this.
  constexpr double too_far = 0.03;
  if (!capture.cloud || !result.points_distance || result.losses.empty()) return {};
  const double radius = capture.cloud->frame.scale;
  if (*result.points_distance <= too_far * radius) return {};
  return Notice{
      fmt::format("half of the scan is more than {:.3g}% of its radius from the fit: check that it has the frame "
                  "and units of the scene or the start mesh",
                  100 * *result.points_distance / radius)};
}

std::optional<Notice> far_from_masks(std::optional<double> iou) {
  // Thin objects in small images end near 0.75 when all is well.
  constexpr double least_iou = 0.6;
  if (!iou || *iou >= least_iou) return {};
  return Notice{
      fmt::format("the fit matches its masks with an IoU of only {:.2f}: check that the cameras and masks "
                  "belong together",
                  std::floor(100 * *iou) / 100)};
}

}  // namespace

void name_outliers(const Capture& capture, const std::vector<ViewScore>& scores, Warnings& warnings) {
  for (int view = 0; view < std::ssize(scores); ++view) {
    if (!scores[view].outlier) continue;
    warnings.push_back({.text = capture.view_name(view) +
                                " disagrees with the other views and was weighted down: check its mask and its camera",
                        .view = view});
  }
}

std::optional<Notice> verdict(const Capture& capture, const Unknowns& solve, const FitResult& result,
                              double pose_residual, const std::optional<Notice>& breakdown) {
  if (result.interrupted) return breakdown;
  // A depth map's pixels stand for a mask in a fit of the shape. For a pose they may show a whole room.
  const bool heeds_iou =
      capture.use.mask || (solve.shape != Unknowns::Shape::fixed && (capture.use.depth || capture.use.normal));
  const std::optional<double> iou = heeds_iou ? result.mean_iou(false) : std::nullopt;
  std::optional<Notice> failure;
  if (result.depth_agreement) {
    failure = scan_too_small(capture, solve, result);
    if (!failure) failure = far_from_depths(capture, solve, *result.depth_agreement);
  } else {
    for (const auto& found : {no_pose(capture, solve, pose_residual, iou), breakdown, far_from_points(capture, result),
                              far_from_masks(iou)})
      failure = failure ? failure : found;
  }
  if (capture.use.mask && (failure || !result.depth_agreement)) {
    if (auto mistake = camera_mistake(capture, result.mean_iou(false).value_or(1))) return mistake;
  }
  if (solve.paints() && !result.mean_psnr(false))
    return Notice{"no photo shows the mesh: check the cameras", Cause::mesh_not_in_photos};
  return failure ? failure : far_from_landmarks(capture, result);
}

}  // namespace penumbra::internal
