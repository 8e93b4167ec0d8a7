#include "fit/cameras/photo_tracker.h"

#include "compute/math/random.h"
#include "compute/runtime/parallel.h"
#include "fit/cameras/patch_alignment.h"
#include "fit/statistics.h"

namespace penumbra::internal {
namespace {

constexpr int neighbour_count = 10;

Vec2d mapped(const Mat3d& map, const Vec2d& pixel) { return (map * Vec3d{pixel.x, pixel.y, 1}).xy(); }

/// Nothing unless the depths around the pixel are all there, and lie near one plane.
std::optional<Track> seed_at(const Camera& camera, const float* depths, int stride, const Vec2i& pixel, double width) {
  constexpr double most_bend = 2;
  const auto point = [&](int x, int y) {
    const float depth = depths[(pixel.y + y) * stride + pixel.x + x];
    return point_at(camera, cast<double>(pixel + Vec2i{x, y}), depth > 0 ? depth : NAN);
  };
  const Vec3d middle = point(0, 0), left = point(-2, 0), right = point(2, 0), up = point(0, -2), down = point(0, 2);
  if (!(length(left + right - middle * 2.0) < most_bend * width &&
        length(up + down - middle * 2.0) < most_bend * width))
    return {};
  const Vec3d normal = normalized(cross(right - left, down - up));
  return Track{.point = middle, .normal = dot(normal, direction_to(camera, middle)) < 0 ? normal : -normal};
}

/// A weight in the steps `across` and `down`, as one in pixels.
Mat3d in_pixels(const Vec3f& weight, const Vec2d& across, const Vec2d& down) {
  const Mat3d to_steps = inverse(Mat3d{{{across.x, down.x, 0}, {across.y, down.y, 0}, {0, 0, 1}}});
  return transposed(to_steps) * Mat3d{{{weight.x, weight.y, 0}, {weight.y, weight.z, 0}, {}}} * to_steps;
}

}  // namespace

PhotoTracker::PhotoTracker(const Capture& capture, const Rig& rig, const std::vector<int>& views)
    : device_(capture.device), photos_(capture, views, rig.frame), numbers_(rig.cameras.size(), -1) {
  constexpr double least_degrees = 6;
  for (int k = 0; k < std::ssize(photos_.views); ++k) numbers_[photos_.views[k]] = k;
  for (const PhotoLevel& level : photos_.levels) {
    std::vector<Mat3d>& maps = to_level_.emplace_back(level.cameras.size());
    for (size_t k = 0; k < maps.size(); ++k)
      maps[k] = level.cameras[k].intrinsics * inverse(rig.cameras[photos_.views[k]].intrinsics);
  }
  neighbours_ = photos_.neighbours(neighbour_count, least_degrees);
}

StereoDepths PhotoTracker::match(const Rig& rig, size_t level, const Monitor& monitor) {
  const std::vector<RigCamera> rig_cameras = rig.rig_cameras();
  for (size_t at = level; at < photos_.levels.size(); ++at) {
    std::vector<Camera>& cameras = photos_.levels[at].cameras;
    for (size_t k = 0; k < cameras.size(); ++k) {
      const Camera& now = rig_cameras[photos_.views[k]].pinhole();
      cameras[k].intrinsics = to_level_[at][k] * now.intrinsics;
      cameras[k].rotation = now.rotation;
      cameras[k].translation = now.translation;
    }
    upload(device_, projections(cameras), photos_.levels[at].projections.span());
  }
  return match_stereo(device_, photos_, level, monitor.silent());
}

Tracks PhotoTracker::seeds(const Rig& rig, size_t level, const Monitor& monitor) {
  constexpr int64_t seeds_in_all = 2500, fewest_a_view = 50;
  const int64_t seeds_a_view = max(fewest_a_view, seeds_in_all / std::ssize(photos_.views));
  const std::vector<float> depths = download(device_, match(rig, level, monitor).depths);
  const PhotoLevel& photo = photos_.levels[level];
  Tracks tracks;
  Random random(0);
  for (int k = 0; k < photo.extent.views; ++k) {
    const float* own = &depths[photo.extent.index(k, 0, 0)];
    std::vector<Vec2i> pixels;
    for (int y = 2; y < photo.extent.height - 2; ++y) {
      for (int x = 2; x < photo.extent.width - 2; ++x) {
        if (own[y * photo.extent.width + x] > 0) pixels.push_back({x, y});
      }
    }
    random.shuffle(pixels);
    const int64_t end = std::ssize(tracks.list) + seeds_a_view;
    for (auto pixel = pixels.begin(); pixel != pixels.end() && std::ssize(tracks.list) < end; ++pixel) {
      if (std::optional<Track> seed = seed_at(photo.cameras[k], own, photo.extent.width, *pixel, photo.pixel))
        tracks.list.emplace_back(std::move(*seed)).measurements = {{.view = photos_.views[k]}};
    }
  }
  return tracks;
}

Tracks PhotoTracker::follow(const Rig& rig, const Tracks& tracks, size_t level) const {
  constexpr double least_facing = 0.3;
  const std::vector<RigCamera> rig_cameras = rig.rig_cameras();
  const std::vector<Mat3d>& to_level = to_level_[level];
  const auto faces = [&](const Track& track, int photo) {
    return -dot(track.normal, direction_to(rig_cameras[photos_.views[photo]].pinhole(), track.point)) > least_facing;
  };
  const auto pixel_of = [&](int photo, const Vec3d& point) {
    return mapped(to_level[photo], rig_cameras[photos_.views[photo]].measure(point).xy());
  };
  std::vector<PatchQuery> queries;
  std::vector<size_t> ends;
  const auto ask = [&](const Track& track) {
    const int view = track.measurements[0].view, own = numbers_[view];
    const Vec3d seen = rig_cameras[view].measure(track.point);
    const auto beside = [&](const Vec3d& step) {
      const Vec3d point = rig_cameras[view].point_at(seen + step / to_level[own][0].x),
                  ray = direction_to(rig_cameras[view].pinhole(), point);
      return point - ray * (dot(point - track.point, track.normal) / dot(ray, track.normal));
    };
    const Vec3d right = beside({1, 0, 0}), below = beside({0, 1, 0});
    for (int k = 0; k < neighbour_count && faces(track, own); ++k) {
      const int32_t other = neighbours_[own * neighbour_count + k];
      if (other < 0 || !faces(track, other)) continue;
      const Vec2d guess = pixel_of(other, track.point);
      queries.push_back({own, other, cast<float>(pixel_of(own, track.point)), cast<float>(guess),
                         cast<float>(pixel_of(other, right) - guess), cast<float>(pixel_of(other, below) - guess)});
    }
    ends.push_back(queries.size());
  };
  run_vectorized([&] { std::ranges::for_each(tracks.list, ask); });
  const std::vector<PatchMatch> matches = align_patches(device_, photos_.levels[level].greys(), queries);

  const auto measurement = [&](int photo, const Vec2f& pixel, const Vec3f& weight, const Vec2f& across,
                               const Vec2f& down) {
    const double scale = to_level[photo][0].x;
    const Vec2d at = mapped(inverse(to_level[photo]), cast<double>(pixel));
    return Measurement{photos_.views[photo],
                       {at.x, at.y, 0},
                       in_pixels(weight, cast<double>(across) / scale, cast<double>(down) / scale)};
  };
  Tracks followed;
  std::vector<double> angles;
  const auto answer = [&](size_t track) {
    Track found{.point = tracks.list[track].point, .normal = tracks.list[track].normal};
    for (size_t k = track > 0 ? ends[track - 1] : 0; k < ends[track]; ++k) {
      const auto [pixel, weight] = matches[k];
      if (weight == Vec3f{}) continue;
      const PatchQuery& query = queries[k];
      angles.push_back(photos_.degrees_between(query.from, query.to));
      if (found.measurements.empty())
        found.measurements.push_back(measurement(query.from, query.origin, weight, {1, 0}, {0, 1}));
      found.measurements.push_back(measurement(query.to, pixel, weight, query.across, query.down));
    }
    if (!found.measurements.empty()) followed.list.push_back(std::move(found));
  };
  run_vectorized([&] {
    for (size_t track = 0; track < ends.size(); ++track) answer(track);
  });
  // Between views that are far apart, a surface that is not flat shifts the matches, and shifts them all alike.
  constexpr double wide_degrees = 30;
  if (!angles.empty()) followed.noise_factor = 1.5 * (1 + std::pow(quantile(angles, 0.5) / wide_degrees, 3));
  return followed;
}

}  // namespace penumbra::internal
