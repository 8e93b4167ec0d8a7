#include "fit/pose/pose.h"

#include "fit/pose/batch.h"

namespace penumbra::internal {

PoseSteps pose_steps(const FitOptions& options) {
  constexpr PoseSteps usual{.coarse = 25, .fine = 25, .refinement = 100};
  constexpr int total = usual.coarse + usual.fine + usual.refinement;
  const int64_t steps = options.steps.value_or(total);
  const auto coarse = static_cast<int>(steps * usual.coarse / total);
  const auto fine = static_cast<int>(steps * usual.fine / total);
  return {coarse, fine, static_cast<int>(steps) - coarse - fine};
}

PlacedMesh moved_by(PlacedMesh placed, const Similarity& motion) {
  for (Vec3d& position : placed.mesh.positions) position = motion(position);
  for (Vec3f& normal : placed.mesh.normals) normal = cast<float>(motion.rotation * cast<double>(normal));

  const std::array<Vec4d, 4> before = placed.transform;
  for (int row = 0; row < 3; ++row) {
    placed.transform[row] = {0, 0, 0, motion.translation[row]};
    for (int k = 0; k < 3; ++k) placed.transform[row] += before[k] * (motion.scale * motion.rotation[row][k]);
  }
  return placed;
}

Similarity depth_restoration(const Mesh& mesh, const PlacedMesh::KeptDepth& kept) {
  const auto& [eye, forward, depth] = kept;
  const double now = dot(forward, unit_frame(mesh).centre - eye);
  return now > 0 ? Similarity{.translation = eye * (1 - depth / now), .scale = depth / now} : Similarity{};
}

}  // namespace penumbra::internal
