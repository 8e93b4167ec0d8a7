#include "render/paths/ray_tree.h"

#include "compute/kernel/for_each.cuh"
#include "compute/kernel/table.h"
#include "geometry/query/spatial_order.h"
#include "penumbra/error.h"

namespace penumbra::internal {
namespace {

/// No ray enters one that is inside out.
struct UprightBox {
  Vec3f low = grey(FLT_MAX), high = grey(-FLT_MAX);

  PENUMBRA_HD void include(const Vec3f& from, const Vec3f& to) {
    low = min(low, from);
    high = max(high, to);
  }
  PENUMBRA_HD void store(RayTree::Node* nodes, uint32_t child) const {
    unrolled<3>([&](int axis) {
      nodes[child / 4].sides[axis][0][static_cast<int>(child % 4)] = low[axis];
      nodes[child / 4].sides[axis][1][static_cast<int>(child % 4)] = high[axis];
    });
  }
};

struct FillRayLeaves {
  MeshView<float> mesh;
  Span<const uint32_t> order;
  RayTree::Node* nodes;
  RayTree::Triangle* triangles;
  uint32_t first_leaf;

  PENUMBRA_HD void operator()(int64_t leaf) const {
    // Of a coordinate: more than the slab test rounds by.
    constexpr float slack = 0x1p-20F;
    UprightBox box;
    for (int64_t place = leaf * RayTree::leaf_size; place < (leaf + 1) * RayTree::leaf_size; ++place) {
      triangles[place] = {};
      if (place >= order.size()) continue;
      const Face face = mesh.faces[order[place]];
      const Vec3f a = mesh.positions[face.x], b = mesh.positions[face.y], c = mesh.positions[face.z];
      if (!std::isfinite(dot(a + b + c, grey(1)))) continue;
      triangles[place] = {a, static_cast<int32_t>(order[place]), padded(b - a), padded(c - a)};
      const Vec3f low = min(a, min(b, c)), high = max(a, max(b, c));
      const Vec3f margin = grey(slack * dot(max(high, -low), grey(1)));
      box.include(low - margin, high + margin);
    }
    box.store(nodes, first_leaf + static_cast<uint32_t>(leaf));
  }
};

/// Gives the nodes from `first` on their boxes, in their parents. Only `count` of them exist.
struct FitRayNodes {
  RayTree::Node* nodes;
  uint32_t first;
  int64_t count;

  PENUMBRA_HD void operator()(int64_t index) const {
    UprightBox box;
    for (int k = 0; k < 4 && index < count; ++k) {
      const auto& sides = nodes[first + index].sides;
      box.include({sides[0][0][k], sides[1][0][k], sides[2][0][k]}, {sides[0][1][k], sides[1][1][k], sides[2][1][k]});
    }
    box.store(nodes, first + static_cast<uint32_t>(index));
  }
};

}  // namespace

RayTree RayTree::of(Lease& lease, MeshView<float> mesh) {
  constexpr int64_t most_faces = int64_t{1} << 30;
  if (mesh.faces.empty()) return {};
  if (mesh.faces.size() > most_faces) throw Error("cannot trace rays among more than 2^30 faces");
  const Device& device = lease.device();
  int64_t count = divide_up<int64_t>(mesh.faces.size(), 4 * leaf_size);
  uint32_t first_leaf = 4;
  while (first_leaf < 4 * count) first_leaf *= 4;
  Node* const nodes = lease.take<Node>(first_leaf / 4 + count).data();
  Triangle* const triangles = lease.take<Triangle>(count * 4 * leaf_size).data();
  const Span<uint32_t> order = lease.take<uint32_t>(mesh.faces.size());
  spatial_order(device, mesh, order, lease.scratch(), {}, Grouping::tree);
  for_each(device, "ray tree: leaves", 4 * count, FillRayLeaves{mesh, order, nodes, triangles, first_leaf});
  for (uint32_t first = first_leaf / 4; first > 1; first /= 4, count = divide_up<int64_t>(count, 4))
    for_each(device, "ray tree: nodes", 4 * divide_up<int64_t>(count, 4), FitRayNodes{nodes, first, count});
  return {nodes, triangles, first_leaf};
}

}  // namespace penumbra::internal
