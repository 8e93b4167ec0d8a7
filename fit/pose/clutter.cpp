#include "fit/pose/clutter.h"

#include <fmt/format.h>

#include "compute/math/random.h"
#include "compute/runtime/parallel.h"
#include "fit/statistics.h"

namespace penumbra::internal {
namespace {

constexpr int surveyed_points = 4000;

/// The points within `tolerance` of a plane.
struct Plane {
  Vec3d point, normal;
  double tolerance;

  [[nodiscard]] double distance(const Vec3d& other) const { return std::fabs(dot(other - point, normal)); }
  [[nodiscard]] bool holds(const Vec3d& other) const { return distance(other) < tolerance; }
  [[nodiscard]] std::vector<Vec3d> part_of(const std::vector<Vec3d>& points) const {
    std::vector<Vec3d> held;
    std::ranges::copy_if(points, std::back_inserter(held), [&](const Vec3d& other) { return holds(other); });
    return held;
  }
};

bool any_holds(const std::vector<Plane>& planes, const Vec3d& point) {
  return std::ranges::any_of(planes, [&](const Plane& plane) { return plane.holds(point); });
}

/// The plane that fits these points by least squares, as thick as their noise needs. It must be near `guess`.
Plane refitted(const Plane& guess, const std::vector<Vec3d>& points, double radius) {
  // In radii: from the rounding of depths to a poor sensor's noise.
  constexpr double thinnest = 0.004, thickest = 0.06;
  // Three and a half standard deviations.
  constexpr double medians = 5.2;
  Plane plane{{}, guess.normal, 0};
  for (const Vec3d& point : points) plane.point += (point - points[0]) / static_cast<double>(points.size());
  plane.point += points[0];
  Mat3d spread = Mat3d::identity();
  for (int row = 0; row < 3; ++row) {
    spread[row] *= square(thinnest * radius);
    for (const Vec3d& point : points) spread[row] += (point - plane.point) * (point - plane.point)[row];
  }
  // Inverse iteration finds the direction of least spread.
  for (int round = 0; round < 3; ++round) plane.normal = normalized(inverse(spread) * plane.normal);
  std::vector<double> distances(points.size());
  std::ranges::transform(points, distances.begin(), [&](const Vec3d& point) { return plane.distance(point); });
  plane.tolerance = clamp(medians * quantile(distances, 0.5), thinnest * radius, thickest * radius);
  return plane;
}

/// The planes, by RANSAC (Fischler and Bolles 1981), that hold many of the points and are too wide to be sides of the
/// part.
std::vector<Plane> wide_planes(std::vector<Vec3d> points, double radius) {
  constexpr int most_planes = 4, tries = 200;
  constexpr double first_tolerance = 0.02, least_share = 0.1;
  // At least a fifth of a plane's points lie this many radii from their middle.
  constexpr double least_reach = 1.15;
  const auto fewest = max<int64_t>(32, std::lround(least_share * static_cast<double>(points.size())));
  Random random(0);
  std::vector<Plane> planes;
  for (int found = 0; found < most_planes && std::ssize(points) >= fewest; ++found) {
    Plane best{};
    int64_t most = 0;
    for (int k = 0; k < tries; ++k) {
      const auto any = [&] { return points[random.below(std::ssize(points))]; };
      const Vec3d a = any(), b = any(), c = any();
      const Plane plane{a, normalized(cross(b - a, c - a)), first_tolerance * radius};
      const int64_t count = std::ranges::count_if(points, [&](const Vec3d& point) { return plane.holds(point); });
      if (count <= most || plane.normal == Vec3d{}) continue;
      best = plane;
      most = count;
    }
    if (2 * most < fewest) break;
    for (int round = 0; round < 3; ++round) best = refitted(best, best.part_of(points), radius);
    std::vector<double> reaches;
    for (const Vec3d& point : best.part_of(points)) reaches.push_back(length(point - best.point));
    if (std::ssize(reaches) >= fewest && quantile(reaches, 0.8) > least_reach * radius) planes.push_back(best);
    std::erase_if(points, [&](const Vec3d& point) { return best.holds(point); });
  }
  return planes;
}

/// Some of a depth map's points in and around the mask's box, whatever the mask says of them.
std::vector<Vec3d> points_around_mask(const Camera& camera, const ViewImages& images) {
  const PixelBox mask = mask_box(images);
  const int margin = max(mask.width(), mask.height());
  const PixelBox box{max(mask.left - margin, 0), max(mask.top - margin, 0), min(mask.right + margin, camera.width),
                     min(mask.bottom + margin, camera.height)};
  Random random(0);
  std::vector<Vec3d> points;
  for (int k = 0; k < surveyed_points && !mask.empty(); ++k) {
    const int x = box.left + static_cast<int>(random.below(box.width()));
    const int y = box.top + static_cast<int>(random.below(box.height()));
    if (images.depth(y, x) > 0) points.push_back(point_at(camera, {1.0 * x, 1.0 * y}, images.depth(y, x)));
  }
  return points;
}

/// Ignores the pixels with a depth, within the mask or outside it, that `is_clutter(y, x)`. It leaves the view as it is
/// if that would be nearly all of the object, as it is for a flat part on a table.
template <class IsClutter>
void ignore_where(ViewImages& images, bool within_mask, const IsClutter& is_clutter) {
  constexpr int64_t fewest_left = 32;
  Image8 ignore = images.ignore.empty() ? Image8(images.mask.width, images.mask.height) : images.ignore;
  int64_t left = 0, ignored = 0;
  for (int y = 0; y < ignore.height; ++y) {
    for (int x = 0; x < ignore.width; ++x) {
      const bool goes = images.depth(y, x) > 0 && (images.mask(y, x) >= 128) == within_mask && is_clutter(y, x);
      if (goes) ignore(y, x) = UINT8_MAX;
      ignored += goes ? 1 : 0;
      left += !goes && is_object(images, y, x) ? 1 : 0;
    }
  }
  if (ignored > 0 && left >= fewest_left) images.ignore = std::move(ignore);
}

std::vector<double> object_depths(const ViewImages& images) {
  std::vector<double> depths;
  const PixelBox box = mask_box(images);
  for (int y = box.top; y < box.bottom; ++y) {
    for (int x = box.left; x < box.right; ++x) {
      if (images.depth(y, x) > 0 && is_object(images, y, x)) depths.push_back(images.depth(y, x));
    }
  }
  return depths;
}

void clear_view(const Camera& camera, ViewImages& images, std::optional<double> radius, bool has_own_mask) {
  if (radius) {
    const std::vector<Plane> planes = wide_planes(points_around_mask(camera, images), *radius);
    ignore_where(images, true, [&](int y, int x) {
      return !planes.empty() && any_holds(planes, point_at(camera, {1.0 * x, 1.0 * y}, images.depth(y, x)));
    });
  }
  const std::vector<double> depths = has_own_mask ? object_depths(images) : std::vector<double>();
  if (depths.empty()) return;
  const double usual = quantile(depths, 0.5);
  if (radius)
    ignore_where(images, true, [&](int y, int x) { return std::fabs(images.depth(y, x) - usual) > 2 * *radius; });
  const double far_side = quantile(object_depths(images), 0.9);
  ignore_where(images, false, [&](int y, int x) { return images.depth(y, x) < far_side; });
}

void clear_scan(Capture& capture, const Cloud& cloud, double radius, Warnings& warnings) {
  const std::span<const Vec3d> surveyed = cloud.sample(surveyed_points);
  const std::vector<Plane> planes = wide_planes({surveyed.begin(), surveyed.end()}, radius);
  Cloud rest;
  for (size_t k = 0; k < cloud.points.size(); ++k) {
    if (any_holds(planes, cloud.points[k])) continue;
    rest.points.push_back(cloud.points[k]);
    rest.areas.push_back(cloud.areas[k]);
  }
  if (planes.empty() || std::ssize(rest.points) < fewest_cloud_points) return;
  warnings.push_back({.text = fmt::format("left out {} of {} points, which lie on a plane wider than the mesh",
                                          cloud.points.size() - rest.points.size(), cloud.points.size()),
                      .argument = "input.points"});
  rest.frame = ball_around(rest.points);
  capture.points = Mesh{.positions = rest.points};
  capture.cloud = std::move(rest);
}

}  // namespace

Capture without_clutter(Capture capture, const PoseModel& model, const PoseOptions& options, Warnings& warnings) {
  const auto radius = options.scaled ? std::nullopt : std::optional(model.frame().scale);
  parallel_for(capture.device.threads(), capture.use.depth ? std::ssize(capture.fitted) : 0, [&](int64_t k) {
    const int view = capture.fitted[k];
    if (!capture.images[view].depth.empty())
      clear_view(capture.scene.views[view].camera, capture.images[view], radius, capture.has_own_mask[view]);
  });
  if (capture.cloud && radius) clear_scan(capture, *capture.cloud, *radius, warnings);
  return capture;
}

}  // namespace penumbra::internal
