#include "geometry/mesh/surface_samples.h"

#include <numeric>

#include "compute/math/random.h"
#include "geometry/query/triangle_distance.h"

namespace penumbra::internal {

std::vector<Vec3d> surface_samples(const Mesh& mesh, int64_t count, uint64_t seed) {
  const double scale = unit_frame(mesh).scale;
  const auto side = [&](const Face& face, int to) { return mesh.positions[face[to]] - mesh.positions[face.x]; };
  std::vector<double> area_through(mesh.faces.size());
  double total = 0;
  std::ranges::transform(mesh.faces, area_through.begin(), [&](const Face& face) {
    return total += length(cross(side(face, 1) / scale, side(face, 2) / scale));
  });
  if (total == 0) std::iota(area_through.begin(), area_through.end(), 1.0);

  // One point falls in each of `count` equal parts of the area, which leaves less to chance than independent draws.
  Random random(seed);
  std::vector<Vec3d> samples(count);
  size_t index = 0;
  for (int64_t k = 0; k < count; ++k) {
    const double area = (static_cast<double>(k) + random.uniform()) / static_cast<double>(count) * area_through.back();
    while (index + 1 < area_through.size() && area_through[index] <= area) ++index;
    const double before = index > 0 ? area_through[index - 1] : 0;
    const double outward = std::sqrt(inverse_or_zero(area_through[index] - before) * (area - before));
    const double across = random.uniform();
    const Face& face = mesh.faces[index];
    samples[k] = mesh.positions[face.x] + (side(face, 1) * (1 - across) + side(face, 2) * across) * min(outward, 1.0);
  }
  return samples;
}

}  // namespace penumbra::internal
