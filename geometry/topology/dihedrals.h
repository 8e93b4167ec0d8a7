// What the angles between neighbouring faces say about how to shade a mesh.
#pragma once

#include "compute/runtime/buffer.h"
#include "geometry/mesh/mesh.h"

namespace penumbra::internal {

/// The faces that meet at each edge, whether or not they share its vertices.
class Dihedrals {
 public:
  /// The mesh must outlive this. `faces` are its own, if the device has them already.
  Dihedrals(Device device, const Mesh& mesh, Span<const Face> faces = {});

  /// Whether some of the surface is listed once for each side, with the same diagonals or not. Waits for the device.
  [[nodiscard]] bool has_two_sided_faces() const;

  /// Unit normals for smooth shading, three a face; zero where a face has no area. The mesh's own are used where it has
  /// them. Elsewhere a corner takes the mean of the faces that meet at its position, as far as the nearest creases,
  /// which stay sharp. A crease is an edge at which the surface turns by more than 44 degrees.
  [[nodiscard]] Buffer<Vec3f> corner_normals() const;

 private:
  void smooth(Span<Vec3f> normals) const;

  Device device_;
  const Mesh* mesh_;
  double magnitude_;
  Buffer<Vec3d> positions_;
  Buffer<Face> welded_;
  /// A Forest of the corners, whose sets are the smooth patches around each vertex.
  Buffer<int32_t> patches_;
  Buffer<uint32_t> is_two_sided_;
};

}  // namespace penumbra::internal
