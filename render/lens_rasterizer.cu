#include "render/lens_rasterizer.h"

#include "compute/for_each.cuh"
#include "geometry/lens.h"

namespace penumbra {
namespace {

struct LensCamera {
  LensMap lens;
  /// Camera to world.
  Mat3d axes;
  Vec3d eye, forward;
  double near, far;
};

/// One pixel's ray, and the nearest face that it has met so far.
class Ray {
 public:
  PENUMBRA_HD Ray(const LensCamera& camera, Vec2d ideal, Culling culling)
      : camera_(camera), direction_(camera.axes * Vec3d{ideal.x, ideal.y, 1}), depth_(camera.far), culling_(culling) {}

  [[nodiscard]] PENUMBRA_HD Fragment<float> nearest() const { return nearest_; }

  [[nodiscard]] PENUMBRA_HD bool may_meet(const OrientedBox& box) const {
    // Several times what floats can misplace a ray by, for each unit of its length.
    constexpr float slack = 0x1p-19F;
    const Mat3f axes = box.axes();
    const Vec3f start = axes * (cast<float>(camera_.eye) - box.centre);
    const Vec3f along = axes * cast<float>(direction_);
    const float margin = slack * (length(start) + length(box.centre) + length(box.half_sides));
    auto enter = static_cast<float>(camera_.near);
    auto leave = static_cast<float>(depth_);
    for (int k = 0; k < 3; ++k) {
      const float inverse = 1 / along[k];
      const float side = std::copysign(box.half_sides[k] + margin, inverse);
      enter = max(enter, (-side - start[k]) * inverse);
      leave = min(leave, (side - start[k]) * inverse);
    }
    return enter <= leave;
  }

  PENUMBRA_HD void meet(const MeshView<float>& mesh, int32_t face) {
    Vec3d arms[3];
    for (int k = 0; k < 3; ++k) arms[k] = cast<double>(mesh.positions[mesh.faces[face][k]]) - camera_.eye;
    // Two faces compute exactly opposite volumes for the edge that they share, so one of them takes the ray.
    const Vec3d volumes =
        Mat3d{{cross(arms[1], arms[2]), cross(arms[2], arms[0]), cross(arms[0], arms[1])}} * direction_;
    const bool front = volumes.x <= 0 && volumes.y <= 0 && volumes.z <= 0;
    const bool back = volumes.x >= 0 && volumes.y >= 0 && volumes.z >= 0;
    if (front == back || (back && culling_ == Culling::back)) return;
    const Vec3d weights = volumes / (volumes.x + volumes.y + volumes.z);
    const double depth = dot(weights, Mat3d{{arms[0], arms[1], arms[2]}} * camera_.forward);
    if (!(depth > 0 && depth >= camera_.near && depth <= camera_.far)) return;
    const auto rounded = static_cast<float>(depth);
    if (nearest_.face >= 0 && (rounded > nearest_.depth || (rounded == nearest_.depth && face > nearest_.face))) return;
    depth_ = depth;
    nearest_ = {face, static_cast<float>(weights.y), static_cast<float>(weights.z), rounded};
  }

 private:
  const LensCamera& camera_;
  /// Its z in the camera is 1, so distances along it are depths.
  Vec3d direction_;
  double depth_;
  Culling culling_;
  Fragment<float> nearest_{-1, 0, 0, 0};
};

struct CastRays {
  TreeView<UprightTriangle<float>> tree;
  Span<const LensCamera> cameras;
  Images<Fragment<float>> out;
  Culling culling;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    Vec2d ideal{};
    const bool in_field = cameras[view].lens.to_ideal(cast<double>(Vec2i{x, y}), ideal);
    Ray ray(cameras[view], ideal, culling);
    if (in_field && tree.count > 0) walk(ray);
    out(view, y, x) = ray.nearest();
  }

  /// Depth first. The tree's shape is implicit, so a height and an index are all the state that there is.
  PENUMBRA_HD void walk(Ray& ray) const {
    int height = tree.height - 1;
    int32_t index = 0;
    while (height < tree.height) {
      if (index < tree.count_at(height) &&
          ray.may_meet(tree.node(height + 1, index / tree_width).get(index % tree_width))) {
        if (height > 0) {
          --height;
          index *= tree_width;
          continue;
        }
        for (const int32_t face : tree.leaves[index].rows) ray.meet(tree.source, face);
      }
      for (++index; index % tree_width == 0 && height < tree.height; ++height) index /= tree_width;
    }
  }
};

}  // namespace

LensRasterizer::LensRasterizer(const Device& device, MeshView<float> mesh) : tree_(device, mesh.faces.size()) {
  tree_.build(device, mesh);
}

void LensRasterizer::rasterize(const Device& device, std::span<const Camera> cameras, Images<Fragment<float>> out,
                               Culling culling) const {
  std::vector<LensCamera> lens_cameras;
  for (const Camera& camera : cameras) {
    lens_cameras.push_back(
        {LensMap(camera), transposed(camera.rotation), camera.eye(), camera.rotation[2], camera.near, camera.far});
  }
  const Buffer<LensCamera> uploaded = upload(device, lens_cameras);
  for_each_pixel(device, "cast lens rays", out.extent, CastRays{tree_.view(), uploaded, out, culling});
}

}  // namespace penumbra
