#include "fit/start/pits.h"

#include "compute/kernel/for_each.cuh"
#include "fit/photos/fine_texture.h"
#include "geometry/camera/unproject.h"
#include "geometry/topology/forest.h"
#include "render/photos/shown.h"
#include "render/raster/drawing.h"

namespace penumbra::internal {
namespace {

/// Sums over the pixels that show a surface.
template <class Count>
struct WallTally {
  Count pixels, confirmed, texture;
};

struct Pit {
  int32_t cells;
  WallTally<int32_t> walls;
};

/// The connected parts of what was carved between walls.
struct Pits {
  Lattice lattice;
  Span<uint8_t> is_pit;
  Forest forest;
  /// Each at its root.
  Span<Pit> pits;

  [[nodiscard]] PENUMBRA_HD Pit& pit_of(int64_t cell) const { return pits[forest.root(static_cast<int32_t>(cell))]; }
};

struct FindPitCells : Pits {
  /// A cell lies in a pit if the solid ends so many of the 13 chords through it, within this length.
  static constexpr int least_chords = 3;
  static constexpr float widest = 0.4F;

  Span<const VotedCell> cells;
  Span<const float> values;

  [[nodiscard]] PENUMBRA_HD float way_to_solid(Vec3i cell, const Vec3i& step, float most) const {
    const float stride = length(cast<float>(step)) * lattice.spacing;
    for (int steps = 1; static_cast<float>(steps) * stride < most; ++steps) {
      cell += step;
      // The lattice's border lies outside the hull.
      if (cells[lattice.index(cell)].floor >= 1) break;
      if (values[lattice.index(cell)] < 0) return static_cast<float>(steps) * stride;
    }
    return INFINITY;
  }

  PENUMBRA_HD void operator()(int z, int y, int x) const {
    const int64_t index = lattice.index({x, y, z});
    const bool is_carved = cells[index].floor < 0 && values[index] >= 0;
    int chords = 0;
    for (int direction = 0; direction < 13 && is_carved && chords < least_chords; ++direction) {
      const Vec3i step{direction % 3 - 1, direction / 3 % 3 - 1, direction / 9 - 1};
      const float one = way_to_solid({x, y, z}, step, widest);
      chords += one + way_to_solid({x, y, z}, -step, widest - one) < widest ? 1 : 0;
    }
    is_pit[index] = chords >= least_chords ? 1 : 0;
  }
};

struct JoinPitCells : Pits {
  PENUMBRA_HD void operator()(int64_t cell) const {
    if (is_pit[cell] == 0) return;
    for (const int stride : {1, lattice.size.x, lattice.size.x * lattice.size.y}) {
      if (is_pit[cell - stride] != 0) forest.unite(static_cast<int32_t>(cell), static_cast<int32_t>(cell - stride));
    }
  }
};

struct CountPitCells : Pits {
  PENUMBRA_HD void operator()(int64_t cell) const {
    if (is_pit[cell] != 0) atomic_add(&pit_of(cell).cells, 1);
  }
};

struct TallyWalls : Pits {
  /// In cells: how far a depth may lie from the surface, and how far in front of that its pit is looked up.
  static constexpr float tolerance = 2.5F, clearance = 1.5F;

  Span<const Projection<float>> cameras;
  Images<const Shown> shown;
  Images<const float> depths;
  Images<const uint8_t> greys;
  /// Other pits are not judged.
  int32_t fewest_cells, most_cells;
  WallTally<int64_t>* whole;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    const Shown hit = shown(view, y, x);
    const int texture = hit.face < 0 ? -1 : fine_texture(greys, view, {x, y});
    if (texture < 0) return;
    const int confirmed = std::fabs(depths(view, y, x) - hit.depth) < tolerance * lattice.spacing ? 1 : 0;
    // A sample is enough for the whole.
    if ((x + y) % 8 == 0) {
      atomic_add_contended(&whole->pixels, 1);
      atomic_add_contended(&whole->confirmed, confirmed);
      atomic_add_contended(&whole->texture, texture);
    }
    const Vec3f point = unproject(cameras[view], cast<float>(Vec2i{x, y}), hit.depth - clearance * lattice.spacing);
    const Vec3i cell = cast<int32_t>((point - lattice.origin) / lattice.spacing + Vec3f{0.5F, 0.5F, 0.5F});
    if (!lattice.contains(cell) || is_pit[lattice.index(cell)] == 0) return;
    Pit& pit = pit_of(lattice.index(cell));
    if (pit.cells < fewest_cells || pit.cells > most_cells) return;
    atomic_add(&pit.walls.pixels, 1);
    atomic_add(&pit.walls.confirmed, confirmed);
    atomic_add(&pit.walls.texture, texture);
  }
};

struct MarkFalsePits : Pits {
  /// Of the whole surface's means. Nearly all true hollows have more than one or the other.
  static constexpr float most_confirmed = 0.4F, most_texture = 0.55F;
  static constexpr int fewest_pixels = 100;

  const WallTally<int64_t>* whole;
  Span<Need> needs;
  int64_t* marked;

  PENUMBRA_HD void operator()(int64_t cell) const {
    if (is_pit[cell] == 0) return;
    const auto [pixels, confirmed, texture] = pit_of(cell).walls;
    const float share = static_cast<float>(pixels) / static_cast<float>(whole->pixels);
    if (pixels < fewest_pixels ||
        static_cast<float>(confirmed) >= most_confirmed * share * static_cast<float>(whole->confirmed) ||
        static_cast<float>(texture) >= most_texture * share * static_cast<float>(whole->texture))
      return;
    needs[cell] = Need::glossy;
    atomic_add_contended(marked, 1);
  }
};

}  // namespace

bool mark_false_pits(const Device& device, const Lattice& lattice, Span<const VotedCell> cells,
                     Span<const float> values, const Photos& photos, MeshView<float> mesh, Span<Need> needs) {
  // The sides of cubes in the working frame. The descent smooths a smaller pit away, and a larger one is the inside of
  // a vessel or a shoe, which is often plain.
  constexpr float smallest = 0.045F, largest = 0.15F;
  const auto cells_of = [&](float side) { return static_cast<int32_t>(std::pow(side / lattice.spacing, 3)); };
  const int64_t samples = lattice.samples();
  const Buffer<uint8_t> is_pit(device, samples);
  const Buffer<int32_t> parents(device, samples);
  const auto tallies = zeros<Pit>(device, samples);
  const Pits pits{lattice, is_pit, {parents}, tallies};
  for_each_pixel(device, "pits: find cells", lattice.extent(), FindPitCells{pits, cells, values});
  for_each(device, "pits: make sets", samples, MakeSets{pits.forest});
  for_each(device, "pits: join", samples, JoinPitCells{pits});
  for_each(device, "pits: count cells", samples, CountPitCells{pits});

  const PhotoLevel& level = photos.levels[photos.stereo.level];
  const auto whole = zeros<WallTally<int64_t>>(device, 1);
  Scratch scratch;
  Lease lease(device, scratch);
  for_each_pixel(
      device, "pits: tally walls", level.extent,
      TallyWalls{pits, level.projections, draw_shown(lease, own_drawing(mesh, level.projections), level.extent),
                 photos.stereo.depths.images(level.extent), level.greys(), cells_of(smallest), cells_of(largest),
                 whole.data()});
  const auto marked = zeros<int64_t>(device, 1);
  for_each(device, "pits: mark", samples, MarkFalsePits{pits, whole.data(), needs, marked.data()});
  return download_value(device, marked.data()) > 0;
}

}  // namespace penumbra::internal
