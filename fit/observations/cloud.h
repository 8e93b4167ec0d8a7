// A scan, made ready to fit to.
#pragma once

#include <numeric>

#include "geometry/mesh/device_mesh.h"

namespace penumbra::internal {

struct FitContext;

/// Points in the world, without strays, and in random order: any first part is a fair sample of all.
struct Scan {
  std::vector<Vec3d> points;
  /// The area of surface that each point stands for.
  std::vector<double> areas;
  /// A ball around the points.
  Frame frame;

  [[nodiscard]] double area() const { return std::accumulate(areas.begin(), areas.end(), 0.0); }
};

/// Takes a bounded sample of the input's cloud, or of its mesh's surface. Leaves out, with a warning, points that lie
/// alone or that the masks rule out. Throws Error if no surface remains.
Scan prepare_scan(FitContext& context);

/// A closed mesh a little larger than the scan, in the scan's frame. It spans the scan's holes, and gives a scan of one
/// side a back. Empty if the points enclose nothing.
DeviceMesh scan_hull(const Device& device, const Scan& scan);

/// Whether the scan shows its object from all sides, but for small holes.
bool is_all_round(const Device& device, const Scan& scan);

/// Sets the result's distance from the scan to its mesh, and its failure if that is large.
void score_scan(FitContext& context);

}  // namespace penumbra::internal
