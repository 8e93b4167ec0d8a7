// Photos that are shaded by formulae.
#pragma once

#include <numbers>

#include "geometry/camera/ray.h"
#include "image/srgb.h"
#include "tests/fit/photographs.h"

namespace penumbra::internal::test {

/// From 0 to 1, with features about a tenth of a unit across.
inline double pattern(const Vec3d& point) {
  Random random(1);
  double sum = 0;
  for (int wave = 0; wave < 16; ++wave) {
    const Vec3d direction{random.uniform(-1, 1), random.uniform(-1, 1), random.uniform(-1, 1)};
    sum += std::sin(25 * dot(direction, point) + wave);
  }
  return clamp(0.5 + sum / 14, 0.0, 1.0);
}

/// Grey photos with masks. `shade(view, point, pixel)` is given no point on the background.
template <class Shade>
FitInput shaded_views(const Mesh& mesh, const std::vector<Camera>& cameras, const Shade& shade) {
  FitInput input = views_of(mesh, cameras, {.color = true, .mask = true, .depth = true});
  for (size_t view = 0; view < cameras.size(); ++view) {
    ViewImages& images = input.images[view];
    for (int y = 0; y < images.image.height; ++y) {
      for (int x = 0; x < images.image.width; ++x) {
        const Vec2d pixel{1.0 * x, 1.0 * y};
        const float depth = images.depth(y, x);
        const auto point = depth > 0 ? std::optional(point_at(cameras[view], pixel, depth)) : std::nullopt;
        std::fill_n(&images.image(y, x), 3, to_byte(static_cast<float>(shade(view, point, pixel))));
      }
    }
  }
  return input;
}

inline FitInput patterned(const Mesh& mesh, const std::vector<Camera>& cameras, double scale) {
  return shaded_views(mesh, cameras, [&](size_t, const std::optional<Vec3d>& point, const Vec2d&) {
    return point ? pattern(*point / scale) : 0;
  });
}

inline std::vector<double> distances(const std::vector<Vec3d>& points, const Mesh& mesh) {
  return Reference(device(), mesh, bounds(mesh)).measure(points).distances;
}

/// A ring of views of the origin at each elevation, in degrees.
inline std::vector<Camera> rings(const std::vector<double>& elevations, int count, int size, double distance = 3.2) {
  std::vector<Camera> cameras(elevations.size() * count);
  for (int k = 0; k < std::ssize(cameras); ++k) {
    const int ring = k / count;
    const double up = elevations[ring] * std::numbers::pi / 180,
                 around = (k + ring / 2.0) * 2 * std::numbers::pi / count;
    const Vec3d way{std::cos(up) * std::sin(around), std::sin(up), std::cos(up) * std::cos(around)};
    cameras[k] = look_at(way * distance, {}, {0, 1, 0}, size, size, 45);
  }
  return cameras;
}

inline Mesh placed(Mesh mesh, const Vec3d& place, const Vec3d& scale = {1, 1, 1}) {
  for (Vec3d& point : mesh.positions) point = point * scale + place;
  return mesh;
}

}  // namespace penumbra::internal::test
