#pragma once

#include <array>

#include "compute/math/vec.h"
#include "penumbra/camera.h"

namespace penumbra::internal {

/// A camera in the working frame, as changed. It measures a point by its pixel, and by its depth in pixels' widths.
class RigCamera {
 public:
  RigCamera(const Camera& pinhole, double radial, double resolution, double second_radial = 0)
      : pinhole_(pinhole), radial_(radial), second_radial_(second_radial), resolution_(resolution) {}

  [[nodiscard]] const Camera& pinhole() const { return pinhole_; }
  [[nodiscard]] Vec3d measure(const Vec3d& point) const;
  /// The reverse.
  [[nodiscard]] Vec3d point_at(const Vec3d& measured) const;

  /// Of `measure`, as columns: with respect to the point, and to the changes of the view and of its lens.
  struct Jacobians {
    std::array<Vec3d, 3> point;
    std::array<Vec3d, 6> view, lens;
  };
  [[nodiscard]] Jacobians jacobians(const Vec3d& point) const;

 private:
  [[nodiscard]] Vec2d ideal_of(const Vec3d& in_camera) const {
    return pinhole_.orthographic ? in_camera.xy() : in_camera.xy() / in_camera.z;
  }
  [[nodiscard]] double distortion(const Vec2d& ideal) const {
    return 1 + (radial_ + second_radial_ * squared_length(ideal)) * squared_length(ideal);
  }
  [[nodiscard]] Vec3d to_pixels(const Vec2d& ideal) const { return pinhole_.intrinsics * Vec3d{ideal.x, ideal.y, 0}; }

  Camera pinhole_;
  double radial_, second_radial_, resolution_;
};

inline Vec3d RigCamera::measure(const Vec3d& point) const {
  const Vec3d in_camera = pinhole_.rotation * point + pinhole_.translation;
  const Vec2d ideal = ideal_of(in_camera);
  return to_pixels(ideal * distortion(ideal)) +
         Vec3d{pinhole_.intrinsics[0].z, pinhole_.intrinsics[1].z, in_camera.z * resolution_};
}

inline Vec3d RigCamera::point_at(const Vec3d& measured) const {
  const Vec2d distorted = (inverse(pinhole_.intrinsics) * Vec3d{measured.x, measured.y, 1}).xy();
  Vec2d ideal = distorted;
  for (int round = 0; round < 6 && radial_ != 0; ++round) ideal = distorted / distortion(ideal);
  const double depth = measured.z / resolution_, scale = pinhole_.orthographic ? 1 : depth;
  return transposed(pinhole_.rotation) * (Vec3d{ideal.x * scale, ideal.y * scale, depth} - pinhole_.translation);
}

inline RigCamera::Jacobians RigCamera::jacobians(const Vec3d& point) const {
  const Vec3d rotated = pinhole_.rotation * point, in_camera = rotated + pinhole_.translation;
  const Vec2d ideal = ideal_of(in_camera);
  const double radial_factor = distortion(ideal), spread = squared_length(ideal),
               slope = radial_ + 2 * second_radial_ * spread;
  const auto derivative = [&](const Vec3d& motion) {
    const Vec2d ideal_motion = pinhole_.orthographic ? motion.xy() : (motion.xy() - ideal * motion.z) / in_camera.z;
    return to_pixels(ideal_motion * radial_factor + ideal * (2 * slope * dot(ideal, ideal_motion))) +
           Vec3d{0, 0, motion.z * resolution_};
  };
  Jacobians jacobians{.lens = {to_pixels(ideal * radial_factor), to_pixels(ideal * spread), to_pixels({1, 0}),
                               to_pixels({0, 1}), to_pixels(ideal * square(spread)),
                               to_pixels({0, ideal.y * radial_factor})}};
  const Vec3d x = derivative({1, 0, 0}), y = derivative({0, 1, 0}), z = derivative({0, 0, 1});
  const auto along = [&](const Vec3d& motion) { return scale_add(motion.x, x, scale_add(motion.y, y, z * motion.z)); };
  const Mat3d axes = transposed(pinhole_.rotation);
  jacobians.point = {along(axes[0]), along(axes[1]), along(axes[2])};
  jacobians.view = {
      x, y, z, z * rotated.y - y * rotated.z, x * rotated.z - z * rotated.x, y * rotated.x - x * rotated.y};
  return jacobians;
}

}  // namespace penumbra::internal
