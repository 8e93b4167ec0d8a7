#include "fit/start/vessel.h"

#include "compute/kernel/atomic.h"
#include "compute/kernel/for_each.cuh"
#include "fit/start/cell_walk.h"

namespace penumbra::internal {
namespace {

/// In the working frame.
constexpr float wall_thickness = 0.08F;

struct CarvedHull {
  Lattice lattice;
  Span<const VotedCell> cells;
  Span<const float> values;

  /// The cell so many walls' thicknesses away, toward one of the 27 cells around; -1 outside the hull.
  [[nodiscard]] PENUMBRA_HD int64_t beside(const Vec3i& cell, int direction, float walls) const {
    const Vec3f way = normalized(cast<float>(Vec3i{direction % 3 - 1, direction / 3 % 3 - 1, direction / 9 - 1}));
    const Vec3i at =
        cast<int32_t>(cast<float>(cell) + way * (walls * wall_thickness / lattice.spacing) + Vec3f{0.5F, 0.5F, 0.5F});
    return lattice.contains(at) && cells[lattice.index(at)].floor < 0 ? lattice.index(at) : -1;
  }

  /// Whether the hull holds the cell, and on every side of it, a wall away, one that passes `test`.
  template <class Test>
  [[nodiscard]] PENUMBRA_HD bool is_surrounded(const Vec3i& cell, const Test& test) const {
    bool is_inside = cells[lattice.index(cell)].floor < 0;
    for (int direction = 0; direction < 27 && is_inside; ++direction) {
      const int64_t other = beside(cell, direction, 1);
      is_inside = other >= 0 && test(other);
    }
    return is_inside;
  }
};

/// Counts the empty cells that have only a wall between them and the outside.
struct CountWalled {
  CarvedHull hull;
  Span<const Need> needs;
  int64_t* walled;

  PENUMBRA_HD void operator()(int z, int y, int x) const {
    const Vec3i cell{x, y, z};
    if (hull.values[hull.lattice.index(cell)] < 0 || !hull.is_surrounded(cell, [](int64_t) { return true; })) return;
    for (int direction = 0; direction < 27; ++direction) {
      const int64_t wall = hull.beside(cell, direction, 1.4F);
      if (wall >= 0 && hull.values[wall] < 0 && needs[wall] == Need::none && hull.beside(cell, direction, 2) < 0)
        return atomic_add_contended(walled, 1);
    }
  }
};

/// Marks what was carved from the outer side of a wall, where the hull is loose, as it is beside a handle: a thin layer
/// between the solid and the outside. A shallow part of the hollow differs in that chords of the solid span it.
struct FindMargin {
  /// In walls.
  static constexpr float step = 0.3F, thickest = 2.2F;
  static constexpr int least_chords = 2;

  CarvedHull hull;
  Span<uint8_t> is_margin;

  /// In walls, the way through empty cells to the solid, or its negative if it leaves the hull.
  [[nodiscard]] PENUMBRA_HD float march(const Vec3i& cell, int direction) const {
    for (int steps = 1;; ++steps) {
      const float way = step * static_cast<float>(steps);
      const int64_t index = hull.beside(cell, direction, way);
      if (index < 0 || hull.values[index] < 0) return index < 0 ? -way : way;
    }
  }

  PENUMBRA_HD void operator()(int z, int y, int x) const {
    const int64_t index = hull.lattice.index({x, y, z});
    const bool is_carved = hull.cells[index].floor < 0 && hull.values[index] >= 0;
    bool is_layer = false;
    int chords = 0;
    for (int direction = 0; direction < 13 && is_carved && chords < least_chords; ++direction) {
      const float one = march({x, y, z}, direction), other = march({x, y, z}, 26 - direction);
      is_layer = is_layer || (one * other < 0 && std::fabs(one - other) < thickest);
      chords += min(one, other) > 0 && one + other > 2 * thickest ? 1 : 0;
    }
    is_margin[index] = is_layer && chords < least_chords ? 1 : 0;
  }
};

/// Marks the hull less its margin and a wall.
struct FindCore {
  CarvedHull hull;
  Span<const uint8_t> is_margin;
  Span<uint8_t> is_core;

  PENUMBRA_HD void operator()(int z, int y, int x) const {
    const bool is_inside = hull.is_surrounded({x, y, z}, [&](int64_t other) { return is_margin[other] == 0; });
    is_core[hull.lattice.index({x, y, z})] = is_inside ? 1 : 0;
  }
};

struct ContinueWall {
  /// How far a line must run through what is carved, to count as looking into the hollow.
  static constexpr float least_run = 0.15F;
  /// The votes of a surface that several maps have found.
  static constexpr float found_surface = -1.5F;

  CarvedHull hull;
  Span<const uint8_t> is_core;
  Span<const Projection<float>> cameras;
  Images<const float> depths;
  Images<float> guessed;
  /// How many lines were continued, and by how many cells in all.
  Span<int64_t> totals;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    float run = 0, last = 0;
    int gained = 0;
    bool is_within = false, has_ended = false;
    if (depths(view, y, x) == 0) {
      CellWalk(hull.lattice, cameras[view], {x, y}, INFINITY)([&](int64_t cell, float depth) {
        if (has_ended || (!is_within && hull.cells[cell].floor >= 0)) return;
        if (!is_within && hull.values[cell] > 0) return void(run += hull.lattice.spacing);
        is_within = true;
        has_ended = run < least_run || is_core[cell] == 0 || hull.cells[cell].sum < found_surface;
        if (has_ended) return;
        last = depth;
        ++gained;
      });
    }
    guessed(view, y, x) = last;
    if (gained == 0) return;
    atomic_add_contended(&totals[0], 1);
    atomic_add_contended(&totals[1], gained);
  }
};

}  // namespace

Buffer<float> vessel_depths(const Device& device, const Lattice& lattice, Span<const VotedCell> cells,
                            Span<const float> values, Span<const Need> needs, Span<const Projection<float>> cameras,
                            Images<const float> depths) {
  // In the working frame. A mug's inside has about 3.
  constexpr float least_wall_area = 0.15F;
  // With less wall in evidence, the guess must deepen the hollow by this much, in the mean. Stereo has otherwise
  // reached a thick floor, such as a shoe's sole.
  constexpr float sure_wall_area = 1, least_gain = 2.5F * wall_thickness;
  const CarvedHull hull{lattice, cells, values};
  const auto walled = zeros<int64_t>(device, 1);
  for_each_pixel(device, "vessel: count walled", lattice.extent(), CountWalled{hull, needs, walled.data()});
  const float volume =
      static_cast<float>(download_value(device, walled.data())) * lattice.spacing * square(lattice.spacing);
  if (volume < least_wall_area * wall_thickness) return {};
  const Buffer<uint8_t> is_margin(device, lattice.samples()), is_core(device, lattice.samples());
  for_each_pixel(device, "vessel: find margin", lattice.extent(), FindMargin{hull, is_margin});
  for_each_pixel(device, "vessel: find core", lattice.extent(), FindCore{hull, is_margin, is_core});
  Buffer<float> guessed(device, depths.extent.pixels());
  const auto totals = zeros<int64_t>(device, 2);
  for_each_pixel(device, "vessel: continue wall", depths.extent,
                 ContinueWall{hull, is_core, cameras, depths, guessed.images(depths.extent), totals});
  const std::vector<int64_t> sums = download(device, totals);
  const bool is_deep = static_cast<float>(sums[1]) * lattice.spacing > least_gain * static_cast<float>(sums[0]);
  if (volume < sure_wall_area * wall_thickness && !is_deep) return {};
  return guessed;
}

}  // namespace penumbra::internal
