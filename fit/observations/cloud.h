// The input's points, made ready to fit to.
#pragma once

#include <numeric>
#include <span>

#include "fit/observations/region.h"
#include "geometry/mesh/device_mesh.h"

namespace penumbra::internal {

constexpr int64_t fewest_cloud_points = 32;

/// Points in the world, without strays, and in random order: any first part is a fair sample of all.
struct Cloud {
  std::vector<Vec3d> points;
  /// The area of surface that each point stands for.
  std::vector<double> areas;
  /// A ball around the points.
  Frame frame;

  /// A fair sample of at most `count` of the points.
  [[nodiscard]] std::span<const Vec3d> sample(size_t count) const {
    return std::span(points).first(min(count, points.size()));
  }
  [[nodiscard]] double area() const { return std::accumulate(areas.begin(), areas.end(), 0.0); }
};

/// Without the points whose position or normal is not finite, and the faces that use them. A warning counts them.
Mesh finite_part(Mesh points, Warnings& warnings);

/// Takes a bounded sample of a cloud, or of a mesh's surface. Leaves out, with a warning, points that lie alone or that
/// the views' masks rule out. Throws Error if no surface remains.
Cloud clean_cloud(const Device& device, const Mesh& given, const std::vector<SeenView>& views, Warnings& warnings);

/// The median distance from the cloud's points to the mesh.
double median_distance(const Device& device, const Cloud& cloud, const Mesh& mesh);

}  // namespace penumbra::internal
