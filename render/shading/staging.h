// Objects on a device, and their places in a batch of views.
#pragma once

#include <span>

#include "geometry/assembly/assembly.h"
#include "render/shading/shaded_mesh.h"

namespace penumbra::internal {

/// The camera whose pixel centres lie at `offset` from those of the given one.
inline Camera shifted(Camera camera, const Vec2d& offset) {
  camera.intrinsics[0].z -= offset.x;
  camera.intrinsics[1].z -= offset.y;
  return camera;
}

inline Mat3f in_floats(const Mat3d& m) { return {{cast<float>(m[0]), cast<float>(m[1]), cast<float>(m[2])}}; }

constexpr Vec3f default_ambient{0.10F, 0.11F, 0.13F};

/// Three-point lighting, in the camera's axes: a warm key from above left, a cool fill from the right, and a rim from
/// behind. With the ambient light, no direction of surface gets much more than 1.
std::vector<DirectionalLight> default_lights();

/// Whether it has light that only `pbr` and `traced` shading show.
inline bool has_physical_light(const Look& look) {
  return look.environment || look.shows_environment || !look.point_lights.empty();
}

/// Each mesh once, however many objects share it, and the lights.
struct ShadedAssembly {
  /// What `look` leaves unset is smooth shading, or `pbr` for gloss and metal, under lights that follow the camera.
  ShadedAssembly(const Device& device, std::span<const Mesh> given, std::vector<int32_t> meshes_of_objects,
                 const Look& look);

  /// The working frame of the world.
  Frame world;
  std::vector<ShadedMesh> meshes;
  std::vector<Shading> shadings;
  /// Of each mesh, in its file's coordinates.
  std::vector<Box> boxes;
  /// For each object; `first_faces` as `first_numbers` gives them.
  std::vector<int32_t> mesh_of, first_faces;
  bool casts_shadows = false;

  Buffer<Model> models;
  Buffer<int32_t> device_first_faces;
  Buffer<ShadedLight> lights;
  Lighting lighting;
};

/// Where all objects stand in some views. The assembly and the spans must outlive it.
class Staging {
 public:
  /// The cameras are in the assembly's `world`, and each has an arrangement.
  Staging(const Device& device, const ShadedAssembly& assembly, std::span<const Camera> cameras,
          std::span<const Arrangement> arrangements);

  [[nodiscard]] const ShadedAssembly& assembly() const { return *assembly_; }
  [[nodiscard]] std::span<const Camera> cameras() const { return cameras_; }
  [[nodiscard]] std::span<const Arrangement> arrangements() const { return arrangements_; }
  [[nodiscard]] Shader shader() const;
  /// What stands for the shader's cameras to see the samples at `offset` from the pixels' centres.
  [[nodiscard]] std::vector<PlacedCamera> placed_cameras(const Vec2d& offset) const;
  /// The first of the shader's places that hold copies of a mesh, and the end of them. They are in the views' order.
  [[nodiscard]] Vec2i copies_of(size_t mesh) const { return {first_places_[mesh], first_places_[mesh + 1]}; }
  /// The shader's, on the host.
  [[nodiscard]] std::span<const Instance> instances() const { return host_instances_; }
  [[nodiscard]] size_t view_of(size_t place) const { return copies_[place].view; }
  /// The mean number of faces in a view.
  [[nodiscard]] int64_t faces_a_view() const { return faces_ / std::ssize(cameras_); }

 private:
  const ShadedAssembly* assembly_;
  std::span<const Camera> cameras_;
  std::span<const Arrangement> arrangements_;
  std::vector<int32_t> first_places_;
  int64_t faces_ = 0;
  /// For each place.
  struct Copy {
    int32_t view, first_face;
  };
  std::vector<Copy> copies_;
  std::vector<Instance> host_instances_;
  Buffer<int32_t> places_;
  Buffer<Instance> instances_;
  Buffer<PlacedCamera> placed_cameras_;
  Buffer<Mat3f> rotations_;
};

}  // namespace penumbra::internal
