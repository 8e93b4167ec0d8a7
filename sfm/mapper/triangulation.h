// A point from the rays of its track, some of which may be wrong.
#pragma once

#include <span>

#include "compute/math/random.h"
#include "compute/math/vec.h"

namespace penumbra::internal {

struct FeatureRay {
  /// The direction has length 1.
  Vec3d origin, direction;
  /// One over the deviation, in radians.
  double precision;
  int feature;

  /// In squared deviations. It is huge behind the camera.
  [[nodiscard]] double squared_error(const Vec3d& point) const {
    const double depth = dot(point - origin, direction);
    return depth > 0 ? squared_length(cross(point - origin, direction)) * square(precision / depth) : 1e30;
  }
};

/// The midpoint method, reweighted by depth so that it minimises the angles (Yang et al. 2019).
inline Vec3d intersection(std::span<const FeatureRay> rays) {
  Vec3d point{};
  for (int round = 0; round < 2; ++round) {
    Mat3d normal{};
    Vec3d right{};
    for (const auto& [origin, direction, precision, feature] : rays) {
      const double weight = square(precision) / (round == 0 ? 1 : squared_length(point - origin));
      for (int k = 0; k < 3; ++k) normal[k] += (Mat3d::identity()[k] - direction * direction[k]) * weight;
      right += (origin - direction * dot(origin, direction)) * weight;
    }
    point = inverse(normal) * right;
  }
  return point;
}

/// Keeps the most rays that meet within the tolerance, by RANSAC on pairs, and returns their point.
inline Vec3d robust_intersection(std::vector<FeatureRay>& rays, double tolerance) {
  constexpr int64_t most_samples = 12;
  const auto agreeing = [&](const Vec3d& point) {
    return std::ranges::count_if(rays,
                                 [&](const FeatureRay& ray) { return ray.squared_error(point) < square(tolerance); });
  };
  const int64_t count = std::ssize(rays);
  Vec3d best = intersection(rays);
  int64_t most = agreeing(best);
  if (most == count) return best;
  Random random(rays[0].feature);
  for (int64_t sample = 0; sample < min(most_samples, count * (count - 1) / 2) && most < count - 1; ++sample) {
    const int64_t first = sample % count, second = (first + 1 + (count == 3 ? 0 : random.below(count - 1))) % count;
    const Vec3d point = intersection(std::array{rays[first], rays[second]});
    if (const int64_t found = agreeing(point); found > most) best = point, most = found;
  }
  std::erase_if(rays, [&](const FeatureRay& ray) { return !(ray.squared_error(best) < square(tolerance)); });
  return rays.size() > 1 ? intersection(rays) : best;
}

}  // namespace penumbra::internal
