#include "geometry/camera/camera.h"

#include <numbers>

#include "penumbra/error.h"

namespace penumbra::internal {

Camera in_frame(const Camera& camera, const Frame& frame) {
  Camera local = camera;
  local.translation = (camera.rotation * frame.centre + camera.translation) / frame.scale;
  local.near /= frame.scale;
  local.far /= frame.scale;
  if (camera.orthographic) {
    local.intrinsics[0].x *= frame.scale;
    local.intrinsics[0].y *= frame.scale;
    local.intrinsics[1].y *= frame.scale;
  }
  return local;
}

Camera cropped(const Camera& camera, int left, int top, int width, int height) {
  Camera window = camera;
  window.width = width;
  window.height = height;
  window.intrinsics[0].z -= left;
  window.intrinsics[1].z -= top;
  return window;
}

Camera scaled(const Camera& camera, double factor) {
  // Keeps a product that should be whole, such as 30 * 0.1, from being rounded up.
  constexpr double slack = 1e-9;
  Camera result = camera;
  result.width = static_cast<int>(std::ceil(camera.width * factor - slack));
  result.height = static_cast<int>(std::ceil(camera.height * factor - slack));
  for (int row = 0; row < 2; ++row) {
    result.intrinsics[row] *= factor;
    result.intrinsics[row].z += (factor - 1) / 2;
  }
  return result;
}

Extent extent_of(const std::vector<Camera>& cameras) {
  Extent extent{.views = static_cast<int>(cameras.size())};
  for (const Camera& camera : cameras) {
    extent.height = max(extent.height, camera.height);
    extent.width = max(extent.width, camera.width);
  }
  return extent;
}

}  // namespace penumbra::internal

namespace penumbra {

using namespace internal;

Camera look_at(const Vec3d& eye, const Vec3d& target, const Vec3d& up, int width, int height, double fov_y) {
  const Vec3d forward = normalized(target - eye);
  const Vec3d right = normalized(cross(forward, up));
  const Mat3d rotation{{right, cross(forward, right), forward}};
  if (!(squared_length(forward) > 0)) throw ArgumentError("target", "must be a finite point other than the eye");
  if (!(squared_length(right) > 0)) throw ArgumentError("up", "must not lie along the line of sight");
  if (width < 1 || height < 1) throw ArgumentError(width < 1 ? "width" : "height", "must be positive");
  if (!(fov_y > 0 && fov_y < 180)) throw ArgumentError("fov_y", "must lie between 0 and 180 degrees");
  const double focal = height / 2.0 / std::tan(fov_y * std::numbers::pi / 360);
  return {.width = width,
          .height = height,
          .intrinsics = {{{focal, 0, (width - 1) / 2.0}, {0, focal, (height - 1) / 2.0}, {0, 0, 1}}},
          .rotation = rotation,
          .translation = -(rotation * eye)};
}

template <class T>
Projection<T> projection(const Camera& camera) {
  return projection_of<T>(camera);
}

template Projection<float> projection(const Camera&);
template Projection<double> projection(const Camera&);

}  // namespace penumbra
