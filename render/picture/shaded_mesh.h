#pragma once

#include "geometry/mesh/device_mesh.h"
#include "render/picture/shading.h"

namespace penumbra::internal {

/// A mesh on a device with all that shading it takes: normals, colors, mip-mapped textures and lights.
class ShadedMesh {
 public:
  /// Positions are put in `frame`. What `look` leaves unset is smooth shading under lights that follow the camera.
  ShadedMesh(const Device& device, const Mesh& mesh, const Frame& frame, const Look& look);

  [[nodiscard]] MeshView<float> mesh() const { return mesh_.view(); }
  /// Good for as long as this and `viewpoints`, which is on the device, live.
  [[nodiscard]] Shader shader(Span<const Viewpoint> viewpoints) const;

 private:
  void upload_materials(const Device& device, const Mesh& mesh);
  void upload_lights(const Device& device, const Look& look);

  DeviceMesh mesh_;
  Buffer<Vec3f> corner_normals_, vertex_colors_;
  Buffer<Vec2f> uvs_;
  Buffer<Face> uv_faces_;
  Buffer<int32_t> face_materials_;
  Buffer<ShadedMaterial> materials_;
  Buffer<Rgba8> texels_;
  Buffer<float> srgb_table_;
  Buffer<ShadedLight> lights_;
  Vec3f ambient_{1, 1, 1};
  bool lights_follow_camera_ = false;
};

}  // namespace penumbra::internal
