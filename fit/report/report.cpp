#include "fit/report/report.h"

#include <cmath>

#include "fit/cameras/cameras.h"
#include "fit/photos/seen_part.h"
#include "fit/report/agreement.h"
#include "fit/report/photo_scores.h"
#include "fit/report/score.h"
#include "fit/report/verdict.h"
#include "geometry/query/crossings.h"

namespace penumbra::internal {
namespace {

void score_shape(const Capture& capture, const FittedMesh& fitted, FitResult& result) {
  const Device& device = capture.device;
  const DeviceMesh surface = upload_mesh(device, fitted.mesh, fitted.frame);
  result.views = score_views(capture, fitted.frame, surface.view());
  for (size_t k = 0; k < fitted.outliers.size(); ++k) result.views[capture.fitted[k]].outlier = fitted.outliers[k];
  if (capture.cloud) result.points_distance = median_distance(device, *capture.cloud, fitted.mesh);
  for (const Correspondence& correspondence : capture.correspondences) {
    result.landmark_distance = max(result.landmark_distance.value_or(0),
                                   length(correspondence.residual(fitted.mesh.positions[correspondence.vertex])));
  }
  if (const std::optional<Photos>& photos = fitted.photos) {
    PhotoAgreement agreement = photo_agreement(device, *photos, photos->stereo.level, surface.view());
    result.photo_agreement = std::move(agreement.vertices);
    for (size_t k = 0; k < agreement.views.size(); ++k)
      result.views[photos->views[k]].photo_agreement = agreement.views[k];
  }
  result.crossing_faces = count_crossing_faces(device, fitted.mesh);
}

}  // namespace

FitResult report(const Capture& capture, const Unknowns& solved, FittedMesh fitted,
                 const std::optional<PoseEstimate>& pose, FitLog log) {
  FitResult result{.losses = std::move(log.losses),
                   .snapshots = std::move(log.snapshots),
                   .seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - log.began).count(),
                   .interrupted = log.interrupted,
                   .warnings = std::move(log.warnings),
                   .descents = std::move(log.descents)};
  const bool is_shaped = solved.shape != Unknowns::Shape::fixed;
  score_shape(capture, fitted, result);
  if (is_shaped && !solved.cameras && !result.interrupted) warn_of_cameras(capture, fitted, result.warnings);
  result.mesh = std::move(fitted.mesh);
  if (fitted.light) result.light = fitted.light->whole;
  if (solved.paints() && !result.interrupted) score_colors(capture, fitted.light, result);
  if (fitted.disagreement) {
    // In decibels. The shading of a plain object under a moving light does not match either, but its colors agree.
    constexpr double least_psnr = 22;
    if (result.mean_psnr(false).value_or(least_psnr) >= least_psnr) {
      result.warnings.push_back(*fitted.disagreement);
    } else if (!fitted.failure) {
      fitted.failure = fitted.disagreement;
    }
  }
  if (pose) result.transform = pose->motion.affine().rows();
  if (pose && !is_shaped) result.depth_agreement = depth_agreement(capture, result.mesh);
  if (solved.cameras) result.cameras = capture.given_cameras;
  for (size_t view = 0; view < capture.corrections.size(); ++view)
    result.views[view].correction = capture.corrections[view];
  if (!capture.has_found_masks) name_outliers(capture, result.views, result.warnings);
  result.failure = verdict(capture, solved, result, pose ? pose->residual : 0, fitted.failure);
  return result;
}

}  // namespace penumbra::internal
