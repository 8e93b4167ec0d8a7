#include "fit/start/outline_needs.h"

#include "compute/kernel/atomic.h"
#include "compute/kernel/for_each.cuh"
#include "fit/start/cell_walk.h"
#include "render/photos/shown.h"
#include "render/raster/drawing.h"

namespace penumbra::internal {
namespace {

struct RaiseNeeds {
  /// In cells, how far within a mask a line must pass: to count at all, and to be more than a loose mask explains.
  static constexpr float least_margin = 0.7F, sure_margin = 2.5F;
  /// In the working frame. A longer way through the hull may span a hollow.
  static constexpr float longest_chord = 0.6F;

  Lattice lattice;
  Span<const VotedCell> cells;
  Span<const Projection<float>> cameras;
  Images<const int8_t> costs;
  Images<const Shown> shown;
  float cell_in_pixels;
  Span<int32_t> needs;

  /// Whether all is within the mask, or missed by the mesh, for so many cells around.
  [[nodiscard]] PENUMBRA_HD bool is_clear(int view, const Vec2i& pixel, float margin) const {
    for (int k = 0; k < 9; ++k) {
      const Vec2f way = normalized(cast<float>(Vec2i{k % 3 - 1, k / 3 - 1})) * (margin * cell_in_pixels + 0.5F);
      const Vec2i at = pixel + cast<int32_t>(way);
      if (min(at.x, at.y) < 0 || at.x >= cameras[view].width || at.y >= cameras[view].height ||
          costs(view, at.y, at.x) >= 0)
        return false;
    }
    return true;
  }

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    if (costs(view, y, x) >= 0 || shown(view, y, x).face >= 0 || !is_clear(view, {x, y}, least_margin)) return;
    const CellWalk walk(lattice, cameras[view], {x, y}, INFINITY);
    float chord = 0;
    walk([&](int64_t cell, float /*depth*/) { chord += cells[cell].floor < 0 ? lattice.spacing : 0; });
    if (chord > longest_chord) return;
    const auto need = static_cast<int32_t>(is_clear(view, {x, y}, sure_margin) ? Need::opaque : Need::filled);
    walk([&](int64_t cell, float /*depth*/) {
      if (cells[cell].floor < 0 && atomic_load(&needs[cell]) < need) atomic_max(&needs[cell], need);
    });
  }
};

struct CountRaised {
  Span<const Need> before, after;
  int64_t* count;

  PENUMBRA_HD void operator()(int64_t cell) const {
    if (after[cell] > before[cell]) atomic_add_contended(count, 1);
  }
};

struct DropHiddenDepths {
  /// In cells. A depth this near behind is that of the needed surface itself.
  static constexpr float tolerance = 6;

  Lattice lattice;
  Span<const Need> needs;
  Span<const Projection<float>> cameras;
  Images<float> depths;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    float& depth = depths(view, y, x);
    if (depth == 0) return;
    CellWalk(lattice, cameras[view], {x, y}, depth - tolerance * lattice.spacing)([&](int64_t cell, float /*depth*/) {
      if (needs[cell] == Need::opaque) depth = 0;
    });
  }
};

}  // namespace

bool raise_needs(const Device& device, const Lattice& lattice, Span<const VotedCell> cells, const MaskViews& masks,
                 MeshView<float> mesh, Span<Need> needs) {
  // The descent on the masks restores fewer by itself.
  constexpr int64_t fewest_raised = 300;
  const Extent extent = masks.costs().extent;
  const Buffer<Need> before = clone(device, needs);
  Scratch scratch;
  Lease lease(device, scratch);
  for_each_pixel(device, "raise needs", extent,
                 RaiseNeeds{lattice, cells, masks.projections(), masks.costs(),
                            draw_shown(lease, own_drawing(mesh, masks.projections()), extent),
                            lattice.spacing * masks.pixels_per_unit(), needs.as<int32_t>()});
  const auto count = zeros<int64_t>(device, 1);
  for_each(device, "count raised", needs.size(), CountRaised{before, needs, count.data()});
  return download_value(device, count.data()) >= fewest_raised;
}

void drop_hidden_depths(const Device& device, const Lattice& lattice, Span<const Need> needs,
                        Span<const Projection<float>> cameras, Images<float> depths) {
  for_each_pixel(device, "drop hidden depths", depths.extent, DropHiddenDepths{lattice, needs, cameras, depths});
}

}  // namespace penumbra::internal
