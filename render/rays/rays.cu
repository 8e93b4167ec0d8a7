#include "render/rays/rays.h"

#include "compute/kernel/for_each.cuh"
#include "render/shading/shadow_terminator.h"

namespace penumbra::internal {
namespace {

struct CastLensRays {
  Shader shader;
  Span<const FaceTreeView> trees;
  Span<const LensCamera> cameras;
  Vec2d offset;
  Images<Fragment<float>> fragments;
  Culling culling;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    const LensCamera& camera = cameras[view];
    Fragment<float> nearest = fragments(view, y, x);
    Vec3d direction{};
    if (camera.lens.to_ray(cast<double>(Vec2i{x, y}) + offset, direction)) {
      TracedRay<false> ray(camera.eye, transposed(camera.rotation) * direction, camera.near,
                           nearest.face >= 0 ? nearest.depth : camera.far, culling);
      ray.trace(shader, trees, view);
      if (ray.found().face >= 0) nearest = ray.found();
    } else {
      nearest.face = -1;
    }
    nearest.depth *= static_cast<float>(direction.z);
    fragments(view, y, x) = nearest.face >= 0 ? nearest : Fragment<float>{-1, 0, 0, 0};
  }
};

struct CastShadows {
  Shader shader;
  Span<const FaceTreeView> trees;
  ShadedFragments samples, centres;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    const Fragment<float> sample = samples.fragments(view, y, x);
    if (sample.face < 0) return;
    samples.shaded(view, y, x) =
        is_even_around(view, y, x, sample.face) ? centres.shaded(view, y, x) : shadows_at(view, sample);
  }

  /// Whether the pixel's centre and its eight neighbours' all lie on the face's object, and in the same shadows.
  [[nodiscard]] PENUMBRA_HD bool is_even_around(int view, int y, int x, int32_t face) const {
    const Extent extent = centres.shaded.extent;
    if (centres.shaded.empty() || x == 0 || y == 0 || x == extent.width - 1 || y == extent.height - 1) return false;
    const int32_t object = shader.object_of(face);
    for (int k = 0; k < 9; ++k) {
      const int64_t pixel = extent.index(view, y + k / 3 - 1, x + k % 3 - 1);
      const int32_t other = centres.fragments[pixel].face;
      if (other < shader.first_faces[object] || other >= shader.first_faces[object + 1] ||
          centres.shaded[pixel] != centres.shaded(view, y, x)) {
        return false;
      }
    }
    return true;
  }

  [[nodiscard]] PENUMBRA_HD uint32_t shadows_at(int view, const Fragment<float>& sample) const {
    // In the model's frame: well above the rounding of its corners.
    constexpr float clearance = 1e-5F;
    const SeenFace face = shader.seen(view, sample.face);
    if (!face.model.is_lit) return 0;
    const Vec3f plane = normalized(face.plane());
    const Vec3f point = mix(face.model.mesh.positions, face.corners(), sample.weights());
    const Vec3f rise = face.is_point() ? Vec3f{} : rounding_at(face, point, sample.weights(), plane);
    const Vec3f flat = normalized(face.instance.normal_matrix * plane);
    const Vec3f normal = face.normal(sample.weights());
    uint32_t shaded = 0;
    for (int light = 0; light < shader.lighting.lights.size(); ++light) {
      Vec3f towards = shader.lighting.lights[light].towards;
      if (shader.lighting.follows_camera) towards = transposed(shader.rotations[view]) * towards;
      const Vec3d start = cast<double>(point) + cast<double>(plane * clearance + rise * grazing_share(flat, towards));
      TracedRay<true> ray(face.instance.to_world(start), cast<double>(towards), 0, HUGE_VAL, Culling::none);
      const bool faces_it = dot(normal, towards) > 0;
      if (faces_it) ray.trace(shader, trees, view);
      shaded |= !faces_it || ray.found().face >= 0 ? 1U << light : 0;
    }
    return shaded;
  }

  PENUMBRA_HD static Vec3f rounding_at(const SeenFace& face, const Vec3f& point, const Vec3f& barycentric,
                                       const Vec3f& plane) {
    Vec3f rise{};
    for (int k = 0; k < 3 && !face.model.corner_normals.empty(); ++k) {
      rise += rise_to_round(point, plane, face.model.mesh.positions[face.corners()[k]],
                            face.model.corner_normals[int64_t{3} * face.face + k], barycentric[k]);
    }
    return rise;
  }
};

}  // namespace

RayCaster::RayCaster(const Device& device, const ShadedAssembly& assembly) {
  std::vector<FaceTreeView> views;
  for (const ShadedMesh& mesh : assembly.meshes) {
    const MeshView<float> faces = mesh.model().mesh;
    views.push_back(faces.faces.empty() ? FaceTreeView{} : trees_.emplace_back(device, faces).view());
  }
  views_ = upload(device, views);
}

void RayCaster::through_lenses(const Device& device, const Shader& shader, Span<const LensCamera> cameras, Vec2d offset,
                               Images<Fragment<float>> fragments, Culling culling) const {
  for_each_pixel(device, "cast lens rays", fragments.extent,
                 CastLensRays{shader, views_, cameras, offset, fragments, culling});
}

void RayCaster::cast_shadows(const Device& device, const Shader& shader, const ShadedFragments& samples,
                             const ShadedFragments& centres) const {
  for_each_pixel(device, "cast shadows", samples.shaded.extent, CastShadows{shader, views_, samples, centres});
}

}  // namespace penumbra::internal
