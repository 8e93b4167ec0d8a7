// Squared distances between points and solid triangles, and their gradients (as in PyTorch3D; Ravi et al. 2020).
//
// The searches are in geometry/query/nearest.h. A backward pass takes the rows that a search found and differentiates
// those pairs alone; a row of -1 gives nothing. T is float or double.
#pragma once

#include "compute/algorithm/fixed_sum.h"
#include "geometry/mesh/mesh.h"

namespace penumbra::internal {

/// The squared distance from each point to each face, as [points, faces].
template <class T>
void all_pairs(const Device& device, Span<const Vec3<T>> points, MeshView<T> mesh, Span<T> squared_distances);

/// Gradients are added to these. Either may be empty.
template <class T>
struct DistanceGradients {
  Span<Vec3<T>> points;
  Span<Vec3<T>> positions;
};

/// Each pass takes `gradient`, the loss's by the squared distances.
template <class T>
class DistanceBackward {
 public:
  /// Holds the memory for the gradients of this many points and mesh positions.
  DistanceBackward(const Device& device, int64_t points, int64_t positions);

  void point_to_face(const Device& device, Span<const Vec3<T>> points, MeshView<T> mesh,
                     Span<const int32_t> nearest_faces, Span<const T> gradient, DistanceGradients<T> out) const;

  void face_to_point(const Device& device, Span<const Vec3<T>> points, MeshView<T> mesh,
                     Span<const int32_t> nearest_points, Span<const T> gradient, DistanceGradients<T> out) const;

  void all_pairs(const Device& device, Span<const Vec3<T>> points, MeshView<T> mesh, Span<const T> gradient,
                 DistanceGradients<T> out) const;

 private:
  FixedSums sums_;
};

}  // namespace penumbra::internal
