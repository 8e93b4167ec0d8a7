#pragma once

#include <optional>

#include "geometry/mesh/mesh.h"

namespace penumbra::internal {

/// Faces that part an inside from an outside.
struct Sealed {
  Mesh mesh;
  /// Whether they agree on which side is their front.
  bool consistently_wound;
};

/// The mesh with coincident vertices joined, one of each set of faces with the same corners, and a fan over each hole.
/// Nothing if the holes are too large for that to mean anything: over 15% of the area.
std::optional<Sealed> sealed(const Mesh& mesh);

}  // namespace penumbra::internal
