// From a pixel back into the world. A camera's lens is not applied.
#pragma once

#include "geometry/camera/camera.h"

namespace penumbra::internal {

struct Ray {
  Vec3d origin, direction;
};

/// The direction has length 1.
Ray ray_through(const Camera& camera, const Vec2d& pixel);

/// The point of the world that is at this pixel and this depth.
Vec3d point_at(const Camera& camera, const Vec2d& pixel, double depth);

}  // namespace penumbra::internal
