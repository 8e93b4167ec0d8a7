#include "fit/start/outline_needs.h"

#include "compute/kernel/atomic.h"
#include "compute/kernel/for_each.cuh"
#include "fit/start/cell_walk.h"
#include "render/photos/shown.h"
#include "render/raster/drawing.h"

namespace penumbra::internal {
namespace {

/// What each pixel's line of sight asks of the cells along it.
struct FindMissed {
  /// In cells, how far within a mask a line must pass: to count at all; to be more than a loose mask explains; and to
  /// count however long its way is, as near the outline of a large ball.
  static constexpr float least_margin = 0.7F, sure_margin = 2.5F, deep_margin = 7;
  /// In the working frame. A longer way through the hull may span a hollow.
  static constexpr float longest_chord = 0.6F;

  Lattice lattice;
  Span<const VotedCell> cells;
  Span<const Projection<float>> cameras;
  Images<const int8_t> costs;
  Images<const Shown> shown;
  float cell_in_pixels;
  Images<Need> asked;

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
    asked(view, y, x) = Need::none;
    if (costs(view, y, x) >= 0 || shown(view, y, x).face >= 0 || !is_clear(view, {x, y}, least_margin)) return;
    if (is_clear(view, {x, y}, deep_margin)) return void(asked(view, y, x) = Need::opaque);
    const CellWalk walk(lattice, cameras[view], {x, y}, INFINITY);
    float chord = 0;
    walk([&](int64_t cell, float /*depth*/) { chord += cells[cell].floor < 0 ? lattice.spacing : 0; });
    if (chord <= longest_chord) asked(view, y, x) = is_clear(view, {x, y}, sure_margin) ? Need::opaque : Need::filled;
  }
};

struct RaisedCells {
  /// Those whose need has risen, and the opaque ones that the depths had voted empty.
  int64_t raised, refuted;
};

/// A line may meet the surface anywhere along its way, and a mask may be wrong. So a cell is needed only where the
/// lines of several views cross.
struct RaiseNeeds {
  Lattice lattice;
  Span<const VotedCell> cells;
  Span<const Projection<float>> cameras;
  Images<const Need> asked;
  /// Of the views.
  int fewest_for_filled, fewest_for_opaque;
  Span<Need> needs;
  RaisedCells* counts;

  PENUMBRA_HD void operator()(int z, int y, int x) const {
    const int64_t cell = lattice.index({x, y, z});
    if (cells[cell].floor >= 0) return;
    int filled = 0, opaque = 0;
    for (int view = 0; view < cameras.size(); ++view) {
      Vec2i pixel;
      if (!find_pixel(cameras[view], to_clip(cameras[view], lattice.position({x, y, z})), pixel)) continue;
      filled += asked(view, pixel.y, pixel.x) != Need::none ? 1 : 0;
      opaque += asked(view, pixel.y, pixel.x) == Need::opaque ? 1 : 0;
    }
    const Need need = opaque >= fewest_for_opaque   ? Need::opaque
                      : filled >= fewest_for_filled ? Need::filled
                                                    : Need::none;
    if (need == Need::opaque && cells[cell].sum > 1) atomic_add_contended(&counts->refuted, 1);
    if (need <= needs[cell]) return;
    needs[cell] = need;
    atomic_add_contended(&counts->raised, 1);
  }
};

struct DropHiddenDepths {
  /// In cells. A depth this near behind is that of the needed surface itself.
  static constexpr float tolerance = 6;
  /// In the working frame. A convex mirror's images lie half its radius behind it, and what is deeper is a hollow.
  static constexpr float deepest_image = 0.25F;

  Lattice lattice;
  Span<const VotedCell> cells;
  Span<const Need> needs;
  bool is_glossy;
  Span<const Projection<float>> cameras;
  Images<float> depths;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    float& depth = depths(view, y, x);
    if (depth == 0) return;
    float within = 0;
    const float well_before = depth - tolerance * lattice.spacing;
    CellWalk(lattice, cameras[view], {x, y}, depth)([&](int64_t cell, float at) {
      if (needs[cell] >= (at < well_before ? Need::opaque : Need::glossy)) depth = 0;
      within += at < well_before && cells[cell].floor < 0 ? lattice.spacing : 0;
    });
    if (is_glossy && within > 2 * lattice.spacing && within < deepest_image) depth = 0;
  }
};

}  // namespace

bool raise_needs(const Device& device, const Lattice& lattice, Span<const VotedCell> cells, const MaskViews& masks,
                 MeshView<float> mesh, OutlineNeeds& needs) {
  // The descent on the masks restores fewer by itself.
  constexpr int64_t fewest_raised = 300;
  // In the working frame: more than wrong depths take from a handle.
  constexpr float glossy_volume = 0.013F;
  if (needs.cells.empty()) needs.cells = zeros<Need>(device, lattice.samples());
  const Extent extent = masks.costs().extent;
  const int quorum = extent.views / 12;
  const Buffer<Need> asked(device, extent.pixels());
  Scratch scratch;
  Lease lease(device, scratch);
  for_each_pixel(device, "find missed", extent,
                 FindMissed{lattice, cells, masks.projections(), masks.costs(),
                            draw_shown(lease, own_drawing(mesh, masks.projections()), extent),
                            lattice.spacing * masks.pixels_per_unit(), asked.images(extent)});
  const auto raise = [&](int fewest_for_filled, int fewest_for_opaque) {
    const auto counts = zeros<RaisedCells>(device, 1);
    for_each_pixel(device, "raise needs", lattice.extent(),
                   RaiseNeeds{lattice, cells, masks.projections(), asked.images(extent), fewest_for_filled,
                              fewest_for_opaque, needs.cells, counts.data()});
    return download_value(device, counts.data());
  };
  RaisedCells counts = raise(max(2, quorum), max(3, quorum));
  // Once so much has proved glossy, a missed line is likelier to be more of that than a fault of its mask.
  needs.is_glossy =
      needs.is_glossy || static_cast<float>(counts.refuted) * lattice.spacing * square(lattice.spacing) > glossy_volume;
  if (needs.is_glossy) counts.raised += raise(1, 1).raised;
  return counts.raised >= fewest_raised;
}

void drop_hidden_depths(const Device& device, const Lattice& lattice, Span<const VotedCell> cells,
                        const OutlineNeeds& needs, Span<const Projection<float>> cameras, Images<float> depths) {
  if (needs.cells.empty()) return;
  for_each_pixel(device, "drop hidden depths", depths.extent,
                 DropHiddenDepths{lattice, cells, needs.cells, needs.is_glossy, cameras, depths});
}

}  // namespace penumbra::internal
