// The working frame, and the mesh that a fit starts from.
#pragma once

#include <optional>
#include <vector>

#include "fit/observations/observations.h"

namespace penumbra::internal {

/// Where the start mesh comes from. A carved one is a hull that has the hollows too.
enum class Origin { hull, carved, sphere, given };

/// Whether such a mesh is close to the object already.
inline bool is_close(Origin origin) { return origin == Origin::hull || origin == Origin::carved; }

struct Start {
  Frame frame;
  /// The capture's masks in that frame, if it has them.
  std::optional<MaskViews> masks;
  DeviceMesh mesh;
  Origin origin = Origin::hull;
  /// For each vertex of a given mesh, its vertex in `mesh`. Coincident ones are joined, so that seams move as one.
  std::vector<int32_t> joined;
  /// Set if the photos shape the mesh. They may have a fault, if there is other evidence.
  std::optional<Photos> photos;
};

/// A ball around the object, and around `given` unless that is null. Throws Error if nothing tells where that is.
Frame first_frame(const Capture& capture, const Mesh* given, const FitOptions& options);

Start given_start(const Capture& capture, const Mesh& given, const FitOptions& options);

/// Throws Error if the capture does not tell where the object is.
Start found_start(const Capture& capture, const FitOptions& options);

/// Positions and faces in the world. Throws Error if a position is not finite.
Mesh world_mesh(const Observations& seen, const DeviceMesh& mesh);

/// The given mesh with each vertex at the position of the one that it was joined into.
Mesh deformed(Mesh given, const std::vector<int32_t>& joined, const std::vector<Vec3d>& positions);

}  // namespace penumbra::internal
