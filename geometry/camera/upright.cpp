#include "geometry/camera/upright.h"

#include <algorithm>
#include <array>
#include <numbers>

#include "compute/math/random.h"
#include "compute/runtime/parallel.h"
#include "geometry/camera/camera.h"
#include "geometry/camera/ray.h"
#include "penumbra/error.h"

namespace penumbra::internal {
namespace {

/// In the region's radius: how far a point of the support may lie from it, and how far the centre below it.
constexpr double support_tolerance = 0.012, deepest_centre = 0.05;

void add_outer_product(const Vec3d& vector, double weight, Mat3d& sum) {
  for (int row = 0; row < 3; ++row) sum[row] += vector * (weight * vector[row]);
}

/// The unit vector near `guess` with the least quadratic form, by a step of inverse iteration.
Vec3d least_direction(Mat3d form, const Vec3d& guess, double damping) {
  for (int axis = 0; axis < 3; ++axis) form[axis][axis] += damping;
  return normalized(inverse(form) * guess);
}

Vec3d any_perpendicular(const Vec3d& unit) {
  return normalized(cross(unit, std::fabs(unit.z) < 0.9 ? Vec3d{0, 0, 1} : Vec3d{1, 0, 0}));
}

/// Tukey's weight, lessened far from the centre, so that a table outranks the floor around it.
double inlier_weight(const Support& plane, const Vec3d& point) {
  return square(max(0.0, 1 - square(plane.height(point) / support_tolerance))) / (1 + squared_length(point));
}

Support refitted(const Support& plane, const std::vector<Vec3d>& points) {
  Vec3d mean{};
  double total = 0;
  for (const Vec3d& point : points) mean += point * inlier_weight(plane, point), total += inlier_weight(plane, point);
  mean = mean / total;
  Mat3d scatter{};
  for (const Vec3d& point : points) add_outer_product(point - mean, inlier_weight(plane, point) / total, scatter);
  const Vec3d up = least_direction(scatter, plane.up, 1e-9);
  return {up, dot(up, mean)};
}

/// The mean distance of the plane's points from its normal through the origin.
double reach_of(const Support& plane, const std::vector<Vec3d>& points) {
  Vec2d sum{};
  for (const Vec3d& point : points) sum += Vec2d{length(cross(point, plane.up)), 1} * inlier_weight(plane, point);
  return sum.x / sum.y;
}

/// Whether the plane's points lie in most of the sectors around the origin.
bool surrounds_origin(const Support& plane, const std::vector<Vec3d>& points) {
  constexpr int sectors = 8, fewest_sectors = 5;
  constexpr double least_share = 0.002, least_points = 2;
  const Vec3d across = any_perpendicular(plane.up), along = cross(plane.up, across);
  std::array<double, sectors> sums{};
  for (const Vec3d& point : points) {
    const double turn = std::atan2(dot(point, along), dot(point, across)) / (2 * std::numbers::pi) + 1;
    sums[static_cast<int>(turn * sectors) % sectors] += inlier_weight(plane, point);
  }
  const double least = max(least_points, least_share * static_cast<double>(points.size()));
  return std::ranges::count_if(sums, [&](double sum) { return sum > least; }) >= fewest_sectors;
}

}  // namespace

std::optional<Support> find_support(const std::vector<Vec3d>& points, const std::vector<Camera>& cameras,
                                    const Frame& region, const std::vector<Vec2d>& photo_ups, int threads) {
  constexpr int trials = 3000, refits = 6;
  constexpr int64_t scored_points = 1500, fewest_points = 30;
  // Of the cameras, those that must look down on it; and of the points' weights, those that must lie on it.
  constexpr double least_above = 0.8, least_share = 0.015;
  // A plane with points below it may be a side of the subject. It needs this many times as much, and a cosine
  // with the cameras' up.
  constexpr double doubt = 4, most_below = 0.02, least_cosine = 0.9;
  // A support hides what is right under it, and at most mirrors some. A plane that has more points there than this
  // many times its own cuts through the subject.
  constexpr double most_under = 1.3;
  // Any plane must reach beyond a thing that the photos show whole, and one that is beyond doubt as far as a plate
  // does.
  constexpr double least_reach = 0.42, least_plate = 0.3;
  std::vector<Vec3d> near;
  for (const Vec3d& point : points) {
    if (length(point - region.centre) < 1.5 * region.scale) near.push_back(region.to_local(point));
  }
  if (std::ssize(near) < fewest_points) return {};
  Random random(0);
  random.shuffle(near);
  const std::vector<Vec3d> scored(near.begin(), near.begin() + min(std::ssize(near), scored_points));
  const auto is_seen_from_above = [&](const Support& plane) {
    const Vec3d foot = region.to_world(plane.up * plane.level);
    const auto above = std::ranges::count_if(
        cameras, [&](const Camera& camera) { return dot(direction_to(camera, foot), plane.up) < 0; });
    return static_cast<double>(above) >= least_above * static_cast<double>(cameras.size());
  };
  std::optional<Support> best;
  double best_score = 0;
  for (const Vec3d& point : scored) best_score += least_share / (1 + squared_length(point));
  const double least_if_doubted = doubt * best_score;
  const Vec3d suggested_up = camera_up(cameras, photo_ups);
  std::vector<Support> planes;
  for (int trial = 0; trial < trials; ++trial) {
    const auto any = [&] { return near[random.below(std::ssize(near))]; };
    const Vec3d first = any(), second = any(), third = any(), normal = normalized(cross(second - first, third - first));
    for (const Vec3d& up : {normal, -normal}) {
      if (dot(up, first) <= deepest_centre) planes.push_back({up, dot(up, first)});
    }
  }
  std::vector<double> scores(planes.size());
  parallel_for(threads, std::ssize(planes), [&](int64_t k) {
    if (!is_seen_from_above(planes[k])) return;
    double score = 0;
    for (const Vec3d& point : scored) score += inlier_weight(planes[k], point);
    scores[k] = score;
  });
  for (size_t k = 0; k < planes.size(); ++k) {
    const Support& plane = planes[k];
    if (scores[k] <= best_score || !surrounds_origin(plane, scored)) continue;
    const double reach = reach_of(plane, scored);
    double below = 0, under = 0;
    for (const Vec3d& point : scored) {
      if (plane.height(point) >= -4 * support_tolerance) continue;
      ++below;
      under += length(cross(point, plane.up)) < reach ? 1 : 0;
    }
    if (under > most_under * scores[k]) continue;
    const bool is_large = scores[k] > least_if_doubted,
               is_bare_below = below < most_below * static_cast<double>(scored.size());
    const bool is_likely = is_bare_below || (is_large && dot(plane.up, suggested_up) > least_cosine);
    if (is_likely && reach > (is_large && is_bare_below ? least_plate : least_reach))
      best_score = scores[k], best = plane;
  }
  if (!best) return {};
  for (int round = 0; round < refits; ++round) best = refitted(*best, near);
  return best->to_world(region);
}

Vec3d camera_up(const std::vector<Camera>& cameras, const std::vector<Vec2d>& photo_ups) {
  // How far a level photo's horizontal axis is usually tilted, as a sine.
  constexpr double usual_roll = 0.15;
  constexpr int rounds = 4;
  const auto axis = [&](size_t view, bool horizontal) {
    const Vec2d top = photo_ups.empty() ? Vec2d{0, -1} : photo_ups[view];
    const Vec2d shown = horizontal ? Vec2d{top.y, -top.x} : top;
    return cameras[view].rotation[0] * shown.x + cameras[view].rotation[1] * shown.y;
  };
  Vec3d mean{};
  for (size_t view = 0; view < cameras.size(); ++view) mean += axis(view, false);
  Vec3d up = mean = squared_length(mean) > 0 ? normalized(mean) : axis(0, false);
  for (int round = 0; round < rounds; ++round) {
    Mat3d form{};
    for (size_t view = 0; view < cameras.size(); ++view)
      add_outer_product(axis(view, true), 1 / (1 + square(dot(axis(view, true), up) / usual_roll)), form);
    up = least_direction(form, mean, square(usual_roll) * static_cast<double>(cameras.size()) / 4);
  }
  return up;
}

Affine standing(const std::vector<Vec3d>& points, const Vec3d& up, const Vec3d& front) {
  Vec3d right = cross(up, front);
  // The first column of the shortest rotation from +y to `up`, or of half a turn about x.
  if (length(right) < 1e-6)
    right = up.y > -1 + 1e-9 ? Vec3d{1, 0, 0} - (up + Vec3d{0, 1, 0}) * (up.x / (1 + up.y)) : Vec3d{1, 0, 0};
  right = normalized(right - up * dot(right, up));
  const Mat3d rotation{{right, up, cross(right, up)}};
  Box box;
  for (const Vec3d& point : points) box.include(rotation * point);
  return {rotation, -Vec3d{box.centre().x, box.low.y, box.centre().z}};
}

Affine standing_and_scaling(const std::vector<Vec3d>& points, const Vec3d& up, bool upright,
                            std::optional<double> height, const Vec3d& front) {
  const Affine motion = upright ? standing(points, up, front) : Affine{};
  if (!height) return motion;
  Box box;
  for (const Vec3d& point : points) box.include({dot(up, point), 0, 0});
  const double scale = *height / (box.high.x - box.low.x);
  if (!std::isnormal(scale)) throw Error("the mesh is flat, so it cannot be given a height");
  return Affine{{{{scale, 0, 0}, {0, scale, 0}, {0, 0, scale}}}} * motion;
}

Camera rolled(Camera camera, const Vec2d& up) {
  const Mat3d roll{{{-up.y, up.x, 0}, {-up.x, -up.y, 0}, {0, 0, 1}}};
  camera.rotation = roll * camera.rotation;
  camera.translation = roll * camera.translation;
  return camera;
}

Camera moved(const Camera& camera, const Affine& similarity) {
  const double scale = length(similarity.linear[0]);
  Camera result = in_frame(camera, {similarity.inverted().shift, 1 / scale});
  for (Vec3d& row : result.rotation.rows) row = similarity.linear * row / scale;
  return result;
}

}  // namespace penumbra::internal
