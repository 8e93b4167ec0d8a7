// What `pbr` and `traced` shading, the ground and the backgrounds need beyond a ShadedAssembly and a Staging.
//
// Each view is lit in a frame of its own, in which floats are enough: it has the world's units, its origin lies among
// the view's objects, and its axes are those of the lights, which may turn with the camera.
#pragma once

#include "render/light/environment.h"
#include "render/light/split_sum.h"
#include "render/paths/ray_tree.h"
#include "render/paths/sequence.h"
#include "render/physical/finishes.h"
#include "render/rays/rays.h"

namespace penumbra::internal {

struct LitModel {
  /// Empty unless it `is_physical`.
  Span<const Finish> finishes;
  /// Empty for a cloud, and if nothing casts rays.
  RayTree tree;
  /// Whether its shading is `pbr` or `traced`, and whether a ray may pass through a face.
  bool is_physical, has_alpha;
};

/// An Instance in its view's frame.
struct alignas(16) Placement {
  Vec3f centre;
  float squared_radius;
  Mat3f to_model;
  Vec3f shift;
  Mat3f to_frame;
  int32_t model;

  [[nodiscard]] PENUMBRA_HD Vec3f moved(const Vec3f& point) const { return to_frame * point + shift; }
  [[nodiscard]] PENUMBRA_HD Vec3f normal(const Vec3f& local) const {
    return Unit::of(transposed(to_model) * local).direction;
  }
  /// Whether a ray with a unit direction passes through the ball around it.
  [[nodiscard]] PENUMBRA_HD bool may_meet(const TracedSegment& ray) const {
    const Vec3f offset = centre - ray.origin;
    const float closest = lesser(greater(dot(offset, ray.direction), 0.0F), ray.far);
    return squared_length(scale_add(-closest, ray.direction, offset)) <= squared_radius;
  }
};

/// A pixel's line of sight. Its direction is a unit vector.
struct Sightline {
  Vec3d origin, direction;
  /// In a unit of its length: camera z, and what near and far bound.
  double depth, range;
};

/// A camera in its view's frame.
struct ViewFrame {
  /// From the camera's axes, and to them from a pixel (x, y, 1).
  Mat3d axes, inverse_intrinsics;
  Vec3d eye;
  double near, far;
  /// All objects lie within this of the origin.
  double radius;
  Vec3f up;
  /// The origin's place along `up`, in the world.
  double altitude;
  bool orthographic;
  /// It follows from the camera's pose, so a view's noise is its own however a job is split.
  uint32_t seed;

  [[nodiscard]] PENUMBRA_HD Vec3f to_eye(const Vec3f& point) const {
    return Unit::of(orthographic ? -cast<float>(transposed(axes)[2]) : cast<float>(eye) - point).direction;
  }
};

/// Passed to kernels by value. A LitStaging and its LitAssembly own what it points to.
struct LitScene {
  Shader shader;
  Span<const LitModel> models;
  /// As the shader's instances.
  Span<const Placement> placements;
  Span<const ViewFrame> frames;
  /// One for each view, or none.
  Span<const LensCamera> lenses;
  Sources sources;
  Surroundings surroundings;
  EnvironmentSampler sampler;
  /// The row of the whole pictures at which these views' images start.
  int top;

  /// False outside a lens's field.
  PENUMBRA_HD bool sightline(int view, const Vec2d& pixel, Sightline& line) const {
    const ViewFrame& frame = frames[view];
    Vec3d ray = frame.inverse_intrinsics * Vec3d{pixel.x, pixel.y, 1};
    if (!lenses.empty() && !lenses[view].lens.to_ray(pixel, ray)) return false;
    line.origin = frame.orthographic ? frame.eye + frame.axes * Vec3d{ray.x, ray.y, 0} : frame.eye;
    if (frame.orthographic) ray = {0, 0, 1};
    line.range = 1 / length(ray);
    line.direction = frame.axes * ray * line.range;
    line.depth = ray.z * line.range;
    return true;
  }

  [[nodiscard]] PENUMBRA_HD uint32_t seed(int view, int y, int x) const {
    return hashed(hashed(frames[view].seed, top + y), x);
  }
};

/// A look's lights and pictures, and the materials and trees of an assembly's meshes.
class LitAssembly {
 public:
  /// Whether pictures of the assembly need one.
  static bool is_needed(const ShadedAssembly& assembly, const Look& look);

  /// The assembly, which was made of `meshes`, must stay where and as it is.
  LitAssembly(const Device& device, const ShadedAssembly& assembly, std::span<const Mesh> meshes, Look look);

  [[nodiscard]] const Look& look() const { return look_; }
  /// Whether any mesh has `pbr` or `traced` shading.
  [[nodiscard]] bool is_physical() const { return is_physical_; }
  [[nodiscard]] bool is_traced() const { return look_.shading == Shading::traced; }
  [[nodiscard]] bool blends() const { return std::ranges::any_of(finishes_, &Finishes::blends); }
  /// Of `pbr` shading.
  [[nodiscard]] bool casts_shadows() const { return look_.shadows && !is_traced() && light_count() > 0; }
  [[nodiscard]] const ByteTexture& backdrop() const { return backdrop_; }

 private:
  friend class LitStaging;

  void choose_lights(const Device& device);
  void prepare_surroundings(Lease& lease);
  [[nodiscard]] size_t light_count() const { return directional_.size() + look_.point_lights.size(); }

  Look look_;
  bool is_physical_;
  /// The lights' axes are then x to the camera's right, y up in its picture, and z toward it.
  bool follows_camera_ = false;
  std::vector<DirectionalLight> directional_;
  Buffer<Vec3f> harmonics_, cube_;
  std::vector<Finishes> finishes_;
  ByteTextures textures_;
  ByteTexture backdrop_{};
  Buffer<LitModel> models_;
  Surroundings surroundings_{};
  EnvironmentSampler sampler_;
  Scratch own_memory_;
};

class LitStaging {
 public:
  /// Both must outlive it. The staging's images start at the row `top` of whole pictures of `height` rows.
  LitStaging(const Device& device, const LitAssembly& assembly, const Staging& staging, int top, int height);

  [[nodiscard]] const LitAssembly& assembly() const { return *assembly_; }
  [[nodiscard]] const Staging& staging() const { return *staging_; }
  [[nodiscard]] const LitScene& scene() const { return scene_; }
  [[nodiscard]] int whole_height() const { return height_; }

 private:
  const LitAssembly* assembly_;
  const Staging* staging_;
  int height_;
  Buffer<Placement> placements_;
  Buffer<ViewFrame> frames_;
  Buffer<LensCamera> lenses_;
  Buffer<Light> lights_;
  LitScene scene_;
};

}  // namespace penumbra::internal
