#pragma once

#include <array>

#include "compute/math/vec.h"
#include "penumbra/camera.h"

namespace penumbra::internal {

/// A camera in the working frame, as changed. It measures a point by its pixel, and by its depth in pixels' widths.
class Eye {
 public:
  Eye(const Camera& pinhole, double radial, double resolution)
      : pinhole_(pinhole), radial_(radial), resolution_(resolution) {}

  [[nodiscard]] const Camera& pinhole() const { return pinhole_; }
  [[nodiscard]] Vec3d measure(const Vec3d& point) const;
  /// The reverse.
  [[nodiscard]] Vec3d point_at(const Vec3d& measured) const;

  /// The derivatives of `measure`, each a column.
  struct Slopes {
    std::array<Vec3d, 3> by_point;
    std::array<Vec3d, 6> by_view, by_lens;
  };
  [[nodiscard]] Slopes slopes(const Vec3d& point) const;

 private:
  [[nodiscard]] Vec2d ideal_of(const Vec3d& seen) const {
    return pinhole_.orthographic ? seen.xy() : seen.xy() / seen.z;
  }
  [[nodiscard]] Vec3d to_pixels(const Vec2d& ideal) const { return pinhole_.intrinsics * Vec3d{ideal.x, ideal.y, 0}; }

  Camera pinhole_;
  double radial_, resolution_;
};

inline Vec3d Eye::measure(const Vec3d& point) const {
  const Vec3d seen = pinhole_.rotation * point + pinhole_.translation;
  const Vec2d ideal = ideal_of(seen);
  return to_pixels(ideal * (1 + radial_ * squared_length(ideal))) +
         Vec3d{pinhole_.intrinsics[0].z, pinhole_.intrinsics[1].z, seen.z * resolution_};
}

inline Vec3d Eye::point_at(const Vec3d& measured) const {
  const Vec2d bent = (inverse(pinhole_.intrinsics) * Vec3d{measured.x, measured.y, 1}).xy();
  Vec2d ideal = bent;
  for (int round = 0; round < 4 && radial_ != 0; ++round) ideal = bent / (1 + radial_ * squared_length(ideal));
  const double depth = measured.z / resolution_, scale = pinhole_.orthographic ? 1 : depth;
  return transposed(pinhole_.rotation) * (Vec3d{ideal.x * scale, ideal.y * scale, depth} - pinhole_.translation);
}

inline Eye::Slopes Eye::slopes(const Vec3d& point) const {
  const Vec3d turned = pinhole_.rotation * point, seen = turned + pinhole_.translation;
  const Vec2d ideal = ideal_of(seen);
  const double bend = 1 + radial_ * squared_length(ideal);
  const auto by_motion = [&](const Vec3d& way) {
    const Vec2d slide = pinhole_.orthographic ? way.xy() : (way.xy() - ideal * way.z) / seen.z;
    return to_pixels(slide * bend + ideal * (2 * radial_ * dot(ideal, slide))) + Vec3d{0, 0, way.z * resolution_};
  };
  Slopes slopes{.by_lens = {to_pixels(ideal * bend), to_pixels(ideal * squared_length(ideal))}};
  for (int k = 0; k < 3; ++k) {
    const Vec3d axis = Mat3d::identity()[k];
    slopes.by_point[k] = by_motion(pinhole_.rotation * axis);
    slopes.by_view[k] = by_motion(axis);
    slopes.by_view[3 + k] = by_motion(cross(axis, turned));
  }
  return slopes;
}

}  // namespace penumbra::internal
