// Plain distances from points on the host to a mesh or cloud, in any units and at any position.
#pragma once

#include <optional>
#include <span>

#include "geometry/mesh/sealed.h"
#include "geometry/query/nearest.h"

namespace penumbra::internal {

/// A point that is not finite, or so far outside the queries' box that floats overflow, gets infinity and row -1.
struct Deviations {
  /// Negative inside, if signs were asked for.
  std::vector<double> distances;
  /// The nearest face of a mesh, or point of a cloud.
  std::vector<int32_t> nearest;
};

/// A mesh or cloud to measure to. The search is in float, about its middle; the distance to what it finds is in double.
class Reference {
 public:
  /// `mesh` must outlive this. `queries` holds all the points that will be measured. Distances are negative within
  /// `boundary`, which may be wound inwards or outwards; where its parts overlap is inside too.
  Reference(const Device& device, const Mesh& mesh, const Box& queries, const std::optional<Sealed>& boundary = {});

  /// Takes the points in groups, so the device's memory does not grow with their number.
  [[nodiscard]] Deviations measure(std::span<const Vec3d> points) const;

 private:
  [[nodiscard]] double distance_to(int32_t row, const Vec3d& point) const;

  Device device_;
  const Mesh& mesh_;
  Frame frame_;
  /// The faces or points that the tree holds; empty for all.
  std::vector<int32_t> rows_;
  Buffer<Vec3f> positions_;
  Buffer<Face> faces_;
  /// Just one is set.
  std::optional<FaceTree> face_tree_;
  std::optional<PointTree> point_tree_;
  DeviceMesh boundary_;
  std::optional<FaceTree> boundary_tree_;
  bool uses_nonzero_rule_ = false;
};

/// The median of each coordinate, which stray points do not move. Of many points, it looks at an even share.
Vec3d middle_of(std::span<const Vec3d> points);

/// The value that `fraction` of the values lie below, between neighbours as NumPy has it. Reorders `values`.
double percentile(std::span<double> values, double fraction);

}  // namespace penumbra::internal
