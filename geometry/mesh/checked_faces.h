#pragma once

#include "compute/runtime/arguments.h"
#include "compute/runtime/lease.h"
#include "geometry/mesh/mesh.h"

namespace penumbra::internal {

/// Guards a kernel against the indices in a caller's faces.
struct Vertices {
  int64_t count;
  Fault fault;

  /// False if an index is out of range, which raises the fault.
  [[nodiscard]] PENUMBRA_HD bool has(const Face& face) const {
    const bool good = min(face.x, min(face.y, face.z)) >= 0 && max(face.x, max(face.y, face.z)) < count;
    if (!good) fault.raise();
    return good;
  }
};

/// Copies faces. One with a bad index becomes a point, which nothing sees.
struct CopyGoodFaces {
  Span<const Face> faces;
  Vertices vertices;
  Span<Face> out;

  PENUMBRA_HD void operator()(int64_t index) const { out[index] = vertices.has(faces[index]) ? faces[index] : Face{}; }
};

/// Throws unless faces and their corners can be numbered in 32 bits, and have any vertex to name.
void require_faces(const char* argument, int64_t faces, int64_t vertices);

/// The mesh with faces that are safe to follow, for an argument called `mesh`.
MeshView<float> checked(Lease& lease, MeshView<float> mesh);

}  // namespace penumbra::internal
