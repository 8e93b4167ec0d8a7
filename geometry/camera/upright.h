// Which way is up in a capture: the normal of the plane that the subject stands on, or else what the cameras suggest.
#pragma once

#include <optional>
#include <vector>

#include "geometry/assembly/affine.h"
#include "penumbra/camera.h"

namespace penumbra::internal {

/// A plane that something stands on.
struct Support {
  /// Of length 1.
  Vec3d up;
  double level = 0;

  [[nodiscard]] double height(const Vec3d& point) const { return dot(up, point) - level; }
  [[nodiscard]] Support to_local(const Frame& frame) const { return {up, -height(frame.centre) / frame.scale}; }
  [[nodiscard]] Support to_world(const Frame& frame) const { return {up, level * frame.scale + dot(up, frame.centre)}; }
};

/// The plane with most of the points in `region` on it, by RANSAC, among those that lie under the region's centre and
/// most cameras, and are seen on most sides of that centre. `photo_ups` is as for `camera_up`.
std::optional<Support> find_support(const std::vector<Vec3d>& points, const std::vector<Camera>& cameras,
                                    const Frame& region, const std::vector<Vec2d>& photo_ups = {}, int threads = 1);

/// People hold a camera level, so up is square to the horizontal axes of the photos. `photo_ups` has, for each camera,
/// the direction in its image that is shown at the top; if it is empty, that is -y.
Vec3d camera_up(const std::vector<Camera>& cameras, const std::vector<Vec2d>& photo_ups = {});

/// The rigid motion that turns `up` to +y, and puts the middle of the points' footprint at the origin. It turns
/// `front` toward +z, or turns as little as it can if that is parallel to `up`.
Affine standing(const std::vector<Vec3d>& points, const Vec3d& up, const Vec3d& front = {});

/// `standing`, if `upright`, and then the scaling that gives the points any `height` along `up`. Throws Error if they
/// are too flat for that.
Affine standing_and_scaling(const std::vector<Vec3d>& points, const Vec3d& up, bool upright,
                            std::optional<double> height, const Vec3d& front = {});

/// The camera, rolled about its axis so that this direction of its image is up. Its size and intrinsics stay.
Camera rolled(Camera camera, const Vec2d& up);

/// The camera that sees the world as before, once a similarity has moved that.
Camera moved(const Camera& camera, const Affine& similarity);

}  // namespace penumbra::internal
