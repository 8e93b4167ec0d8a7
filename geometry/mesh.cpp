#include "geometry/mesh.h"

#include "geometry/used_positions.h"

namespace penumbra {

Box bounds(const Mesh& mesh) {
  Box box;
  for_each_used_position(mesh, [&](const Vec3d& position) { box.include(position); });
  return box;
}

Frame unit_frame(const Mesh& mesh) {
  const Box box = bounds(mesh);
  if (box.empty()) return {};
  const Vec3d centre = box.centre();
  double farthest = 0;
  for_each_used_position(mesh,
                         [&](const Vec3d& position) { farthest = max(farthest, squared_length(position - centre)); });
  return {.centre = centre, .scale = farthest > 0 ? std::sqrt(farthest) : 1};
}

std::vector<Vec3f> local_positions(const Mesh& mesh, const Frame& frame) {
  std::vector<Vec3f> local(mesh.positions.size());
  std::ranges::transform(mesh.positions, local.begin(),
                         [&](const Vec3d& world) { return cast<float>(frame.to_local(world)); });
  return local;
}

}  // namespace penumbra
