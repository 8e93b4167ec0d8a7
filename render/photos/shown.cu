#include "render/photos/shown.h"

#include "compute/kernel/for_each.cuh"

namespace penumbra::internal {
namespace {

struct KeepShown {
  Span<const Fragment<float>> fragments;
  Shown* shown;
  PENUMBRA_HD void operator()(int64_t pixel) const { shown[pixel] = {fragments[pixel].face, fragments[pixel].depth}; }
};

}  // namespace

Images<const Shown> draw_shown(Lease& lease, const Drawing<float>& drawing, Extent extent) {
  const Device& device = lease.device();
  // The CPU does best with what fits its cache, once each thread has a view.
  const int64_t view_pixels = max<int64_t>(1, int64_t{extent.height} * extent.width);
  const auto group = static_cast<int>(
      clamp<int64_t>(device.is_cuda() ? 24'000'000 / view_pixels : device.threads(), 1, max(extent.views, 1)));
  const Images<Shown> shown = lease.take<Shown>(extent);
  const Span<Fragment<float>> fragments = lease.take<Fragment<float>>(group * view_pixels);
  for (int first = 0; first < extent.views; first += group) {
    const Extent part{min(group, extent.views - first), extent.height, extent.width};
    rasterize(device, {.mesh = drawing.mesh, .cameras = drawing.cameras.subspan(first, part.views), .checked = true},
              {fragments.data(), part}, lease.scratch());
    for_each(device, "keep shown", part.pixels(), KeepShown{fragments, shown.data + extent.index(first, 0, 0)});
  }
  return shown;
}

}  // namespace penumbra::internal
