#include "fit/pose/pose_score.h"

#include "fit/pose/pose.h"
#include "fit/report/agreement.h"
#include "geometry/query/deviation.h"
#include "render/picture/renderer.h"

namespace penumbra::internal {
namespace {

struct Tally {
  double masked = 0, drawn = 0, both = 0, spilled = 0, measured = 0, inliers = 0, depth_cost = 0;

  void add(const ViewImages& images, bool uses_depths, const Image<float>& depths, double radius) {
    const bool has_depths = uses_depths && !images.depth.empty();
    const double tolerance = has_depths ? depth_tolerance(images, 1, radius) : 0;
    for (size_t pixel = 0; pixel < depths.values.size(); ++pixel) {
      const double own = depths.values[pixel];
      const double seen = has_depths ? images.depth.values[pixel] : 0;
      const bool is_masked = images.mask.values[pixel] > UINT8_MAX / 2;
      const bool is_unknown = !images.ignore.empty() && images.ignore.values[pixel] != 0;
      if (is_masked && is_unknown) continue;
      masked += is_masked ? 1 : 0;
      drawn += own > 0 ? 1 : 0;
      if (own <= 0) continue;
      if (!is_masked) {
        spilled += (seen > 0 ? seen > own + tolerance : !is_unknown) ? 1 : 0;
        continue;
      }
      ++both;
      if (seen <= 0) continue;
      ++measured;
      inliers += std::fabs(own - seen) < 2 * tolerance ? 1 : 0;
      depth_cost += min(std::fabs(own - seen) / (2 * tolerance), 1.0);
    }
  }
};

bool follows_views(const Capture& capture) { return capture.has_masks() && (capture.use.mask || capture.use.depth); }

PoseScore score_scan(const Cloud& cloud, PoseModel& model, const Similarity& motion) {
  constexpr size_t most_points = 2000;
  const std::span<const Vec3d> points = cloud.sample(most_points);
  const auto count = static_cast<double>(points.size());
  const Similarity back = motion.inverted();
  std::vector<Vec3d> near;
  for (const Vec3d& point : points) {
    if (length(model.frame().to_local(back(point))) < PoseModel::reference_reach) near.push_back(back(point));
  }
  const double tolerance = scan_tolerance(cloud, model.frame().scale * motion.scale) / motion.scale;
  double gain = 0, inliers = 0;
  for (const double distance : model.reference().measure(near).distances) {
    gain += max(1 - distance / tolerance, 0.0);
    inliers += distance < tolerance ? 1 : 0;
  }
  return {1 - gain / count, 1, 1, inliers / count};
}

}  // namespace

bool can_score(const Capture& capture) { return follows_views(capture) || capture.cloud; }

bool PoseScore::is_misfit(bool uses_masks) const {
  // Beside depths, masks may be loose.
  const double least_iou = depth_agreement ? 0.7 : 0.8;
  return depth_agreement.value_or(uses_masks ? 1 : 0) < least_depth_agreement || (uses_masks && iou < least_iou);
}

bool PoseScore::is_certain(bool uses_masks) const {
  constexpr double least_visible = 0.45;
  // Beside a mask that fits, a sensor's depths may be bent; and the other way round.
  const bool fits = !uses_masks || iou > fitting_iou || (iou > 0.82 && depth_agreement > 0.85);
  return fits && visible >= least_visible;
}

PoseScore score_pose(const Capture& capture, PoseModel& model, const Similarity& motion) {
  if (capture.cloud && !follows_views(capture)) return score_scan(*capture.cloud, model, motion);
  const std::vector<SeenView> views = capture.fitted_views();
  std::vector<Camera> cameras(views.size());
  std::ranges::transform(views, cameras.begin(), [](const SeenView& view) { return *view.camera; });
  Tally tally;
  model.renderer().draw(
      cameras, [&](size_t) { return Arrangement{{0, motion.affine()}}; }, {.depth = true},
      [&](size_t view, const Picture& picture) {
        tally.add(*views[view].images, capture.use.depth, picture.depth, model.frame().scale * motion.scale);
      });
  if (tally.both == 0) return {};
  return {.cost = (tally.masked - tally.both + tally.spilled + tally.depth_cost) / tally.masked,
          .iou = tally.both / (tally.masked + tally.spilled),
          .visible = tally.both / tally.drawn,
          .depth_agreement = tally.measured > 0 ? std::optional(tally.inliers / tally.measured) : std::nullopt};
}

}  // namespace penumbra::internal
