#include "render/texture/mipmaps.h"

#include "compute/kernel/for_each.cuh"
#include "render/texture/shrinking.h"

namespace penumbra::internal {
namespace {

struct ShrinkColors {
  MipLevel fine, coarse;
  SrgbTexels texels;

  PENUMBRA_HD void operator()(int /*view*/, int y, int x) const {
    Vec3f sum{};
    for_each_overlap<float>({x, y}, {coarse.width, coarse.height}, {fine.width, fine.height},
                            [&](const Vec2i& cell, float share) { sum += texels[fine.index(cell.y, cell.x)] * share; });
    texels.bytes[coarse.index(y, x)] = to_srgb_bytes(sum, 1);
  }
};

}  // namespace

void build_mipmaps(const Device& device, MipLevel texture, SrgbTexels texels) {
  for (; !texture.is_last(); texture = texture.next()) {
    const MipLevel coarse = texture.next();
    for_each_pixel(device, "mipmaps", {1, coarse.height, coarse.width}, ShrinkColors{texture, coarse, texels});
  }
}

}  // namespace penumbra::internal
