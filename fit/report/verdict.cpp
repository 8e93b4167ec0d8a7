#include "fit/report/verdict.h"

#include <fmt/format.h>
#include <cmath>

#include "penumbra/cause.h"

namespace penumbra::internal {
namespace {

std::optional<Notice> camera_mistake(const Capture& capture, std::optional<double> iou) {
  // A round object can reach this much with wrong cameras.
  constexpr double least_trusted_iou = 0.9;
  return iou && *iou < least_trusted_iou ? diagnose(capture) : std::nullopt;
}

std::optional<Notice> no_pose(const Capture& capture, const Unknowns& solve, double misfit, std::optional<double> iou) {
  // In radii: well above the search's own error, which is about a pixel of 1/64, and below that of a wrong size.
  constexpr double largest_misfit = 0.03;
  // The search sees only a few views, of which one may be wrong; all of them together can overrule it.
  constexpr double convincing_iou = 0.92;
  if (solve.shape != Unknowns::Shape::fixed || misfit <= largest_misfit || iou.value_or(0) >= convincing_iou) return {};
  const bool rigid = solve.pose == Unknowns::Pose::rigid;
  return Notice{
      fmt::format("no pose fits: the best is still off by about {}% of the mesh's radius or more; check {}that "
                  "it is the right mesh{}",
                  std::lround(100 * min(misfit, 1.0)), capture.fitted.empty() ? "" : "the cameras, and ",
                  rigid ? " in the right units" : ""),
      rigid ? Cause::no_rigid_pose : Cause::other};
}

std::optional<Notice> far_from_points(const Capture& capture, const FitResult& result) {
  // As a share of the cloud's radius. Noise is seldom a tenth of this.
  constexpr double too_far = 0.03;
  if (!capture.cloud || !result.points_distance || result.losses.empty()) return {};
  const double radius = capture.cloud->frame.scale;
  if (*result.points_distance <= too_far * radius) return {};
  return Notice{
      fmt::format("half of the scan is more than {}% of its radius from the fit: check that it has the frame "
                  "and units of the scene or the start mesh",
                  std::lround(100 * *result.points_distance / radius))};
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
                              double pose_misfit, const std::optional<Notice>& breakdown) {
  if (result.interrupted) return breakdown;
  const std::optional<double> iou = capture.use.mask ? result.mean_iou(false) : std::nullopt;
  if (auto failure = camera_mistake(capture, iou)) return failure;
  if (auto failure = no_pose(capture, solve, pose_misfit, iou)) return failure;
  if (breakdown) return breakdown;
  if (auto failure = far_from_points(capture, result)) return failure;
  if (solve.color && !result.mean_psnr(false))
    return Notice{"no photo shows the mesh: check the cameras", Cause::mesh_not_in_photos};
  return far_from_masks(iou);
}

}  // namespace penumbra::internal
