#include "fit/cameras/outlines.h"

#include <numbers>

#include "compute/algorithm/disjoint_sets.h"
#include "compute/runtime/parallel.h"

namespace penumbra::internal {
namespace {

using Corner = Outlines::Corner;

struct Run {
  int y, left, right;
};

/// The object's pixels, from `left` to `right` in each run, without the specks that lie apart.
std::vector<Run> runs_of(const ViewImages& images) {
  constexpr double least_share = 0.01;
  const PixelBox box = mask_box(images);
  std::vector<Run> runs;
  DisjointSets parts;
  size_t above = 0;
  for (int y = box.top; y < box.bottom; ++y) {
    for (int x = box.left; x < box.right; ++x) {
      if (!is_object(images, y, x)) continue;
      const int left = x;
      while (x + 1 < box.right && is_object(images, y, x + 1)) ++x;
      runs.push_back({y, left, x});
      const int32_t own = parts.add();
      while (runs[above].y < y - 1 || (runs[above].y == y - 1 && runs[above].right < left - 1)) ++above;
      for (size_t k = above; runs[k].y < y && runs[k].left <= x + 1; ++k) parts.join(own, static_cast<int32_t>(k));
    }
  }
  std::vector<double> areas(runs.size());
  for (int32_t k = 0; k < std::ssize(runs); ++k) areas[parts.root(k)] += runs[k].right - runs[k].left + 1;
  const double least = runs.empty() ? 0 : least_share * std::ranges::max(areas);
  std::vector<Run> kept;
  for (int32_t k = 0; k < std::ssize(runs); ++k) {
    if (areas[parts.root(k)] >= least) kept.push_back(runs[k]);
  }
  return kept;
}

/// Where the coverage falls to a half, from a pixel of the object towards one that is not.
Corner boundary_point(const ViewImages& images, const Vec2i& inside, const Vec2i& step_out) {
  // A mask that was cut off, or resampled, is unsure this near its end.
  constexpr int margin = 2;
  const auto is_unknown = [&](const Vec2i& at) {
    return min(at.x, at.y) < 0 || at.x >= images.mask.width || at.y >= images.mask.height ||
           (!images.ignore.empty() && images.ignore(at.y, at.x) != 0);
  };
  bool cut = is_unknown(inside + step_out);
  for (const Vec2i& step : {Vec2i{margin, 0}, {-margin, 0}, {0, margin}, {0, -margin}})
    cut = cut || is_unknown(inside + step);
  const double coverage =
      cut ? 0 : images.mask(inside.y, inside.x) + images.mask(inside.y + step_out.y, inside.x + step_out.x);
  return {cast<double>(inside) + cast<double>(step_out) * (cut ? 0.5 : coverage / UINT8_MAX - 0.5), cut};
}

/// Andrew's monotone chain.
std::vector<Corner> convex_hull(std::vector<Corner> corners) {
  std::ranges::sort(corners, {}, [](const Corner& corner) { return std::pair(corner.pixel.x, corner.pixel.y); });
  std::vector<Corner> hull;
  for (int half = 0; half < 2 && !corners.empty(); ++half) {
    const size_t first = hull.size();
    for (const Corner& corner : corners) {
      while (hull.size() >= first + 2 &&
             cross(hull.back().pixel - hull[hull.size() - 2].pixel, corner.pixel - hull.back().pixel) <= 0)
        hull.pop_back();
      hull.push_back(corner);
    }
    hull.pop_back();
    std::ranges::reverse(corners);
  }
  return hull;
}

/// A row's end places an outline well only where that is steep, and a column's where it is level.
std::vector<Corner> hull_of(const ViewImages& images) {
  const std::vector<Run> runs = runs_of(images);
  std::vector<Corner> corners;
  std::vector<Vec2i> columns(images.mask.width, {-1, -1});
  for (size_t k = 0; k < runs.size(); ++k) {
    const auto [y, left, right] = runs[k];
    if (k == 0 || runs[k - 1].y < y) corners.push_back(boundary_point(images, {left, y}, {-1, 0}));
    if (k + 1 == runs.size() || runs[k + 1].y > y) corners.push_back(boundary_point(images, {right, y}, {1, 0}));
    for (int x = left; x <= right; ++x) columns[x] = {columns[x].x < 0 ? y : columns[x].x, y};
  }
  for (int x = 0; x < images.mask.width; ++x) {
    if (columns[x].x >= 0)
      corners.insert(corners.end(), {boundary_point(images, {x, columns[x].x}, {0, -1}),
                                     boundary_point(images, {x, columns[x].y}, {0, 1})});
  }
  return convex_hull(std::move(corners));
}

/// The planes through two cameras. A point's is told by its height over the one through the origin.
class EpipolarPencil {
 public:
  EpipolarPencil(const Camera& a, const Camera& b)
      : parallel_(a.orthographic && b.orthographic), eye_((a.orthographic ? b : a).eye()) {
    const Vec3d axis = a.orthographic ? a.rotation[2] : b.orthographic ? b.rotation[2] : b.eye() - a.eye();
    up_ = normalized(cross(axis, parallel_ ? b.rotation[2] : eye_));
    out_ = normalized(cross(axis, up_));
  }

  /// The lowest and the highest of the points. Nothing if the cameras' line passes near or among them.
  [[nodiscard]] std::optional<std::array<size_t, 2>> tangent_points(const std::vector<Vec3d>& points) const {
    constexpr double least_distance = 0.1;
    std::array<size_t, 2> found{};
    Vec2d range{INFINITY, -INFINITY};
    for (size_t k = 0; k < points.size(); ++k) {
      const double distance = parallel_ ? 1 : dot(out_, points[k] - eye_);
      if (distance < least_distance) return {};
      const double height = dot(up_, points[k]) / distance;
      if (height < range.x) found[0] = k;
      if (height > range.y) found[1] = k;
      range = {min(range.x, height), max(range.y, height)};
    }
    return found;
  }

 private:
  bool parallel_;
  Vec3d eye_, up_, out_;
};

/// The place on the first camera's line of sight through `a` that is nearest to the second's through `b`.
Vec3d triangulated(const Camera& first, const Vec3d& a, const Camera& second, const Vec3d& b) {
  const Vec3d along = direction_to(first, a), other = direction_to(second, b);
  const Vec3d across = along - other * dot(along, other);
  return a + along * clamp(dot(b - a, across) / max(squared_length(across), 1e-9), -working_radius, working_radius);
}

template <class Make>
Tracks gather(int threads, size_t count, double noise_factor, const Make& make) {
  std::vector<std::vector<Track>> parts(count);
  parallel_for(threads, std::ssize(parts), [&](int64_t k) { run_vectorized([&] { make(k, parts[k]); }); });
  Tracks tracks{.noise_factor = noise_factor};
  for (std::vector<Track>& part : parts) std::ranges::move(part, std::back_inserter(tracks.list));
  return tracks;
}

}  // namespace

Outlines::Outlines(const Capture& capture, const std::vector<int>& views) : threads_(capture.device.threads()) {
  std::ranges::copy_if(views, std::back_inserter(views_), [&](int view) { return !capture.images[view].mask.empty(); });
  hulls_.resize(views_.size());
  parallel_for(threads_, std::ssize(views_), [&](int64_t k) { hulls_[k] = hull_of(capture.images[views_[k]]); });
}

Outlines Outlines::inset(double pixels) const {
  Outlines moved = *this;
  for (size_t view = 0; view < hulls_.size(); ++view) {
    const std::vector<Corner>& hull = hulls_[view];
    for (size_t k = 0; k < hull.size(); ++k) {
      const Vec2d along = normalized(normalized(hull[(k + 1) % hull.size()].pixel - hull[k].pixel) +
                                     normalized(hull[k].pixel - hull[(k + hull.size() - 1) % hull.size()].pixel));
      moved.hulls_[view][k].pixel += Vec2d{-along.y, along.x} * pixels;
    }
  }
  return moved;
}

Tracks Outlines::between_views(const Rig& rig) const {
  constexpr int64_t most_partners = 60;
  // Of 6 degrees. Nearer views place a point too vaguely along their lines of sight.
  constexpr double least_sine = 0.1;
  constexpr Mat3d in_image{{{1, 0, 0}, {0, 1, 0}, {}}};
  const std::vector<RigCamera> rig_cameras = rig.rig_cameras();
  const int64_t count = std::ssize(views_), stride = divide_up(count, most_partners);
  std::vector<std::vector<Vec3d>> points(count);
  parallel_for(threads_, count, [&](int64_t k) {
    const RigCamera& eye = rig_cameras[views_[k]];
    for (const Corner& corner : hulls_[k])
      points[k].push_back(eye.point_at({corner.pixel.x, corner.pixel.y, eye.measure({}).z}));
  });
  return gather(threads_, count, 4, [&](int64_t own, std::vector<Track>& tracks) {
    const Camera& camera = rig_cameras[views_[own]].pinhole();
    for (int64_t other = own + 1; other < count; other += stride) {
      const Camera& partner = rig_cameras[views_[other]].pinhole();
      if (length(cross(direction_to(camera, {}), direction_to(partner, {}))) < least_sine) continue;
      const EpipolarPencil pencil(camera, partner);
      const auto ours = pencil.tangent_points(points[own]), theirs = pencil.tangent_points(points[other]);
      for (int end = 0; end < 2 && ours && theirs; ++end) {
        const Corner a = hulls_[own][(*ours)[end]], b = hulls_[other][(*theirs)[end]];
        if (a.cut || b.cut) continue;
        tracks.push_back(
            {.point = triangulated(camera, points[own][(*ours)[end]], partner, points[other][(*theirs)[end]]),
             .measurements = {{views_[own], {a.pixel.x, a.pixel.y, 0}, in_image},
                              {views_[other], {b.pixel.x, b.pixel.y, 0}, in_image}}});
      }
    }
  });
}

Tracks Outlines::against(const Rig& rig, const std::vector<Vec3d>& points) const {
  constexpr int directions = 96;
  constexpr Mat3d fixed{{{1e12, 0, 0}, {0, 1e12, 0}, {0, 0, 1e12}}};
  const std::vector<RigCamera> rig_cameras = rig.rig_cameras();
  return gather(threads_, views_.size(), 3, [&](int64_t k, std::vector<Track>& tracks) {
    const RigCamera& eye = rig_cameras[views_[k]];
    std::vector<Vec3d> seen(points.size());
    std::ranges::transform(points, seen.begin(), [&](const Vec3d& point) { return eye.measure(point); });
    if (std::ranges::any_of(seen, [](const Vec3d& at) { return at.z <= 0; })) return;
    for (int direction = 0; direction < directions; ++direction) {
      const double angle = 2 * std::numbers::pi * direction / directions;
      const Vec2d normal{std::cos(angle), std::sin(angle)};
      const Corner corner = std::ranges::max(hulls_[k], {}, [&](const Corner& one) { return dot(normal, one.pixel); });
      if (corner.cut) continue;
      const auto farthest =
          std::ranges::max_element(seen, {}, [&](const Vec3d& at) { return normal.x * at.x + normal.y * at.y; });
      tracks.push_back(
          {.point = points[farthest - seen.begin()],
           .measurements = {{views_[k], {corner.pixel.x, corner.pixel.y, 0}, outer_product({normal.x, normal.y, 0})}},
           .anchor_weight = fixed});
    }
  });
}

}  // namespace penumbra::internal
