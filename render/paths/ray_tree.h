// A bounding volume hierarchy for many incoherent rays: upright boxes and floats, four children to a node.
//
// The faces are put in a spatial order, and the tree's shape follows from their count. The root is node 1, and node n
// has the children 4n to 4n + 3, so a walk needs no pointers, and its stack is four bits a level in one register.
#pragma once

#include <cfloat>

#include "compute/kernel/bits.h"
#include "compute/kernel/unrolled.h"
#include "compute/runtime/lease.h"
#include "geometry/mesh/mesh.h"
#include "render/light/brdf.h"

namespace penumbra::internal {

/// Distances along it are in lengths of its direction.
struct TracedSegment {
  Vec3f origin, direction;
  float far = FLT_MAX;
};

struct RayHit {
  /// -1 for none.
  int32_t face = -1;
  /// As in a Fragment.
  float u = 0, v = 0, distance = 0;
  int32_t object = 0;

  [[nodiscard]] PENUMBRA_HD Vec3f weights() const { return {1 - u - v, u, v}; }
};

struct RayTree {
  static constexpr int leaf_size = 2;

  /// The low and then the high sides of the children's boxes along each axis.
  struct Node {
    Vec4f sides[3][2];
  };
  struct alignas(16) Triangle {
    Vec3f corner;
    int32_t face;
    Vec4f first_edge, second_edge;
  };

  /// Null if there are no faces.
  const Node* nodes = nullptr;
  const Triangle* triangles = nullptr;
  uint32_t first_leaf = 0;

  /// In the lease's memory. The faces' indices must be in range. Nothing waits.
  static RayTree of(Lease& lease, MeshView<float> mesh);

  /// Finds the nearest hit for which `counts(hit, is it from behind)` holds, or with `any_hit` the first that it meets,
  /// and shortens the ray to it. Of faces in one place, one that is met from the front wins.
  template <bool any_hit, class Counts>
  PENUMBRA_HD bool intersect(TracedSegment& ray, RayHit& hit, const Counts& counts) const {
    if (nodes == nullptr) return false;
    const Slabs slabs(ray);
    bool found = false;
    uint32_t node = 1;
    // The siblings still to visit of the node, and then of each of its ancestors.
    uint64_t pending = 0;
    const auto next_sibling = [&] {
      if (pending == 0) return 0U;
      const auto low = static_cast<uint32_t>(pending);
      const int bit = low != 0 ? lowest_bit(low) : 32 + lowest_bit(static_cast<uint32_t>(pending >> 32));
      pending = (pending & (pending - 1)) >> (bit & ~3);
      return (node >> (bit / 4 * 2) & ~3U) | (bit & 3);
    };
    while (node != 0) {
      // The lanes of a warp first all go down to a leaf, and then all test its faces (Aila and Laine 2009).
      while (node - 1 < first_leaf - 1) {
        int first = 0;
        const uint32_t met = slabs.template meets<!any_hit>(nodes[node], ray.far, first);
        if (met == 0) {
          node = next_sibling();
        } else {
          pending = pending << 4 | (met ^ 1U << first);
          node = 4 * node + first;
        }
      }
      if (node == 0) break;
#pragma unroll 1
      for (int k = 0; k < leaf_size; ++k)
        found |= test(triangles[int64_t{node - first_leaf} * leaf_size + k], ray, hit, counts);
      node = any_hit && found ? 0 : next_sibling();
    }
    return found;
  }

 private:
  /// The slab test (Kay and Kajiya 1986).
  struct Slabs {
    Vec3f inverse, offset;

    PENUMBRA_HD explicit Slabs(const TracedSegment& ray)
        : inverse(map([](float part) { return quick_inverse(std::copysign(greater(std::fabs(part), 1e-20F), part)); },
                      ray.direction)),
          offset(-ray.origin * inverse) {}

    /// A bit for each child that the ray enters before `far`. `first` is one of them: the nearest, if `in_order`.
    template <bool in_order>
    PENUMBRA_HD uint32_t meets(const Node& node, float far, int& first) const {
      Vec4f enter{}, leave{far, far, far, far};
      unrolled<3>([&](int axis) {
        const float scale = inverse[axis], shift = offset[axis];
        const int back = scale < 0 ? 1 : 0;
        enter = map([=](float side, float most) { return greater(std::fma(side, scale, shift), most); },
                    Vec4f(node.sides[axis][back]), enter);
        leave = map([=](float side, float least) { return lesser(std::fma(side, scale, shift), least); },
                    Vec4f(node.sides[axis][1 - back]), leave);
      });
      uint32_t met = 0, nearest = UINT32_MAX;
      unrolled<4>([&](int k) {
        const bool enters = enter[k] <= leave[k];
        met |= enters ? 1U << k : 0;
        if (in_order) nearest = min(nearest, enters ? (bit_cast<uint32_t>(enter[k]) & ~3U) | k : UINT32_MAX);
      });
      first = in_order ? static_cast<int>(nearest & 3) : lowest_bit(met | 16);
      return met;
    }
  };

  /// Möller and Trumbore (1997), with a hair of overlap so that no ray slips between neighbours.
  template <class Counts>
  PENUMBRA_HD static bool test(const Triangle triangle, TracedSegment& ray, RayHit& hit, const Counts& counts) {
    constexpr float overlap = 0x1p-16F, back_factor = 1 + 0x1p-18F;
    const auto fused_cross = [](const Vec3f& a, const Vec3f& b) {
      return Vec3f{std::fma(a.y, b.z, -a.z * b.y), std::fma(a.z, b.x, -a.x * b.z), std::fma(a.x, b.y, -a.y * b.x)};
    };
    const Vec3f from = ray.origin - triangle.corner;
    const Vec3f p = fused_cross(ray.direction, triangle.second_edge.xyz());
    const Vec3f q = fused_cross(from, triangle.first_edge.xyz());
    const float inverse = quick_inverse(dot(triangle.first_edge.xyz(), p));
    const RayHit here{triangle.face, dot(from, p) * inverse, dot(ray.direction, q) * inverse,
                      dot(triangle.second_edge.xyz(), q) * inverse};
    const float rank = inverse < 0 ? here.distance * back_factor : here.distance;
    const bool is_inside = here.u >= -overlap && here.v >= -overlap && here.u + here.v <= 1 + overlap;
    if (!(is_inside && rank > 0 && rank < ray.far) || !counts(here, inverse < 0)) return false;
    hit = here;
    ray.far = rank;
    return true;
  }
};

}  // namespace penumbra::internal
