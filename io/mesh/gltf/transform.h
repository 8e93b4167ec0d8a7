#pragma once

#include "compute/math/vec.h"

namespace penumbra::internal {

/// An affine map.
struct GltfTransform {
  Mat3d linear = Mat3d::identity();
  Vec3d shift{};

  /// From a 4 x 4 matrix, column by column.
  static GltfTransform of_matrix(const double* m) {
    return {{{{m[0], m[4], m[8]}, {m[1], m[5], m[9]}, {m[2], m[6], m[10]}}}, {m[12], m[13], m[14]}};
  }

  Vec3d operator()(const Vec3d& point) const { return linear * point + shift; }
  GltfTransform operator*(const GltfTransform& inner) const { return {linear * inner.linear, (*this)(inner.shift)}; }

  [[nodiscard]] bool mirrors() const { return determinant(linear) < 0; }

  /// By the inverse transpose but for its scale, which also serves where there is no inverse.
  [[nodiscard]] Vec3d unit_normal(const Vec3d& normal) const {
    const Mat3d cofactors{{cross(linear[1], linear[2]), cross(linear[2], linear[0]), cross(linear[0], linear[1])}};
    return normalized(cofactors * (mirrors() ? -normal : normal));
  }
};

}  // namespace penumbra::internal
