#include "compute/math/random.h"
#include "compute/runtime/parallel.h"
#include "fit/observations/surface_maps.h"
#include "fit/pose/multistart/batch.h"
#include "geometry/camera/ray.h"

namespace penumbra::internal {
namespace {

/// More views than this tell the search little more; the refinement uses them all.
constexpr size_t most_views = 5;
/// The points from which the object's place and size are judged, and those that the search follows.
constexpr int surveyed_points = 4096;
constexpr size_t followed_points = 256;

/// Points of the input and the depth maps, in a random order.
std::vector<Vec3d> surveyed(const Capture& capture) {
  Random random(0);
  std::vector<Vec3d> points;
  if (const std::optional<Cloud>& scan = capture.cloud)
    std::ranges::copy(scan->sample(surveyed_points), std::back_inserter(points));
  if (capture.use.depth) {
    const std::vector<Vec3d> measured = depth_points(capture.fitted_views(), surveyed_points);
    points.insert(points.end(), measured.begin(), measured.end());
  }
  random.shuffle(points);
  return points;
}

/// From the points. If they show far more than the mesh could be, such as a room, only those near the mesh as given are
/// kept, and the search stays there.
Frame place_among(std::vector<Vec3d>& points, const Frame& own, bool free_scale) {
  constexpr double widest = 1.6;
  constexpr int fewest_near = 32;
  const Frame ball = ball_around(points);
  const auto is_far = [&](const Vec3d& point) { return length(own.to_local(point)) > widest; };
  if (free_scale || ball.scale < widest * own.scale ||
      std::ssize(points) - std::ranges::count_if(points, is_far) < fewest_near) {
    return ball;
  }
  std::erase_if(points, is_far);
  return own;
}

/// From one mask: along the line of sight through it, where the mesh would look about as large. The given depth stays
/// if it is near that, or if size cannot tell depth.
Frame place_behind(const Camera& camera, const PixelBox& box, const Frame& own, bool free_scale) {
  constexpr double plausible_ratio = 1.3;
  const double reach = (std::hypot(box.width(), box.height()) + max(box.width(), box.height())) / 4 /
                       std::sqrt(camera.intrinsics[0].x * camera.intrinsics[1].y);
  const double given = (camera.rotation * own.centre + camera.translation).z;
  const double by_size = camera.orthographic ? camera.near + 2 * max(own.scale, reach) : own.scale / reach;
  const bool stays = camera.orthographic || free_scale
                         ? given > camera.near + own.scale
                         : given > by_size / plausible_ratio && given < by_size * plausible_ratio;
  const double depth = stays ? given : by_size;
  return {point_at(camera, {(box.left + box.right - 1) / 2.0, (box.top + box.bottom - 1) / 2.0}, depth),
          camera.orthographic ? reach : reach * depth};
}

/// Keeps the views whose lines of sight to `centre` differ most. Opposite views show the same outline.
void keep_varied_views(PoseTarget& target) {
  const auto sight = [&](size_t view) { return direction_to(*target.views[view].camera, target.frame.centre); };
  const size_t kept = min(most_views, target.views.size());
  for (size_t next = 1; next < kept; ++next) {
    std::vector<double> cosines(target.views.size() - next);
    for (size_t k = 0; k < cosines.size(); ++k) {
      for (size_t taken = 0; taken < next; ++taken)
        cosines[k] = max(cosines[k], std::fabs(dot(sight(next + k), sight(taken))));
    }
    const size_t chosen = next + (std::ranges::min_element(cosines) - cosines.begin());
    std::swap(target.views[next], target.views[chosen]);
    std::swap(target.boxes[next], target.boxes[chosen]);
  }
  target.views.resize(kept);
  target.boxes.resize(kept);
}

}  // namespace

std::optional<PoseTarget> pose_target(const Capture& capture, const Mesh& mesh, const Frame& own, bool free_scale) {
  PoseTarget target;
  // A normal map's pixels serve as a mask. A depth map's do not: a depth camera also measures the background.
  if (capture.use.mask || (capture.use.normal && !capture.use.depth)) target.views = capture.fitted_views();
  std::erase_if(target.views, [](const SeenView& view) { return view.images->mask.empty(); });
  target.boxes.resize(target.views.size());
  parallel_for(capture.device.threads(), std::ssize(target.views),
               [&](int64_t view) { target.boxes[view] = mask_box(*target.views[view].images); });
  std::vector<Vec3d> points = surveyed(capture);
  if (target.views.empty() && points.empty()) return {};

  const std::optional<Frame> region = target.views.empty() ? std::nullopt : find_region(target.views, target.boxes);
  target.frame = region            ? *region
                 : !points.empty() ? place_among(points, own, free_scale)
                                   : place_behind(*target.views[0].camera, target.boxes[0], own, free_scale);
  if (!free_scale || !(target.frame.scale > 0)) target.frame.scale = own.scale;
  keep_varied_views(target);
  points.resize(min(points.size(), followed_points));
  for (const Vec3d& point : points) target.points.push_back(cast<float>(target.frame.to_local(point)));
  for (const Correspondence& correspondence : capture.correspondences) {
    target.correspondences.push_back(
        {correspondence.vertex, target.frame.to_local(correspondence.point), correspondence.along});
    target.sources.push_back(own.to_local(mesh.positions[correspondence.vertex]));
  }
  return target;
}

}  // namespace penumbra::internal
