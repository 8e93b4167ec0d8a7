#pragma once

#include "compute/math/vec.h"

namespace penumbra::internal {

/// A weighted sum of squared distances from planes.
struct Quadric {
  /// The matrix's diagonal, and its entries yz, zx and xy.
  Vec3d diagonal, across, linear;
  double constant;

  /// The normal has length 1, or 0.
  PENUMBRA_HD static Quadric of_plane(const Vec3d& normal, const Vec3d& point, double weight) {
    const double offset = -dot(normal, point);
    return {normal * normal * weight, Vec3d{normal.y * normal.z, normal.z * normal.x, normal.x * normal.y} * weight,
            normal * (offset * weight), square(offset) * weight};
  }

  PENUMBRA_HD Quadric operator+(const Quadric& other) const {
    return {diagonal + other.diagonal, across + other.across, linear + other.linear, constant + other.constant};
  }

  [[nodiscard]] PENUMBRA_HD double at(const Vec3d& point) const {
    return dot(point, matrix(0) * point + linear * 2.0) + constant;
  }

  /// Where it is least. Along directions in which it hardly changes, that stays at `guess`.
  [[nodiscard]] PENUMBRA_HD Vec3d least(Vec3d guess) const {
    const double pull = 1e-3 * (diagonal.x + diagonal.y + diagonal.z);
    if (!(pull > 0)) return guess;
    const Mat3d compliance = inverse(matrix(pull));
    for (int round = 0; round < 3; ++round) guess = compliance * (guess * pull - linear);
    return guess;
  }

 private:
  [[nodiscard]] PENUMBRA_HD Mat3d matrix(double added) const {
    return {{{diagonal.x + added, across.z, across.y},
             {across.z, diagonal.y + added, across.x},
             {across.y, across.x, diagonal.z + added}}};
  }
};

}  // namespace penumbra::internal
