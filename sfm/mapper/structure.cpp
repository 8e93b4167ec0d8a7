#include "sfm/mapper/structure.h"

#include <numeric>

#include "compute/algorithm/sampling.h"
#include "compute/runtime/parallel.h"
#include "fit/statistics.h"
#include "sfm/mapper/triangulation.h"

namespace penumbra::internal {
namespace {

/// The sine of 1.5 degrees. Rays that are more nearly parallel leave their point's depth open.
constexpr double least_angle = 0.026;

/// About the widest angle between two rays, as its sine below a right angle.
double spread_of(const std::vector<FeatureRay>& rays) {
  const auto furthest = [&](const Vec3d& from) {
    return std::ranges::min(rays, {}, [&](const FeatureRay& ray) { return dot(ray.direction, from); }).direction;
  };
  const Vec3d one = furthest(rays[0].direction);
  return length(one - furthest(one));
}

}  // namespace

Structure::Structure(const FeatureTracks& tracks, Placements given, int threads)
    : placements(std::move(given)),
      tracks_(&tracks),
      threads_(threads),
      points_(tracks.size()),
      is_inlier_(tracks.features().size()) {}

void Structure::triangulate(double tolerance, const std::vector<int>* photos) {
  constexpr int chunk = 256;
  const std::vector<RigCamera> cameras = placements.cameras();
  const std::vector<Feature>& features = tracks_->features();
  std::vector<bool> is_wanted(points_.size(), photos == nullptr);
  for (const int photo : photos != nullptr ? *photos : std::vector<int>()) {
    for (const int feature : tracks_->of_photo(photo)) is_wanted[features[feature].track] = true;
  }
  const auto find_point = [&](int track, std::vector<FeatureRay>& rays) {
    rays.clear();
    for (int k = tracks_->start(track); k < tracks_->start(track + 1); ++k) {
      is_inlier_[k] = 0;
      if (!placements.poses[features[k].photo]) continue;
      const RigCamera& camera = cameras[features[k].photo];
      const Vec3d eye = camera.pinhole().eye();
      rays.push_back({eye, normalized(features[k].seen_by(camera) - eye),
                      features[k].precision * camera.pinhole().intrinsics[0].x, k});
    }
    if (rays.size() < 2) return Point{};
    Point point{robust_intersection(rays, tolerance)};
    if (rays.size() < 2 || !(spread_of(rays) > least_angle)) return Point{};
    point.inliers = static_cast<int>(rays.size());
    point.angle = static_cast<float>(spread_of(rays));
    double sum = 0;
    for (const FeatureRay& ray : rays) {
      is_inlier_[ray.feature] = 1;
      sum += 1 / (1 + ray.squared_error(point.position));
    }
    // A point has three unknowns, and a feature two equations.
    point.score = static_cast<float>(sum * (1 - 1.5 / point.inliers));
    return point;
  };
  parallel_for(threads_, divide_up(tracks_->size(), chunk), [&](int64_t task) {
    std::vector<FeatureRay> rays;
    run_vectorized([&] {
      for (auto track = static_cast<int>(task * chunk); track < min<int64_t>(tracks_->size(), (task + 1) * chunk);
           ++track) {
        if (is_wanted[track]) points_[track] = find_point(track, rays);
      }
    });
  });
}

std::vector<Track> Structure::sample(const std::vector<int>& photos, int count) const {
  // Beyond this length a track is no better, and costs its square.
  constexpr int long_enough = 6, longest = 16;
  const std::vector<Feature>& features = tracks_->features();
  // A photo takes some tracks for each other photo that it shares any with, so that weak links stay in the sample.
  constexpr int per_link = 6;
  std::vector<std::vector<int>> chosen(photos.size());
  parallel_for(threads_, std::ssize(photos), [&](int64_t k) {
    std::vector<std::pair<uint64_t, int>> own;
    for (const int feature : tracks_->of_photo(photos[k])) {
      const int track = features[feature].track;
      const uint64_t shortfall = max(0, long_enough - points_[track].inliers);
      if (is_inlier_[feature] != 0) own.emplace_back(shortfall << 32 | Random(track).bits() >> 32, track);
    }
    std::ranges::sort(own);
    std::vector<int> links(placements.poses.size());
    for (const auto& [key, track] : own) {
      bool is_needed = std::ssize(chosen[k]) < count;
      for (int other = tracks_->start(track); other < tracks_->start(track + 1); ++other)
        is_needed |= is_inlier_[other] != 0 && links[features[other].photo]++ < per_link;
      if (is_needed) chosen[k].push_back(track);
    }
  });
  std::vector<bool> is_chosen(points_.size());
  for (const std::vector<int>& own : chosen) {
    for (const int track : own) is_chosen[track] = true;
  }
  std::vector<int> numbers;
  for (int track = 0; track < tracks_->size(); ++track) {
    if (is_chosen[track]) numbers.push_back(track);
  }
  std::vector<Track> tracks(numbers.size());
  parallel_for(threads_, threads_, [&](int64_t part) {
    for (size_t k = part * numbers.size() / threads_; k < (part + 1) * numbers.size() / threads_; ++k) {
      const Point& point = points_[numbers[k]];
      tracks[k] = {.point = point.position};
      tracks[k].measurements.reserve(min(point.inliers, longest));
      int spacing = static_cast<int>(Random(numbers[k]).below(point.inliers));
      for (int feature = tracks_->start(numbers[k]); feature < tracks_->start(numbers[k] + 1); ++feature) {
        if (is_inlier_[feature] != 0) spacing += longest;
        if (is_inlier_[feature] == 0 || spacing < point.inliers) continue;
        spacing -= point.inliers;
        const auto& [position, precision, photo, track] = features[feature];
        const double weight = square(precision);
        tracks[k].measurements.push_back({photo, {position.x, position.y, 0}, {{{weight, 0, 0}, {0, weight, 0}, {}}}});
      }
    }
  });
  return tracks;
}

void Structure::normalize() {
  constexpr size_t enough = 500;
  std::vector<Vec3d> positions;
  for (const Point& point : points_) {
    if (point.inliers > 0) positions.push_back(point.position);
  }
  if (positions.empty()) return;
  positions = thinned(positions, enough);
  Vec3d centre{};
  std::vector<double> values(positions.size()), distances;
  for (int axis = 0; axis < 3; ++axis) {
    std::ranges::transform(positions, values.begin(), [&](const Vec3d& position) { return position[axis]; });
    centre[axis] = quantile(values, 0.5);
  }
  for (std::optional<Affine>& pose : placements.poses) {
    if (pose) distances.push_back(length(pose->shift += pose->linear * centre));
  }
  const double scale = 1 / quantile(distances, 0.5);
  for (std::optional<Affine>& pose : placements.poses) {
    if (pose) pose->shift *= scale;
  }
  for (Point& point : points_) point.position = (point.position - centre) * scale;
}

void Structure::refine(double tolerance, int count, AdjustOptions options) {
  triangulate(tolerance);
  normalize();
  const std::vector<int> placed = placements.placed();
  std::vector<Track> tracks = sample(placed, count);
  options.threads = threads_;
  adjust(placements, tracks, placed, options);
}

int Structure::inliers(int photo) const {
  return static_cast<int>(std::ranges::count_if(tracks_->of_photo(photo), [&](int k) { return is_inlier_[k] != 0; }));
}

double Structure::score() const {
  return std::accumulate(points_.begin(), points_.end(), 0.0,
                         [](double sum, const Point& point) { return sum + point.score; });
}

double Structure::median_angle() const {
  std::vector<double> angles;
  for (const Point& point : points_) {
    if (point.inliers > 0) angles.push_back(point.angle);
  }
  return angles.empty() ? 0 : quantile(angles, 0.5);
}

}  // namespace penumbra::internal
