#include "fit/start/fusion.h"

#include "compute/kernel/for_each.cuh"
#include "fit/observations/region.h"
#include "fit/start/parts.h"
#include "fit/start/pits.h"
#include "fit/start/vessel.h"
#include "geometry/camera/unproject.h"
#include "geometry/isosurface/tunnels.h"

namespace penumbra::internal {
namespace {

constexpr double most_cells = 2e6, finest_cell = 0.008;

struct BeginCells {
  /// A vote on the whole of a cell. That for a hull is overruled by one map.
  static constexpr float lean_of_hull = -0.15F, lean_of_space = 0.01F;

  Lattice lattice, hull_lattice;
  Span<const float> hull;
  Span<VotedCell> cells;

  [[nodiscard]] PENUMBRA_HD float hull_at(const Vec3f& point) const {
    const Vec3f at = (point - hull_lattice.origin) / hull_lattice.spacing;
    const Vec3i low = min(max(cast<int32_t>(at), Vec3i{}), hull_lattice.size - Vec3i{2, 2, 2});
    const Vec3f part = at - cast<float>(low);
    float sum = 0;
    for (int corner = 0; corner < 8; ++corner) {
      const Vec3i step{corner & 1, corner >> 1 & 1, corner >> 2};
      const Vec3f weights = map([](int32_t far, float share) { return far != 0 ? share : 1 - share; }, step, part);
      sum += weights.x * weights.y * weights.z * hull[hull_lattice.index(low + step)];
    }
    return sum;
  }

  PENUMBRA_HD void operator()(int z, int y, int x) const {
    const Vec3i sample{x, y, z};
    const Vec3f point = lattice.position(sample);

    float floor = min((length(point) - static_cast<float>(working_radius)) / (2 * lattice.spacing), 1.0F);
    if (is_on_border(lattice, sample)) floor = 1;
    if (!hull.empty() && floor < 1) floor = max(floor, 2 * hull_at(point));
    cells[lattice.index(sample)] = {0, hull.empty() ? lean_of_space : lean_of_hull, clamp(floor, -1.0F, 1.0F)};
  }
};

struct LimitCells {
  Lattice lattice;
  HalfSpace allowed;
  Span<VotedCell> cells;

  PENUMBRA_HD void operator()(int z, int y, int x) const {
    float& floor = cells[lattice.index({x, y, z})].floor;
    floor = max(floor, min(-allowed.height(lattice.position({x, y, z})) / lattice.spacing, 1.0F));
  }
};

struct ResetVotes {
  /// Enough for a part a few cells thick to withstand the tension.
  static constexpr float lean_of_need = -2;

  Span<const Need> needs;
  Span<VotedCell> cells;

  PENUMBRA_HD void operator()(int64_t index) const {
    cells[index] = {0, needs[index] == Need::none ? BeginCells::lean_of_hull : lean_of_need, cells[index].floor};
  }
};

/// Neighbouring pixels of one surface differ by at most this many of their widths.
constexpr float steepest = 5;

/// Drops the depths that most of their neighbours deny, and takes the mean with those neighbours that lie opposite each
/// other, which leaves a plane where it is.
struct CleanDepths {
  DepthViews views;
  float noise;
  Images<float> cleaned;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    const float own = views.depths(view, y, x);
    cleaned(view, y, x) = 0;
    if (!(own > 0)) return;
    const Extent extent = views.depths.extent;
    const float step = steepest * pixel_width(views.cameras[view], own) + noise;
    const auto depth_at = [&](int row, int column) {
      return row >= 0 && column >= 0 && row < extent.height && column < extent.width ? views.depths(view, row, column)
                                                                                     : 0;
    };
    int known = 0, agreeing = 0, terms = 1;
    float sum = own;
    for (int pair = 0; pair < 4; ++pair) {
      const Vec2i offset{pair < 3 ? pair - 1 : 1, pair < 3 ? 1 : 0};
      const Vec2f depths{depth_at(y + offset.y, x + offset.x), depth_at(y - offset.y, x - offset.x)};
      const int near = (std::fabs(depths.x - own) < step ? 1 : 0) + (std::fabs(depths.y - own) < step ? 1 : 0);
      known += (depths.x > 0 ? 1 : 0) + (depths.y > 0 ? 1 : 0);
      agreeing += near;
      if (near < 2) continue;
      sum += depths.x + depths.y;
      terms += 2;
    }
    if (agreeing >= 2 && 3 * agreeing >= known) cleaned(view, y, x) = sum / static_cast<float>(terms);
  }
};

/// Guesses the depths within a map's holes, by straight lines between their rims. All other pixels get none. Without
/// this, the space in front of a plain or shiny patch in a hollow would stay filled.
struct SpanHoles {
  /// The farthest that a rim may be, and in pixels' widths how much the surface may bulge.
  static constexpr float reach = 0.6F, tolerance = 1;

  DepthViews views;
  Images<float> guessed;

  /// How many steps away the rim is, and its depth; zeros if there is none.
  [[nodiscard]] PENUMBRA_HD Vec2f rim(int view, Vec2i at, const Vec2i& direction, int most_steps) const {
    for (int steps = 1; steps <= most_steps; ++steps) {
      at += direction;
      if (min(at.x, at.y) < 0 || at.x >= guessed.extent.width || at.y >= guessed.extent.height) break;
      if (const float depth = views.depths(view, at.y, at.x); depth > 0) return {static_cast<float>(steps), depth};
    }
    return {};
  }

  /// How far the surface beyond a rim falls behind the straight line, which gains `rise` in each step. Across a hole in
  /// a surface that bulges, the line would cut into the solid.
  [[nodiscard]] PENUMBRA_HD float bulge(int view, const Vec2i& at, const Vec2i& direction, const Vec2f& first,
                                        float rise) const {
    constexpr int beyond = 3;
    const Vec2f next = rim(view, at + direction * (static_cast<int>(first.x) + beyond), direction, 2 * beyond);
    return next.x > 0 ? next.y - first.y - rise * (beyond + next.x) : 0;
  }

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    guessed(view, y, x) = 0;
    if (views.depths(view, y, x) > 0) return;
    const float width = pixel_width(views.cameras[view], max(views.cameras[view].z.w, 1.0F));
    Vec2f sum{};
    int lines = 0;
    for (int line = 0; line < 4 && line - lines < 3; ++line) {
      const Vec2i direction = Vec2i{line < 3 ? line - 1 : 1, line < 3 ? 1 : 0} * 2;
      const float step = length(cast<float>(direction)) * width;
      const auto most_steps = static_cast<int>(reach / step);
      const Vec2f one = rim(view, {x, y}, direction, most_steps);
      const Vec2f other = one.x > 0 ? rim(view, {x, y}, -direction, most_steps) : Vec2f{};
      const float span = one.x + other.x;
      if (other.x == 0 || std::fabs(one.y - other.y) > steepest * span * step) continue;
      const float rise = (other.y - one.y) / span;
      if (bulge(view, {x, y}, direction, one, -rise) + bulge(view, {x, y}, -direction, other, rise) > tolerance * width)
        continue;
      sum += Vec2f{(one.y * other.x + other.y * one.x) / span, 1} / (one.x * other.x * square(step));
      ++lines;
    }
    if (lines >= 2) guessed(view, y, x) = sum.x / sum.y;
  }
};

/// Negates the depths that no other map has too.
struct MarkUnreliable {
  DepthViews views;
  float tolerance;
  Images<float> is_unreliable;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    const float own = views.depths(view, y, x);
    const Vec3f point = unproject(views.cameras[view], cast<float>(Vec2i{x, y}), own);
    bool confirmed = false;
    for (int other = 0; other < views.cameras.size() && own > 0 && !confirmed; ++other) {
      const Projection<float>& camera = views.cameras[other];
      const Vec4f clip = to_clip(camera, point);
      const Vec2f pixel = Vec2f{clip.x, clip.y} * (1 / clip.w) + Vec2f{0.5F, 0.5F};
      if (other == view || !is_in_view(camera, clip)) continue;
      confirmed =
          std::fabs(views.depths(other, static_cast<int>(pixel.y), static_cast<int>(pixel.x)) - clip.z) < tolerance;
    }
    is_unreliable(view, y, x) = confirmed ? own : -own;
  }
};

struct Vote {
  /// In cells: how far the surface is moved outwards, the distance at which a vote is whole, and how far behind a depth
  /// a vote still counts.
  static constexpr float swelling = 0.4F, ramp = 2, thickness = 3;
  /// The vote that all maps together give a cell that they hide.
  static constexpr float hidden_lean = -0.3F;

  Lattice lattice;
  DepthViews views;
  /// Of one map's vote, and the factor on that if its depth is doubted.
  float weight, unreliable_weight;
  /// The vote that all maps together give a cell that they have no depth for.
  float blank_lean;
  /// The depths are guesses, which only carve.
  bool guessed;
  Span<VotedCell> cells;

  struct Reading {
    /// 0 for none.
    float depth;
    /// The cosine of the surface's slant.
    float facing;
    bool is_unreliable;
  };

  /// At a step it is the nearer side, so that thin parts are not carved from beside them.
  [[nodiscard]] PENUMBRA_HD Reading read(int view, const Vec2f& pixel) const {
    constexpr float unknown_facing = 0.3F;
    const Projection<float>& camera = views.cameras[view];
    const Vec2i low = cast<int32_t>(pixel);
    const float* top = &views.depths(view, low.y, low.x);
    const float* bottom = top + views.depths.extent.width;
    const bool is_unreliable = min(min(top[0], top[1]), min(bottom[0], bottom[1])) < 0;
    const Vec4f taps{std::fabs(top[0]), std::fabs(top[1]), std::fabs(bottom[0]), std::fabs(bottom[1])};
    const float farthest = max(max(taps.x, taps.y), max(taps.z, taps.w));
    if (farthest == 0) return {};
    const Vec4f known = map([&](float depth) { return depth > 0 ? depth : farthest; }, taps);
    const float nearest = min(min(known.x, known.y), min(known.z, known.w));
    const float width = pixel_width(camera, nearest);
    if (known != taps || farthest - nearest > 2 * steepest * width) return {nearest, unknown_facing, is_unreliable};
    const Vec2f part = pixel - cast<float>(low);
    const Vec2f rows{std::fma(part.x, taps.y - taps.x, taps.x), std::fma(part.x, taps.w - taps.z, taps.z)};
    const Vec2f rise{(taps.y - taps.x + taps.w - taps.z) / 2, rows.y - rows.x};
    return {std::fma(part.y, rise.y, rows.x), width / std::sqrt(square(width) + squared_length(rise)), is_unreliable};
  }

  PENUMBRA_HD void operator()(int z, int y, int x) const {
    VotedCell cell = cells[lattice.index({x, y, z})];
    if (cell.floor >= 1) return;
    const Vec3f point = lattice.position({x, y, z});
    const float share = 1 / static_cast<float>(views.cameras.size());
    for (int view = 0; view < views.cameras.size(); ++view) {
      const Projection<float>& camera = views.cameras[view];
      const Vec4f clip = to_clip(camera, point);
      const Vec2f pixel = Vec2f{clip.x, clip.y} * (1 / clip.w);
      // The margin is for rounding.
      if (!is_in_view(camera, clip, 0.01F)) continue;
      const auto [depth, facing, is_unreliable] = read(view, pixel);
      const float ahead = (depth - clip.z) / lattice.spacing;
      if (guessed && (depth == 0 || ahead < 0)) continue;
      if (depth == 0 || ahead < -thickness) {
        cell.sum += share * (depth == 0 ? blank_lean : hidden_lean);
        continue;
      }
      const float vote = clamp((ahead * facing - swelling) / ramp, -1.0F, 1.0F);
      const float trust =
          weight * (is_unreliable ? unreliable_weight : 1) * max(facing, vote) * min(1 + ahead / thickness, 1.0F);
      cell.weight += trust;
      cell.sum += trust * vote;
    }
    cells[lattice.index({x, y, z})] = cell;
  }
};

/// Where the maps all but agree, or the masks show the background.
struct FindSurelyEmpty {
  Span<const VotedCell> cells;

  Span<uint8_t> surely_empty;

  PENUMBRA_HD void operator()(int64_t index) const {
    constexpr float least_sum = 1.5F, least_mean = 0.6F;
    const VotedCell cell = cells[index];
    surely_empty[index] = cell.floor > 0 || cell.sum > max(least_sum, least_mean * cell.weight) ? 1 : 0;
  }
};

}  // namespace

Fusion::Fusion(Device device, const Box& box, const Solid* hull, int coarseness)
    : device_(std::move(device)),
      lattice_(lattice_over(box, most_cells / std::pow(coarseness, 3), finest_cell * coarseness)),
      has_hull_(hull != nullptr),
      cells_(device_, lattice_.samples()) {
  for_each_pixel(device_, "begin cells", lattice_.extent(),
                 BeginCells{lattice_, has_hull_ ? hull->lattice : Lattice{},
                            has_hull_ ? hull->values.span() : Span<float>{}, cells_});
}

Buffer<float> Fusion::cleaned(const DepthViews& views) const {
  const Extent extent = views.depths.extent;
  Buffer<float> depths(device_, extent.pixels());
  for_each_pixel(device_, "clean depths", extent, CleanDepths{views, 2 * spacing(), depths.images(extent)});
  drop_refuted(views.cameras, depths.images(extent));
  return depths;
}

void Fusion::vote(const DepthViews& views, bool guessed) const {
  constexpr float most_maps = 24;
  // Few maps have a guess at any one place, and it must outvote what is hidden from the rest.
  constexpr float guess_weight = 1.5F;
  const Extent extent = views.depths.extent;
  const auto maps = static_cast<float>(extent.views);
  const Buffer<float> is_unreliable(device_, extent.pixels());
  for_each_pixel(device_, "mark unreliable", extent,
                 MarkUnreliable{views, 2.5F * spacing(), is_unreliable.images(extent)});
  for_each_pixel(device_, "vote", lattice_.extent(),
                 Vote{.lattice = lattice_,
                      .views = {views.cameras, is_unreliable.images(extent)},
                      .weight = min(1.0F, most_maps / maps) * (guessed ? guess_weight : 1),
                      // Among few maps, most true depths are in only one.
                      .unreliable_weight = clamp(6 / maps, 0.1F, 1.0F),
                      .blank_lean = has_hull_ ? 0 : -Vote::hidden_lean / 2,
                      .guessed = guessed,
                      .cells = cells_});
}

void Fusion::add(const DepthViews& views) const {
  const Extent extent = views.depths.extent;
  const Buffer<float> depths = cleaned(views), spanned(device_, extent.pixels());
  vote({views.cameras, depths.images(extent)}, false);
  for_each_pixel(device_, "span holes", extent,
                 SpanHoles{{views.cameras, depths.images(extent)}, spanned.images(extent)});
  drop_refuted(views.cameras, spanned.images(extent));
  vote({views.cameras, spanned.images(extent)}, true);
}

bool Fusion::hollow_vessel(const DepthViews& views) const {
  const Extent extent = views.depths.extent;
  const Buffer<float> guessed =
      vessel_depths(device_, lattice_, cells_, values_, needs_.cells, views.cameras, cleaned(views).images(extent));
  if (guessed.empty()) return false;
  vote({views.cameras, guessed.images(extent)}, true);
  return true;
}

bool Fusion::heed_outlines(const MaskViews& masks, MeshView<float> surface) {
  if (!raise_needs(device_, lattice_, cells_, masks, surface, needs_)) return false;
  forget_maps();
  return true;
}

bool Fusion::fill_false_pits(const Photos& photos, MeshView<float> surface) {
  if (!mark_false_pits(device_, lattice_, cells_, values_, photos, surface, needs_.cells)) return false;
  forget_maps();
  return true;
}

void Fusion::forget_maps() const { for_each(device_, "reset votes", cells_.size(), ResetVotes{needs_.cells, cells_}); }

void Fusion::limit_to(const HalfSpace& allowed) const {
  for_each_pixel(device_, "limit cells", lattice_.extent(), LimitCells{lattice_, allowed, cells_});
}

void Fusion::drop_refuted(Span<const Projection<float>> cameras, Images<float> depths) const {
  drop_hidden_depths(device_, lattice_, cells_, needs_, cameras, depths);
}

DeviceMesh Fusion::surface(const MaskViews* masks) {
  constexpr int rounds = 60;
  const int64_t samples = lattice_.samples();
  values_ = least_variation(device_, lattice_, cells_, rounds);
  const Buffer<uint8_t> surely_empty(device_, samples);
  for_each(device_, "find surely empty", samples, FindSurelyEmpty{cells_, surely_empty});
  close_tunnels(device_, lattice_, values_, surely_empty);
  return solid_surface(device_, lattice_, values_, masks);
}

}  // namespace penumbra::internal
