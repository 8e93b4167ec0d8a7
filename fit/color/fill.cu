#include "fit/color/fill.h"

#include "compute/kernel/for_each.cuh"
#include "compute/runtime/buffer.h"

namespace penumbra::internal {
namespace {

PENUMBRA_HD Vec3i cell_of(const Vec3i& size, int64_t index) {
  const auto place = static_cast<int32_t>(index);
  return {place % size.x, place / size.x % size.y, place / size.x / size.y};
}

struct Pull {
  ColorGrid fine, coarse;

  PENUMBRA_HD void operator()(int64_t index) const {
    const Vec3i first = cell_of(coarse.size, index) * 2;
    Vec4f sum{};
    for (int child = 0; child < 8; ++child) {
      const Vec3i at = first + Vec3i{child & 1, child >> 1 & 1, child >> 2};
      if (at.x < fine.size.x && at.y < fine.size.y && at.z < fine.size.z) sum += fine.cells[fine.index(at)];
    }
    coarse.cells[index] = sum;
  }
};

struct Push {
  ColorGrid fine;
  /// Empty above a grid of one cell.
  ColorGrid coarse;
  float faint;

  PENUMBRA_HD void operator()(int64_t index) const {
    constexpr Vec3f grey{0.5F, 0.5F, 0.5F};
    const Vec4f own = fine.cells[index];
    const Vec3f position = cast<float>(cell_of(fine.size, index)) * 0.5F - Vec3f{0.25F, 0.25F, 0.25F};
    const Vec3f around = !coarse.cells.empty() ? coarse.color_at(position) : own.w > 0 ? own.xyz() / own.w : grey;
    const Vec3f color = scale_add(faint, around, own.xyz()) / (own.w + faint);
    fine.cells[index] = {color.x, color.y, color.z, own.w};
  }
};

}  // namespace

void fill_gaps(const Device& device, const ColorGrid& grid, float faint) {
  const Vec3i half = (grid.size + Vec3i{1, 1, 1}) / 2;
  const Buffer<Vec4f> cells(device, grid.cells.size() > 1 ? int64_t{half.x} * half.y * half.z : 0);
  const ColorGrid coarse{half, cells};
  if (!cells.empty()) {
    for_each(device, "pull colours", cells.size(), Pull{grid, coarse});
    fill_gaps(device, coarse, faint);
  }
  for_each(device, "push colours", grid.cells.size(), Push{grid, coarse, faint});
}

}  // namespace penumbra::internal
