#pragma once

#include "compute/buffer.h"
#include "geometry/mesh.h"

namespace penumbra {

/// Owns triangles in a device's memory, in working coordinates.
struct DeviceMesh {
  Buffer<Vec3f> positions;
  Buffer<Face> faces;

  [[nodiscard]] MeshView<float> view() const { return {positions, faces}; }
};

DeviceMesh upload_mesh(const Device& device, const Mesh& mesh, const Frame& frame = {});

/// Positions and faces, back in the world's coordinates. Waits for the device.
Mesh download_mesh(const Device& device, MeshView<float> mesh, const Frame& frame = {});

}  // namespace penumbra
