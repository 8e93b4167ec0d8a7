#include "render/picture/visibility.h"

#include "compute/kernel/atomic.h"
#include "compute/kernel/for_each.cuh"
#include "render/raster/draw_input.h"

namespace penumbra::internal {
namespace {

/// Each copy of each point. A disc's middle stands out by its radius, so that among neighbours each keeps its own
/// pixels.
struct DrawSplats {
  DrawInput<PlacedVertices> input;
  Span<const Splat> splats;
  Span<const Instance> instances;
  Span<const LensCamera> lenses;
  Vec2d offset;

  /// A point in the image.
  struct Spot {
    Vec2f centre;
    float depth, pixels_per_unit;
  };

  PENUMBRA_HD void operator()(int64_t index) const {
    // In pixels. The smallest disc still holds a pixel's centre wherever it lies.
    constexpr float least_radius = 0.75F, most_radius = 64;
    const int64_t copy = index / splats.size();
    const auto point = static_cast<int32_t>(index % splats.size());
    const PlacedCamera camera = input.source.cameras[copy];
    const Vec3f position = input.source.first_vertices[point];
    const Spot spot = lenses.empty() ? seen(camera, position) : seen(lenses[camera.image], instances[copy], position);
    if (!(spot.depth > 0 && spot.depth >= camera.near && spot.depth <= camera.far)) return;
    const float radius = clamp(splats[point].radius * spot.pixels_per_unit, least_radius, most_radius);
    const auto first_from = [](float place, int size) {
      return static_cast<int>(std::ceil(clamp<float>(place, 0, size)));
    };
    const PixelBox box{
        first_from(spot.centre.x - radius, camera.width), first_from(spot.centre.y - radius, camera.height),
        first_from(spot.centre.x + radius, camera.width), first_from(spot.centre.y + radius, camera.height)};
    if (!std::isfinite(spot.centre.x + spot.centre.y) || box.empty()) return;
    if (const Vec2i flags = input.peek(camera.image, box); (flags.x & flags.y) == 0) input.touch(camera.image, box);
    const float bulge = splats[point].radius * instances[copy].scale;
    for (int y = box.top; y < box.bottom; ++y) {
      for (int x = box.left; x < box.right; ++x) {
        const float aside = squared_length(cast<float>(Vec2i{x, y}) - spot.centre) / square(radius);
        const uint64_t key =
            depth_key(nearness_of(spot.depth + bulge * aside, camera.orthographic), camera.first_face + point);
        if (aside <= 1) atomic_max(&input.out.keys(camera.image, y, x), key);
      }
    }
  }

  PENUMBRA_HD static Spot seen(const PlacedCamera& camera, const Vec3f& position) {
    const Vec4f clip = to_clip(camera, position);
    const Vec3f down = to_pixel_backward(camera, clip, {0, 1});
    return {Vec2f{clip.x, clip.y} / clip.w, clip.z, length(down)};
  }

  [[nodiscard]] PENUMBRA_HD Spot seen(const LensCamera& camera, const Instance& instance, const Vec3f& position) const {
    const Vec3d point = camera.rotation * (instance.to_world(cast<double>(position)) - camera.eye);
    Vec2d pixel{};
    if (!camera.lens.from_ray(point, pixel)) return {};
    return {cast<float>(pixel - offset), static_cast<float>(camera.lens.range(point)),
            static_cast<float>(instance.scale * camera.focal / max(point.z, length(point) / 2))};
  }
};

}  // namespace

DepthKeys draw_objects(Lease& lease, const Staging& staging, const Sampling& sampling, Extent extent, Culling culling) {
  const DepthKeys keys = DepthKeys::take(lease, extent);
  const auto& [offset, shader, lenses] = sampling;
  for (size_t mesh = 0; mesh < staging.assembly().meshes.size(); ++mesh) {
    const auto [first, end] = staging.copies_of(mesh);
    if (first == end) continue;
    const Model model = staging.assembly().meshes[mesh].model();
    const PlacedVertices source{{model.mesh.faces, shader.cameras.subspan(first, end - first), model.mesh.positions},
                                max<int64_t>(staging.faces_a_view() - model.mesh.faces.size(), 0),
                                model.is_two_sided};
    Lease queue(lease.device(), lease.scratch());
    if (!model.splats.empty()) {
      for_each(
          lease.device(), "draw splats", model.splats.size() * (end - first),
          DrawSplats{
              {source, culling, keys}, model.splats, shader.instances.subspan(first, end - first), lenses, offset});
    } else if (lenses.empty() && model.has_holes) {
      draw_into(queue, CutOutVertices{source, model.paint}, keys, culling);
    } else if (lenses.empty()) {
      draw_into(queue, source, keys, culling);
    }
  }
  return keys;
}

}  // namespace penumbra::internal
