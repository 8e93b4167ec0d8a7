// The solid of least total variation that votes on a grid allow (Zach, Pock and Bischof 2007).
#pragma once

#include "geometry/isosurface/isosurface.h"

namespace penumbra::internal {

struct alignas(16) VotedCell {
  /// The sums of the votes' weights, and of the weighted votes from -1 for filled to 1 for empty.
  float weight, sum;
  /// The least value allowed. It must be 1 on the lattice's border.
  float floor;
};

/// Covers the box with a margin of a few cells, in about this many samples unless they would be finer than `finest`.
Lattice lattice_over(const Box& box, double most_samples, double finest);

PENUMBRA_HD inline bool is_on_border(const Lattice& lattice, const Vec3i& sample) {
  const Vec3i room = min(sample, lattice.size - Vec3i{1, 1, 1} - sample);
  return min(room.x, min(room.y, room.z)) == 0;
}

/// Values from -1 inside to 1 outside.
Buffer<float> least_variation(const Device& device, const Lattice& lattice, Span<const VotedCell> cells, int rounds);

}  // namespace penumbra::internal
