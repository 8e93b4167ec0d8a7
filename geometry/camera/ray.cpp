#include "geometry/camera/ray.h"

namespace penumbra::internal {

Ray ray_through(const Camera& camera, const Vec2d& pixel) {
  const Vec3d ideal = inverse(camera.intrinsics) * Vec3d{pixel.x, pixel.y, 1};
  const Mat3d to_world = transposed(camera.rotation);
  if (camera.orthographic) return {camera.eye() + to_world * Vec3d{ideal.x, ideal.y, 0}, camera.rotation[2]};
  return {camera.eye(), normalized(to_world * ideal)};
}

Vec3d point_at(const Camera& camera, const Vec2d& pixel, double depth) {
  const Vec3d ideal = inverse(camera.intrinsics) * Vec3d{pixel.x, pixel.y, 1};
  const Vec3d seen = camera.orthographic ? Vec3d{ideal.x, ideal.y, depth} : ideal * depth;
  return transposed(camera.rotation) * (seen - camera.translation);
}

}  // namespace penumbra::internal
