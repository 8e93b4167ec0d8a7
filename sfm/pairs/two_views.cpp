#include "sfm/pairs/two_views.h"

#include <numbers>

#include "fit/statistics.h"
#include "sfm/pairs/small_fit.h"

namespace penumbra::internal {
namespace {

/// A match, in focal lengths from the photos' centres.
struct Points {
  Vec2d a, b;
  /// One over its deviation.
  double precision;
};

Vec3d ray_of(const Vec2d& point) { return {point.x, point.y, 1}; }

std::vector<Points> points_of(const FeatureSet& set, const PhotoPair& pair, const std::vector<Match>& matches,
                              const Vec2d& focals) {
  const FeaturePhoto &first = set.photos[pair.first], &second = set.photos[pair.second];
  std::vector<Points> points(matches.size());
  std::ranges::transform(matches, points.begin(), [&](const Match& match) {
    return Points{cast<double>(first.keypoints[match.first].position) / focals.x,
                  cast<double>(second.keypoints[match.second].position) / focals.y,
                  2 / (first.deviation(match.first) / focals.x + second.deviation(match.second) / focals.y)};
  });
  return points;
}

/// The unit vector v with the least v^T M v, by inverse iteration. Only the lower half of M is read.
template <int size>
Eigen::Matrix<double, size, 1> least_eigenvector(Eigen::Matrix<double, size, size> matrix) {
  matrix.diagonal().array() += 1e-13 * matrix.trace() + 1e-300;
  const auto factor = matrix.llt();
  Eigen::Matrix<double, size, 1> vector = Eigen::Matrix<double, size, 1>::LinSpaced(1, 2);
  for (int round = 0; round < 4; ++round) vector = factor.solve(vector).normalized();
  return vector;
}

/// The direction that is most nearly square to all the vectors.
Vec3d common_normal(std::span<const Vec3d> vectors) {
  Eigen::Matrix3d sum = Eigen::Matrix3d::Zero();
  for (const Vec3d& v : vectors) sum += Eigen::Vector3d(&v.x) * Eigen::RowVector3d(&v.x);
  const Eigen::Vector3d least = least_eigenvector(sum);
  return {least.x(), least.y(), least.z()};
}

/// Hartley 1997, with the rank brought down to 2 about the points' means.
Mat3d eight_point(std::span<const Points> points) {
  const auto count = static_cast<double>(points.size());
  Vec2d mean_a{}, mean_b{};
  for (const Points& match : points) mean_a += match.a / count, mean_b += match.b / count;
  double spread = 1e-300;
  for (const Points& match : points) spread += squared_length(match.a - mean_a) + squared_length(match.b - mean_b);
  const double scale = std::sqrt(4 * count / spread);
  const auto conditioner = [&](const Vec2d& mean) { return intrinsics_from({scale, scale}, mean * -scale); };
  Eigen::Matrix<double, 9, 9> sum = Eigen::Matrix<double, 9, 9>::Zero();
  for (const Points& match : points) {
    const Vec2d a = (match.a - mean_a) * scale, b = (match.b - mean_b) * scale;
    const std::array<double, 9> row{b.x * a.x, b.x * a.y, b.x, b.y * a.x, b.y * a.y, b.y, a.x, a.y, 1};
    for (int j = 0; j < 9; ++j) {
      for (int i = j; i < 9; ++i) sum(i, j) += row[i] * row[j];
    }
  }
  const Eigen::Matrix<double, 9, 1> f = least_eigenvector(sum);
  Mat3d matrix{{{f[0], f[1], f[2]}, {f[3], f[4], f[5]}, {f[6], f[7], f[8]}}};
  const Vec3d epipole = common_normal(matrix.rows);
  for (Vec3d& row : matrix.rows) row -= epipole * dot(row, epipole);
  return transposed(conditioner(mean_b)) * matrix * conditioner(mean_a);
}

/// In deviations. It leaves room for a lens's distortion.
constexpr double epipolar_tolerance = 3;

/// 1 for a match that agrees exactly, down to 0 for an outlier.
double agreement(const Mat3d& matrix, const Points& match) {
  const double error = epipolar_error(matrix, match.a, match.b) * match.precision / epipolar_tolerance;
  return error * error < 1 ? 1 - error * error : 0;
}

Mat3d fundamental_matrix(const std::vector<Points>& points, Random random) {
  constexpr int fewest_samples = 24, most_samples = 500, sample_size = 8;
  const auto score_of = [&](const Mat3d& matrix) {
    double sum = 0;
    run_vectorized([&] {
      for (const Points& match : points) sum += agreement(matrix, match);
    });
    return sum;
  };
  Mat3d best{};
  double best_score = 0, best_sample = 0, needed = most_samples;
  for (int sample = 0; sample < clamp<double>(needed, fewest_samples, most_samples); ++sample) {
    Mat3d matrix = eight_point(random_sample<sample_size>(points, random));
    double score = score_of(matrix);
    if (score <= best_sample) continue;
    best_sample = score;
    for (double before = 0; score > 1.01 * before;) {
      if (score > best_score) best = matrix, best_score = score;
      std::vector<Points> inliers;
      std::ranges::copy_if(points, std::back_inserter(inliers),
                           [&](const Points& match) { return agreement(matrix, match) > 0; });
      if (inliers.size() <= sample_size) break;
      matrix = eight_point(inliers);
      before = std::exchange(score, score_of(matrix));
    }
    needed = samples_needed(best_score / static_cast<double>(points.size()), sample_size);
  }
  return best;
}

/// A camera that turns about its centre, and whose focal lengths are not quite as guessed.
struct Turn {
  /// In focal lengths: the scale of the loss.
  static constexpr double scale = 0.01;
  Mat3d rotation;
  double first_focal = 1, second_focal = 1;

  [[nodiscard]] Turn moved(const double* step) const {
    return {turned(rotation, step), first_focal * std::exp(step[3]), second_focal * std::exp(step[3] + step[4])};
  }
  [[nodiscard]] Vec2d residual(const Points& match) const {
    const Vec3d ray = rotation * Vec3d{match.a.x, match.a.y, first_focal};
    return (ray.xy() * (second_focal / ray.z) - match.b) / scale;
  }
};

/// The rotation that takes the middle of the first points to that of the second, and rolls them to suit.
Mat3d rough_turn(const std::vector<Points>& points) {
  Vec3d from{}, to{};
  for (const Points& match : points) from += ray_of(match.a), to += ray_of(match.b);
  const auto facing = [](const Vec3d& sum) {
    const Vec3d z = normalized(sum), x = normalized(cross({0, 1, 0}, z));
    return Mat3d{{x, cross(z, x), z}};
  };
  const Mat3d first = facing(from), second = facing(to);
  Vec2d roll{1e-30, 0};
  for (const Points& match : points) {
    const Vec2d a = (first * ray_of(match.a)).xy(), b = (second * ray_of(match.b)).xy();
    roll += Vec2d{dot(a, b), cross(a, b)};
  }
  roll = normalized(roll);
  return transposed(second) * Mat3d{{{roll.x, -roll.y, 0}, {roll.y, roll.x, 0}, {0, 0, 1}}} * first;
}

double parallax_of(const std::vector<Points>& points) {
  constexpr int steps = 12;
  Turn turn{rough_turn(points)};
  fit_small<5>(turn, points, steps);
  std::vector<double> left(points.size());
  std::ranges::transform(points, left.begin(), [&](const Points& match) { return length(turn.residual(match)); });
  return quantile(left, 0.75) * Turn::scale;
}

struct Motion {
  Affine pose;
  Mat3d essential = essential_matrix(pose);

  [[nodiscard]] Motion moved(const double* step) const {
    const Vec3d t = pose.shift, u = normalized(cross(t, std::fabs(t.z) < 0.7 ? Vec3d{0, 0, 1} : Vec3d{1, 0, 0}));
    return {{turned(pose.linear, step), normalized(t + u * step[3] + cross(t, u) * step[4])}};
  }
  [[nodiscard]] Vec2d residual(const Points& match) const {
    return {epipolar_error(essential, match.a, match.b) * match.precision, 0};
  }
  /// 1 if the match's point is in front of both cameras, -1 if it is behind both, and otherwise 0.
  [[nodiscard]] int side(const Points& match) const {
    const Vec3d a = pose.linear * ray_of(match.a), b = ray_of(match.b), normal = cross(a, b);
    return (dot(cross(b, pose.shift), normal) > 0 ? 1 : 0) - (dot(cross(a, pose.shift), normal) > 0 ? 0 : 1);
  }
};

/// The local optimum from a rotation, and its cost.
std::pair<double, Affine> descend_from(const Mat3d& rotation, const std::vector<Points>& points) {
  constexpr int steps = 30;
  constexpr double cost_behind = 3;
  std::vector<Vec3d> normals(points.size());
  std::ranges::transform(points, normals.begin(),
                         [&](const Points& match) { return cross(rotation * ray_of(match.a), ray_of(match.b)); });
  Motion motion{{rotation, common_normal(normals)}};
  const double cost = fit_small<5>(motion, points, steps);
  const auto on_side = [&](int side) {
    return std::ranges::count_if(points, [&](const Points& match) { return motion.side(match) == side; });
  };
  const auto ahead = on_side(1), behind = on_side(-1);
  if (behind > ahead) motion.pose.shift = -motion.pose.shift;
  return {cost + cost_behind * static_cast<double>(std::ssize(points) - max(ahead, behind)), motion.pose};
}

}  // namespace

ViewPair verify(const FeatureSet& set, PhotoPair pair) {
  constexpr size_t most_scored = 400, most_turned = 64;
  ViewPair verified{std::move(pair)};
  if (verified.matches.size() < least_inliers) return verified;
  const Vec2d focals{set.lenses[set.photos[verified.first].lens].focal,
                     set.lenses[set.photos[verified.second].lens].focal};
  const std::vector<Points> points = points_of(set, verified, verified.matches, focals);
  const Mat3d matrix = fundamental_matrix(thinned(points, most_scored), Random(verified.first, verified.second));
  run_vectorized([&] {
    for (size_t k = 0; k < points.size(); ++k) {
      if (agreement(matrix, points[k]) > 0) verified.inliers.push_back(verified.matches[k]);
    }
  });
  if (verified.inliers.size() < max<size_t>(least_inliers, points.size() / 4)) {
    verified.inliers.clear();
  } else {
    verified.parallax =
        parallax_of(points_of(set, verified, thinned(verified.inliers, most_turned), focals)) * focals.y;
  }
  return verified;
}

// Starts that go round the scene in each direction reach the optima that a five-point solver would list, and need no
// special case for a plane.
std::vector<Affine> relative_poses(const FeatureSet& set, const ViewPair& pair, double first_focal,
                                   double second_focal) {
  constexpr int directions = 8;
  constexpr size_t most_points = 100, most_poses = 3;
  const std::vector<Points> points =
      points_of(set, pair, thinned(pair.inliers, most_points), {first_focal, second_focal});
  const Mat3d rough = rough_turn(points);
  std::vector<std::pair<double, Affine>> optima{descend_from(rough, points)};
  for (int k = 0; k < 2 * directions; ++k) {
    const double angle = k % 2 == 0 ? 0.2 : 0.6, heading = std::numbers::pi * k / directions;
    const Vec3d orbit{angle * std::cos(heading), angle * std::sin(heading), 0};
    optima.push_back(descend_from(turned(rough, &orbit.x), points));
  }
  std::ranges::stable_sort(optima, {}, &std::pair<double, Affine>::first);
  const double worst = 2 * optima[0].first + 0.3 * static_cast<double>(points.size());
  std::vector<Affine> poses;
  for (const std::pair<double, Affine>& optimum : optima) {
    const auto is_same = [&](const Affine& other) { return dot(other.shift, optimum.second.shift) > 0.95; };
    if (optimum.first <= worst && poses.size() < most_poses && std::ranges::none_of(poses, is_same))
      poses.push_back(optimum.second);
  }
  return poses;
}

}  // namespace penumbra::internal
