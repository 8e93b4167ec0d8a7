// A mesh as rays and light see it.
#pragma once

#include "fit/color/canvas.h"
#include "geometry/mesh/device_mesh.h"
#include "geometry/query/triangle_distance.h"
#include "geometry/topology/dihedrals.h"
#include "render/paths/path.cuh"

namespace penumbra::internal {

struct TracedPoint {
  Departure departure;
  /// The shading normal, on the side of `departure.plane`.
  Vec3f normal;
};

PENUMBRA_HD inline Vec3f weights_of(const SurfaceSample& sample) {
  return {1 - sample.u - sample.v, sample.u, sample.v};
}

struct TracedSurface {
  MeshView<float> mesh;
  Span<const Vec3f> corner_normals;
  RayTree tree;

  [[nodiscard]] PENUMBRA_HD Vec3f position(const SurfaceSample& sample) const {
    return sample.mix(mesh.positions, mesh.faces[sample.face]);
  }

  /// On the side that `side` points to, or for a zero vector on the front.
  [[nodiscard]] PENUMBRA_HD TracedPoint at(const SurfaceSample& sample, const Vec3f& side = {}) const {
    // A bound on the sizes of a point's three coordinates in the working ball.
    constexpr float size = 3;
    const auto [a, b, c] = corners_of(mesh, sample.face);
    const Vec3f corners[3]{a, b, c}, weights = weights_of(sample), point = position(sample);
    Vec3f plane = Unit::of(cross(b - a, c - a)).direction, smooth{}, rise{};
    if (dot(plane, side) < 0) plane = -plane;
    unrolled<3>([&](int k) {
      const Vec3f normal = corner_normals[int64_t{3} * sample.face + k];
      smooth = scale_add(weights[k], normal, smooth);
      rise += rise_to_round(point, plane, corners[k], normal, weights[k]);
    });
    return {Departure::of(point, plane, rise, size),
            smooth == Vec3f{} ? plane : Unit::of(dot(smooth, plane) < 0 ? -smooth : smooth).direction};
  }

  template <bool any_hit>
  [[nodiscard]] PENUMBRA_HD RayHit intersect(TracedSegment ray) const {
    RayHit hit;
    tree.intersect<any_hit>(ray, hit, [](const RayHit& /*hit*/, bool /*from_behind*/) { return true; });
    return hit;
  }
};

/// Owns a TracedSurface on a device.
class OwnedSurface {
 public:
  OwnedSurface(Device device, const Mesh& mesh, const Frame& frame)
      : device_(std::move(device)),
        mesh_(upload_mesh(device_, mesh, frame)),
        corner_normals_(Dihedrals(device_, mesh, mesh_.faces).corner_normals()),
        tree_(RayTree::of(lease_, mesh_.view())) {}

  [[nodiscard]] TracedSurface view() const { return {mesh_.view(), corner_normals_, tree_}; }

 private:
  Device device_;
  DeviceMesh mesh_;
  Buffer<Vec3f> corner_normals_;
  Scratch memory_;
  Lease lease_{device_, memory_};
  RayTree tree_;
};

}  // namespace penumbra::internal
