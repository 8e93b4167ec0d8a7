// The pose: a search over many starts on small images, and then the best of them refined by the usual terms.
#pragma once

#include <array>
#include <optional>
#include <utility>

#include "fit/solver/loop.h"

namespace penumbra::internal {

/// A given mesh, in the world and in double precision, and how it came to its place.
struct PlacedMesh {
  Mesh mesh;
  /// The rows of the motion so far.
  std::array<Vec4d, 4> transform{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}}};
  /// How far, in radii, the best pose of the search left it from its targets.
  double misfit = 0;
  /// Set where a lone mask cannot tell a pose's scale from its distance: the depth at which the mesh's centre stays.
  struct KeptDepth {
    Vec3d eye, forward;
    double depth;
  };
  std::optional<KeptDepth> kept_depth;
};

/// With its mesh moved in the world, and the motion added to its transform.
PlacedMesh moved_by(PlacedMesh placed, const Similarity& motion);

/// Moves a mesh to about where the views or the points show it, from any distance and orientation.
PlacedMesh search_pose(const Capture& capture, PlacedMesh given, const FitOptions& options, History& history,
                       Warnings& warnings);

/// Moves a mesh that is close, and `mesh`, which is its copy in the working frame, the rest of the way.
std::pair<DeviceMesh, PlacedMesh> refine_pose(const Observations& seen, const Objective& objective, DeviceMesh mesh,
                                              PlacedMesh given, const FitOptions& options, History& history);

}  // namespace penumbra::internal
