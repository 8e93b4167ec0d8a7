#include "fit/start/sightlines.h"

#include "compute/algorithm/disjoint_sets.h"
#include "compute/runtime/parallel.h"
#include "geometry/mesh/shapes.h"
#include "geometry/mesh/surface_samples.h"

namespace penumbra::internal {
namespace {

constexpr int direction_count = 40;
/// Of the maps' cameras from the origin.
constexpr float distance = 2;

/// Where the scan lacks the near side, lines meet the far one from behind. An unbroken sheet is seen from one side
/// throughout, and that is its front if more of it lies at the hull's front than at the hull's back.
void write_fronts(const Sightlines& scan, const Sightlines& hull, float cell, float* depths) {
  // In cells.
  constexpr float steepest = 3, touching = 2.5F;
  const int size = scan.size();
  DisjointSets sheets(square(size));
  for (int line = 0; line < square(size) - size; ++line) {
    for (const int next : {line + 1, line + size}) {
      if (std::fabs(scan[line].first - scan[next].first) < steepest) sheets.join(line, next);
    }
  }
  std::vector<int> votes(square(size));
  for (int line = 0; line < square(size); ++line) {
    if (!scan[line].any() || !hull[line].any()) continue;
    const bool at_front = scan[line].first - hull[line].first < touching;
    const bool at_back = hull[line].last - scan[line].first < touching;
    votes[sheets.root(line)] += at_front == at_back ? 0 : at_front ? 1 : -1;
  }
  for (int line = 0; line < square(size); ++line)
    depths[line] = votes[sheets.root(line)] > 2 ? distance + scan[line].first * cell : 0;
}

}  // namespace

std::vector<Sightlines> look_from_all_sides(const Device& device, float cell, const std::vector<Vec3f>& points) {
  // The first half of these covers a hemisphere.
  const std::vector<Camera> cameras = cameras_on_sphere(2 * direction_count, 1);
  std::vector<Sightlines> maps(direction_count);
  parallel_for(device.threads(), direction_count, [&](int64_t k) { maps[k] = {cameras[k].rotation, cell, points}; });
  return maps;
}

float sightline_spacing(const Cloud& cloud, const Frame& frame) {
  constexpr double points_per_cell = 6;
  constexpr float finest = 0.02F;
  const double wanted = std::sqrt(points_per_cell * cloud.area() / static_cast<double>(cloud.points.size()));
  return clamp(static_cast<float>(wanted / frame.scale), finest, Sightlines::half_side / 2);
}

ScanViews scan_views(const Device& device, const Cloud& cloud, const Frame& frame, const Mesh& hull) {
  constexpr int64_t hull_samples = 150'000;
  const float cell = sightline_spacing(cloud, frame);
  const std::vector<Vec3f> points = local_positions({.positions = cloud.points}, frame);
  const std::vector<Vec3f> outer = local_positions({.positions = surface_samples(hull, hull_samples)});
  const int size = Sightlines(Mat3d::identity(), cell, {}).size();
  ScanViews views{cameras_on_sphere(direction_count, size), {direction_count, size, size}};
  views.depths.resize(views.extent.pixels());
  parallel_for(device.threads(), direction_count, [&](int64_t view) {
    Camera& camera = views.cameras[view];
    const double middle = (size - 1) / 2.0;
    camera.orthographic = true;
    camera.intrinsics = {{{1 / cell, 0, middle}, {0, 1 / cell, middle}, {0, 0, 1}}};
    camera.translation = {0, 0, distance};
    write_fronts({camera.rotation, cell, points}, {camera.rotation, cell, outer}, cell,
                 &views.depths[view * size * size]);
  });
  return views;
}

}  // namespace penumbra::internal
