#pragma once

#include "geometry/camera/upright.h"

namespace penumbra::internal {

/// The side of a plane on which the object lies, for kernels. By default it is all of space.
struct HalfSpace {
  Vec3f up{};
  float offset = 1e6F;

  HalfSpace() = default;
  explicit HalfSpace(const Support& local) : up(cast<float>(local.up)), offset(static_cast<float>(-local.level)) {}

  [[nodiscard]] PENUMBRA_HD float height(const Vec3f& point) const { return dot(up, point) + offset; }
};

}  // namespace penumbra::internal
