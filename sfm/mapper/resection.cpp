#include "sfm/mapper/resection.h"

#include "sfm/pairs/small_fit.h"

namespace penumbra::internal {
namespace {

struct Pose {
  Affine pose;
  double zoom = 1;
  bool finds_zoom = false;

  [[nodiscard]] Pose moved(const double* step) const {
    return {{turned(pose.linear, step), pose.shift + Vec3d{step[3], step[4], step[5]}},
            finds_zoom ? zoom * std::exp(step[6]) : zoom,
            finds_zoom};
  }
  /// In thirds of the tolerance.
  [[nodiscard]] Vec2d residual(const Sighting& sighting) const {
    const Vec3d seen = pose.linear * sighting.point + pose.shift;
    return (seen.xy() * (zoom / max(seen.z, 1e-9)) - sighting.ideal) * (3 * sighting.precision);
  }
  [[nodiscard]] double agreement(const Sighting& sighting) const {
    return max(0.0, 1 - squared_length(residual(sighting)) / 9);
  }
};

Mat3d triangle_frame(const Vec3d& a, const Vec3d& b, const Vec3d& c) {
  const Vec3d x = normalized(b - a), z = normalized(cross(x, c - a));
  return {{x, cross(z, x), z}};
}

/// The perspective-three-point problem (Grunert 1841). The first point's distance gives each other's by the law of
/// cosines, which leaves one equation in one unknown. Its roots are bracketed and bisected.
std::vector<Affine> three_point_poses(std::array<Sighting, 3> three, double zoom) {
  constexpr int brackets = 24, bisections = 20;
  const auto ray = [&](int k) { return normalized(Vec3d{three[k].ideal.x, three[k].ideal.y, zoom}); };
  const auto side = [&](int i, int j) { return length(three[i].point - three[j].point); };
  const auto farthest = [&](int k) { return side(0, k) / length(cross(ray(0), ray(k))); };
  if (farthest(2) < farthest(1)) std::swap(three[1], three[2]);
  const std::array rays{ray(0), ray(1), ray(2)};
  const double limit = farthest(1), near_side = side(0, 1), far_side = side(0, 2), opposite = square(side(1, 2));
  const double near_cosine = dot(rays[0], rays[1]), far_cosine = dot(rays[0], rays[2]);
  std::vector<Affine> poses;
  for (const double sign : {-1.0, 1.0}) {
    // As t goes from -1 to 1, the second point swings half a circle about the first.
    const auto corners = [&](double t) {
      const double first = limit * (1 - t * t) / (1 + t * t),
                   second = first * near_cosine + near_side * 2 * t / (1 + t * t);
      const double beyond = std::sqrt(max(0.0, square(far_side) - square(first) * (1 - square(far_cosine))));
      return std::array{rays[0] * first, rays[1] * second, rays[2] * (first * far_cosine + sign * beyond)};
    };
    const auto is_long = [&](double t) { return squared_length(corners(t)[1] - corners(t)[2]) > opposite; };
    for (int bracket = 0; bracket < brackets; ++bracket) {
      double low = 2.0 * bracket / brackets - 1, high = low + 2.0 / brackets;
      const bool starts_long = is_long(low);
      if (starts_long == is_long(high)) continue;
      for (int k = 0; k < bisections; ++k) (is_long((low + high) / 2) == starts_long ? low : high) = (low + high) / 2;
      const auto [a, b, c] = corners(low);
      const Mat3d rotation =
          transposed(triangle_frame(a, b, c)) * triangle_frame(three[0].point, three[1].point, three[2].point);
      if (b.z > 0 && c.z > 0 && determinant(rotation) > 0.5) poses.push_back({rotation, a - rotation * three[0].point});
    }
  }
  return poses;
}

}  // namespace

Resection resect(const std::vector<Sighting>& sightings, bool finds_zoom, Random random) {
  constexpr int fewest_samples = 30, most_samples = 600, zoom_samples = 4, steps = 6;
  constexpr size_t most_scored = 300;
  // Of the focal length, either way, in its logarithm.
  constexpr double zoom_range = 1.2;
  const std::vector<Sighting> scored = thinned(sightings, most_scored);
  const auto score_of = [&](const Pose& pose) {
    double sum = 0;
    run_vectorized([&] {
      for (const Sighting& sighting : scored) sum += pose.agreement(sighting);
    });
    return sum;
  };
  Pose best;
  double best_score = 0, best_sample = 0, needed = most_samples;
  for (int sample = 0; sample < clamp<double>(needed, fewest_samples, most_samples) * (finds_zoom ? zoom_samples : 1);
       ++sample) {
    const double zoom = finds_zoom && sample % 4 != 0 ? std::exp(random.uniform(-zoom_range, zoom_range)) : 1;
    std::vector<Affine> poses;
    run_vectorized([&] { poses = three_point_poses(random_sample<3>(scored, random), zoom); });
    for (const Affine& found : poses) {
      Pose pose{found, zoom, finds_zoom};
      const double score = score_of(pose);
      if (score <= best_sample) continue;
      best_sample = score;
      if (score > best_score) best = pose, best_score = score;
      fit_small<7>(pose, scored, steps);
      if (const double refined = score_of(pose);
          refined > best_score && std::fabs(std::log(pose.zoom)) < 1.5 * zoom_range)
        best = pose, best_score = refined;
      needed = samples_needed(best_score / static_cast<double>(scored.size()), 3);
    }
  }
  Resection found{best.pose, best.zoom};
  for (const Sighting& sighting : sightings) {
    if (best_score == 0 || best.agreement(sighting) == 0) continue;
    ++found.inliers;
    found.score += 1 / (1 + 4 * squared_length(best.residual(sighting)));
  }
  return found;
}

Resection resect_along(const std::vector<Sighting>& sightings, const Affine& pose, const Vec3d& step) {
  Resection best;
  for (const Sighting& sample : sightings) {
    const Vec3d ray{sample.ideal.x, sample.ideal.y, 1}, across = cross(ray, step);
    const double distance = -dot(cross(ray, pose(sample.point)), across) / squared_length(across);
    const Pose moved{{pose.linear, pose.shift + step * distance}};
    const auto inliers =
        std::ranges::count_if(sightings, [&](const Sighting& own) { return moved.agreement(own) > 0; });
    if (distance > 0 && inliers > best.inliers) best = {moved.pose, 1, static_cast<int>(inliers)};
  }
  return best;
}

}  // namespace penumbra::internal
