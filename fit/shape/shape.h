// The shape's stage. It makes a start mesh, by space carving and the fusion of PatchMatch's depth maps, and descends
// from there on the masks, depths, normals, points and the photos' consistency.
#pragma once

#include <optional>

#include "compute/runtime/monitor.h"
#include "fit/solver/fitted_mesh.h"
#include "fit/solver/log.h"

namespace penumbra::internal {

struct ShapeOptions {
  /// Where no mesh is given.
  StartShape start = StartShape::hull;
  /// Solves for a distance grid, not for the vertices.
  bool distance_grid = false;
  MaskGradient gradient = MaskGradient::edge;
  /// As in FitOptions.
  std::optional<int> steps{};
  std::optional<int64_t> triangles{};
  /// Whether it is a failure, or only worth a warning, if textured photos that are in use cannot be matched.
  bool needs_matches = true;
};

/// A given mesh keeps all but its positions and normals, unless a distance grid replaces it.
FittedMesh fit_shape(const Capture& capture, std::optional<Mesh> given, const ShapeOptions& options,
                     const Monitor& monitor, FitLog& log);

}  // namespace penumbra::internal
