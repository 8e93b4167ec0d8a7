#include "geometry/mesh/checked_faces.h"

#include "compute/kernel/for_each.cuh"

namespace penumbra::internal {

void require_faces(const char* argument, int64_t faces, int64_t vertices) {
  require(faces <= INT32_MAX / 3, argument, "there are more than 715,827,882");
  require(faces == 0 || vertices > 0, argument, "an index is out of range");
}

MeshView<float> checked(Lease& lease, MeshView<float> mesh) {
  const Device& device = lease.device();
  require_faces("mesh.faces", mesh.faces.size(), mesh.positions.size());
  const Span<Face> faces = lease.take<Face>(mesh.faces.size());
  const Vertices vertices{mesh.positions.size(), fault_of(device, "mesh.faces: an index is out of range")};
  for_each(device, "check faces", faces.size(), CopyGoodFaces{mesh.faces, vertices, faces});
  throw_fault(device);
  return {mesh.positions, faces};
}

}  // namespace penumbra::internal
