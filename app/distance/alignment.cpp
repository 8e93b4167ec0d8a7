#include "app/distance/alignment.h"

#include <fmt/format.h>

#include "fit/pose/pose.h"

namespace penumbra::internal {

Alignment align(const Device& device, Mesh& a, const Mesh& b) {
  // A pose places a mesh among points, so it is B that moves unless only A is a mesh. Of two clouds, B gets a surface.
  const bool moves_a = b.faces.empty() && !a.faces.empty();
  const auto bare = [](const Mesh& mesh) { return Mesh{.positions = mesh.positions, .faces = mesh.faces}; };
  FitInput input{.start = bare(moves_a ? a : b), .points = bare(moves_a ? b : a)};
  if (a.faces.empty() && b.faces.empty()) input.start = fit(device, {.points = b}).mesh;
  const FitResult result = fit(device, std::move(input), {.solve = {.pose = Unknowns::Pose::rigid}});

  Similarity motion;
  for (int row = 0; row < 3 && result.transform; ++row) {
    motion.rotation[row] = (*result.transform)[row].xyz();
    motion.translation[row] = (*result.transform)[row].w;
  }
  PlacedMesh placed = moved_by({.mesh = std::move(a)}, moves_a ? motion : motion.inverted());
  a = std::move(placed.mesh);
  if (!result.failure) return {placed.transform};
  return {placed.transform,
          Notice{fmt::format("no motion puts A on B: at best {}% of the points near it agree; check that they are the "
                             "same shape in the same units",
                             std::floor(100 * result.depth_agreement.value_or(0)))}};
}

}  // namespace penumbra::internal
