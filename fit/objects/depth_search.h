// Where a part may lie, from the depths of what shows of it. Thousands of guesses each put a point of the mesh on a
// measured one, facing the same way; all are slid onto the depths, and the best out of the space that the views show to
// be empty.
#pragma once

#include "compute/runtime/buffer.h"
#include "fit/solver/similarity.h"
#include "penumbra/fit.h"

namespace penumbra::internal {

struct OrientedPoint {
  Vec3f point, normal;
};

/// Near each cell of a grid, a plane that stands for the mesh.
struct PlaneGrid {
  Span<const Vec4f> planes;
  Vec3f low;
  Vec3i size;
  float cell;

  /// The unit normal, and the distance along it.
  [[nodiscard]] PENUMBRA_HD Vec4f from_surface(const Vec3f& point) const {
    const Vec3f inside = min(max((point - low) * (1 / cell), Vec3f{}), cast<float>(size - Vec3i{1, 1, 1}));
    const Vec3i at = cast<int32_t>(inside);
    const Vec4f plane = planes[(at.z * size.y + at.y) * size.x + at.x];
    return {plane.x, plane.y, plane.z, dot(plane.xyz(), point) - plane.w};
  }
};

/// A mesh made ready to be sought, in its unit frame.
struct SoughtShape {
  SoughtShape(const Device& device, const Mesh& mesh);

  Frame frame;
  /// Spread evenly, and in a random order.
  Buffer<OrientedPoint> samples;
  Buffer<Vec4f> planes;
  PlaneGrid grid{};
};

/// A few motions of the mesh that differ, the likeliest first, and before them where it slides from the `given` one.
/// Each `round` tries other guesses. The portrait's cameras have no lens. None if it has too few depths.
std::vector<Similarity> search_depths(const Device& device, const SoughtShape& shape, const FitInput& portrait,
                                      const Similarity& given, int round);

}  // namespace penumbra::internal
