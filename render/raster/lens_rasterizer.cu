#include "render/raster/lens_rasterizer.h"

#include "compute/kernel/bits.h"
#include "compute/kernel/for_each.cuh"
#include "geometry/camera/camera.h"
#include "geometry/camera/lens.h"

namespace penumbra::internal {
namespace {

struct LensCamera {
  LensMap lens;
  /// Camera to world.
  Mat3d axes;
  Vec3d eye, forward;
  double near, far;
};

/// How much of the ray between `depths` lies in the box; negative if it misses.
PENUMBRA_HD inline float length_inside(const OrientedBox& box, const Vec3f& eye, const Vec3f& direction,
                                       const Vec2f& depths) {
  // Several times what floats can misplace a ray by, for each unit of its length.
  constexpr float slack = 0x1p-19F;
  const Mat3f axes = box.axes();
  const Vec3f start = axes * (eye - box.centre);
  const Vec3f along = axes * direction;
  const Vec3f sizes = absolute(start) + absolute(box.centre) + box.half_sides;
  const float margin = slack * (sizes.x + sizes.y + sizes.z);
  const Vec3f inverse{1 / along.x, 1 / along.y, 1 / along.z};
  const Vec3f sides =
      map([margin](float half, float sign) { return std::copysign(half + margin, sign); }, box.half_sides, inverse);
  const Vec3f enter = (-sides - start) * inverse;
  const Vec3f leave = (sides - start) * inverse;
  return min(min(min(depths.y, leave.x), leave.y), leave.z) - max(max(max(depths.x, enter.x), enter.y), enter.z);
}

/// One pixel's ray, and the nearest face that it has met so far.
class Ray {
 public:
  PENUMBRA_HD Ray(const LensCamera& camera, Vec2d ideal, Culling culling)
      : camera_(camera), direction_(camera.axes * Vec3d{ideal.x, ideal.y, 1}), depth_(camera.far), culling_(culling) {}

  [[nodiscard]] PENUMBRA_HD Fragment<float> nearest() const { return nearest_; }

  /// A bit for each of the boxes in which the ray may meet a nearer face.
  [[nodiscard]] PENUMBRA_HD uint32_t boxes_met(const Packet<OrientedBox>& boxes) const {
    const Vec3f eye = cast<float>(camera_.eye);
    const Vec3f direction = cast<float>(direction_);
    const Vec2f depths = cast<float>(Vec2d{camera_.near, depth_});
    float lengths[tree_width];
    for (int lane = 0; lane < tree_width; ++lane)
      lengths[lane] = length_inside(boxes.get(lane), eye, direction, depths);
    uint32_t bits = 0;
    for (int lane = 0; lane < tree_width; ++lane) bits |= lengths[lane] < 0 ? 0 : 1U << lane;
    return bits;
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

  /// Depth first. The tree's shape is implicit, so the stack is four bits a level, for the children still to visit.
  PENUMBRA_HD void walk(Ray& ray) const {
    constexpr uint64_t one_level = (1U << tree_width) - 1;
    int height = tree.height;
    int32_t index = 0;
    uint64_t pending = ray.boxes_met(tree.node(height, index));
    while (pending != 0) {
      for (; (pending & one_level) == 0; pending >>= tree_width, ++height) index /= tree_width;
      const int32_t child = index * tree_width + lowest_bit(static_cast<uint32_t>(pending));
      pending &= pending - 1;
      if (child >= tree.count_at(height - 1)) continue;
      if (height == 1) {
        for (const int32_t face : tree.leaves[child].rows) ray.meet(tree.source, face);
      } else {
        index = child;
        pending = (pending << tree_width) | ray.boxes_met(tree.node(--height, index));
      }
    }
  }
};

}  // namespace

LensRasterizer::LensRasterizer(const Device& device, MeshView<float> mesh) : tree_(device, mesh) {}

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

}  // namespace penumbra::internal
