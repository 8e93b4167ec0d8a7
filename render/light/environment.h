// Environments as cube maps: from pictures, from a formula, and as directions to sample.
#pragma once

#include "compute/runtime/lease.h"
#include "render/light/sources.h"

namespace penumbra::internal {

/// `environment_cube` of an equirectangular picture, of a cube map whose faces are one below the other, or with null of
/// the studio. `to_picture` turns the cube's directions to the picture's. What is negative or not a number is black.
Buffer<Vec3f> resample_environment(const Device& device, const Image<float>* picture, const Mat3f& to_picture,
                                   float strength, const char* argument);

/// A direction toward the environment.
struct alignas(16) EnvironmentSample {
  Vec3f direction;
  float density;
  /// Of the harmonics too.
  Vec3f radiance;
};

/// Draws directions in proportion to an environment's brightness. They are drawn beforehand, by inverting its
/// distribution along a Z-order curve, so a sample is one read, and evenly spread numbers give evenly spread
/// directions.
struct EnvironmentSampler {
  /// Empty if there is no environment. Their number is a power of two.
  Span<const EnvironmentSample> samples;
  /// Each cell's probability, in a cube of `side`.
  const float* probabilities = nullptr;
  int side = 0;

  /// In the lease's memory, with plenty of directions for so many paths in a pixel.
  static EnvironmentSampler of(Lease& lease, const Sources& sources, int paths, uint32_t seed);

  [[nodiscard]] PENUMBRA_HD bool empty() const { return samples.empty(); }
  [[nodiscard]] PENUMBRA_HD EnvironmentSample sample(uint32_t fraction) const {
    return samples[static_cast<int64_t>(uint64_t{fraction} * static_cast<uint32_t>(samples.size()) >> 32)];
  }
  /// Per solid angle, for a unit vector.
  [[nodiscard]] PENUMBRA_HD float density(const Vec3f& direction) const {
    if (side == 0) return 0;
    const float outward = greater(std::fabs(direction.x), greater(std::fabs(direction.y), std::fabs(direction.z)));
    const float cells_in_unit_area = static_cast<float>(side * side) / 4;
    return probabilities[cube_footprint(direction).taps({side, side}, true).texels[0]] * cells_in_unit_area *
           quick_inverse(outward * square(outward));
  }
};

}  // namespace penumbra::internal
