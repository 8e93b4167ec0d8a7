// The cameras. They are solved for before all else, and without a shape, so that nothing can bend to their errors.
#pragma once

#include "fit/observations/observations.h"

namespace penumbra::internal {

struct SolvedCameras {
  /// With the new cameras.
  Capture capture;
  /// For each view, as in ViewScore.
  std::vector<double> corrections;
};

/// Follows the masks, depths and photos that are in use, and `mesh` unless that is null. `frame` holds the object.
/// Throws Error if nothing ties the views to the mesh.
SolvedCameras solve_cameras(Capture capture, const Frame& frame, const Mesh* mesh, const FitOptions& options,
                            Warnings& warnings);

/// Warns if a quick trial shows that solving for the cameras would make the views agree far better.
void warn_of_cameras(const Observations& seen, Warnings& warnings);

}  // namespace penumbra::internal
