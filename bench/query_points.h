#pragma once

#include <numbers>

#include "compute/math/random.h"
#include "geometry/mesh/surface_samples.h"

namespace penumbra::internal::bench {

/// `near` points are on the surface, plus normal noise of 0.01; `far` ones are anywhere in [-1, 1]^3.
enum class Spread { near, far };

/// A cloud in no particular order.
inline Mesh query_points(const Mesh& mesh, int64_t count, Spread spread) {
  Random random(2);
  if (spread == Spread::far) {
    Mesh cloud{.positions = std::vector<Vec3d>(count)};
    for (Vec3d& point : cloud.positions) point = {random.uniform(-1, 1), random.uniform(-1, 1), random.uniform(-1, 1)};
    return cloud;
  }
  const auto noise = [&] {
    const double radius = 0.01F * std::sqrt(-2 * std::log(static_cast<float>(1 - random.uniform())));
    return radius * std::cos(static_cast<float>(random.uniform(0, 2 * std::numbers::pi)));
  };
  Mesh cloud{.positions = surface_samples(mesh, count)};
  for (int64_t k = 0; k < count; ++k) {
    cloud.positions[k] += Vec3d{noise(), noise(), noise()};
    std::swap(cloud.positions[k], cloud.positions[random.below(k + 1)]);
  }
  return cloud;
}

}  // namespace penumbra::internal::bench
