#include "fit/start/lowest_visible.h"

#include "compute/kernel/atomic.h"
#include "compute/kernel/for_each.cuh"
#include "geometry/camera/unproject.h"
#include "render/photos/shown.h"
#include "render/raster/drawing.h"

namespace penumbra::internal {
namespace {

struct FindLowestVisible {
  Span<const Projection<float>> cameras;
  Images<const int8_t> costs;
  Images<const Shown> shown;
  Vec3f direction;
  uint32_t* negated;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    if (costs(view, y, x) >= 0 || shown(view, y, x).face < 0) return;
    const Vec3f point = unproject(cameras[view], cast<float>(Vec2i{x, y}), shown(view, y, x).depth);
    atomic_max_contended(negated, ordered_bits(-dot(point, direction)));
  }
};

}  // namespace

float lowest_visible(const Device& device, const MaskViews& masks, MeshView<float> mesh, const Vec3f& direction) {
  const Extent extent = masks.costs().extent;
  const auto negated = upload(device, std::vector{ordered_bits(-static_cast<float>(working_radius))});
  Scratch scratch;
  Lease lease(device, scratch);
  for_each_pixel(
      device, "find lowest visible", extent,
      FindLowestVisible{masks.projections(), masks.costs(),
                        draw_shown(lease, own_drawing(mesh, masks.projections()), extent), direction, negated.data()});
  return -from_ordered_bits(download_value(device, negated.data()));
}

}  // namespace penumbra::internal
