// From a pixel back into the world. A camera's lens is not applied.
#pragma once

#include "geometry/camera/camera.h"

namespace penumbra::internal {

struct Ray {
  Vec3d origin, direction;
};

/// The direction has length 1.
Ray ray_through(const Camera& camera, const Vec2d& pixel);

/// The unit vector along which the camera looks at a point.
inline Vec3d direction_to(const Camera& camera, const Vec3d& point) {
  return camera.orthographic ? camera.rotation[2] : normalized(point - camera.eye());
}

/// The point of the world that is at this pixel and this depth.
Vec3d point_at(const Camera& camera, const Vec2d& pixel, double depth);

}  // namespace penumbra::internal
