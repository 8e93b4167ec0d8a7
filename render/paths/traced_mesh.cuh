// The world of `trace`: one mesh, with materials in a caller's floats.
#pragma once

#include "geometry/camera/camera.h"
#include "geometry/mesh/checked_faces.h"
#include "render/paths/path.cuh"
#include "render/texture/paint.h"

namespace penumbra::internal {

/// A checked MeshValues.
struct MaterialValues {
  enum class Kind { none, constant, vertices, texture };

  const float* values;
  Vec2i size;
  Kind kind;
  int channels;

  /// The rows that a point mixes. Those past the last have a weight of 0.
  [[nodiscard]] PENUMBRA_HD Taps<float> taps(const Face& corners, const Vec3f& weights, const Vec2f& uv) const {
    if (kind == Kind::texture) return UvFootprint<float>({{uv.x, uv.y, 0}, {}, {}}, 0).taps(size, false);
    if (kind != Kind::vertices) return Taps<float>::only(0, 1);
    return {{corners.x, corners.y, corners.z, corners.z}, {weights.x, weights.y, weights.z, 0}, {}};
  }

  /// One channel is in x.
  [[nodiscard]] PENUMBRA_HD Vec3f at(const Face& corners, const Vec3f& weights, const Vec2f& uv,
                                     float otherwise) const {
    if (kind == Kind::none) return grey(otherwise);
    const auto row = [&](int32_t number) {
      const float* first = values + int64_t{number} * channels;
      return channels == 1 ? Vec3f{first[0], 0, 0} : Vec3f{first[0], first[1], first[2]};
    };
    if (kind == Kind::constant) return row(0);
    // Differences from the first, so that a value that is at its limit all around is not rounded past it.
    const Taps<float> found = taps(corners, weights, uv);
    const Vec3f first = row(found.texels[0]);
    Vec3f sum = first;
    unrolled<3>([&](int k) { sum = scale_add(found.weights[k + 1], row(found.texels[k + 1]) - first, sum); });
    return sum;
  }
};

/// The base color, the metalness, the roughness and the emission.
constexpr int material_values = 4;

struct MeshWorld {
  MeshView<float> mesh;
  RayTree tree;
  Span<const Vec3f> normals;
  Span<const Vec2f> uvs;
  Span<const Face> uv_faces;
  Rows uv_rows;
  MaterialValues material[material_values];

  template <bool any_hit>
  [[nodiscard]] PENUMBRA_HD RayHit intersect(TracedSegment ray, uint32_t /*random*/) const {
    RayHit hit;
    tree.intersect<any_hit>(ray, hit, [](const RayHit& /*hit*/, bool /*from_behind*/) { return true; });
    return hit;
  }

  /// 0 for a face without UVs, as in `interpolate`.
  [[nodiscard]] PENUMBRA_HD Vec2f uv_at(const RayHit& hit) const {
    if (uv_faces.empty()) return {};
    const Face ids = uv_faces[hit.face];
    return uv_rows.has(ids.x) && uv_rows.has(ids.y) && uv_rows.has(ids.z) ? mix(uvs, ids, hit.weights()) : Vec2f{};
  }

  template <bool is_first>
  [[nodiscard]] PENUMBRA_HD PathVertex vertex(const RayHit& hit, const Vec3f& view) const {
    const Face ids = mesh.faces[hit.face];
    const Vec3f weights = hit.weights(), point = mix(mesh.positions, ids, weights);
    const Vec3f corners[3]{mesh.positions[ids.x], mesh.positions[ids.y], mesh.positions[ids.z]};
    Vec3f plane = Unit::of(cross(corners[1] - corners[0], corners[2] - corners[0])).direction;
    if (dot(plane, view) < 0) plane = -plane;
    Vec3f smooth{}, rise{};
    if (!normals.empty()) {
      smooth = mix(normals, ids, weights);
      unrolled<3>([&](int k) {
        rise += rise_to_round(point, plane, corners[k], Unit::of(normals[ids[k]]).direction, weights[k]);
      });
    }
    const Vec3f normal = smooth == Vec3f{} ? plane : Unit::of(dot(smooth, plane) < 0 ? -smooth : smooth).direction;
    const Vec2f uv = uv_at(hit);
    const auto& [base_color, metallic, roughness, emissive] = material;
    return {
        Departure::of(point, plane, rise, greater(size_of(corners[0]), size_of(point))),
        normal,
        {base_color.at(ids, weights, uv, 0), metallic.at(ids, weights, uv, 0).x, roughness.at(ids, weights, uv, 1).x},
        emissive.at(ids, weights, uv, 0)};
  }
};

/// The checked arguments of either pass, with a tree and a sampler in the lease's memory.
struct TracedPixels {
  MeshWorld world;
  PathLighting lighting;
  Span<const Projection<float>> cameras;
  Images<const Fragment<float>> fragments;
  Rows faces;
  TraceOptions options;

  TracedPixels(Lease& lease, const TracedMesh& mesh, const Lights& lights, Images<const Fragment<float>> seen,
               const TraceOptions& given);

  /// Threads go through tiles of 8 x 4 pixels, whose paths start close together.
  [[nodiscard]] PENUMBRA_HD Vec2i tiles() const {
    return {divide_up(fragments.extent.width, 8), divide_up(fragments.extent.height, 4)};
  }
  [[nodiscard]] int64_t threads() const { return int64_t{32} * fragments.extent.views * tiles().x * tiles().y; }

  /// A thread's pixel, or -1. `run` gets no paths if that shows nothing.
  PENUMBRA_HD int64_t pixel_of(int64_t thread, PathRun& run) const {
    const int64_t tile = thread / 32, row = tile / tiles().x;
    const auto view = static_cast<int>(row / tiles().y);
    const auto x = static_cast<int>(tile % tiles().x * 8 + thread % 8);
    const auto y = static_cast<int>(row % tiles().y * 4 + thread % 32 / 8);
    if (x >= fragments.extent.width || y >= fragments.extent.height) return -1;
    const Fragment<float> seen = fragments(view, y, x);
    if (faces.has(seen.face)) {
      const RayHit start{seen.face, seen.u, seen.v};
      const Projection<float>& camera = cameras[view];
      const Vec4f clip = to_clip(camera, mix(world.mesh.positions, world.mesh.faces[seen.face], start.weights()));
      // Along the line of sight, neither of the pixel's coordinates changes.
      const Vec3f line = normalized(cross(normalized(to_pixel_backward(camera, clip, {1, 0})),
                                          normalized(to_pixel_backward(camera, clip, {0, 1}))));
      run = {view,
             start,
             dot(line, camera.z.xyz()) > 0 ? -line : line,
             hashed(hashed(hashed(options.seed, view), y), x),
             0,
             options.paths};
    }
    return fragments.extent.index(view, y, x);
  }
};

}  // namespace penumbra::internal
