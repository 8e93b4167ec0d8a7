#include "fit/start/hull.h"

#include "compute/kernel/atomic.h"
#include "compute/kernel/for_each.cuh"
#include "fit/observations/pinholes.h"
#include "fit/start/parts.h"
#include "geometry/isosurface/isosurface.h"

namespace penumbra::internal {
namespace {

/// The most views that may be outvoted at a point.
constexpr int most_outvoted = 8;

/// Averages the costs over blocks about as large as a cell of the lattice, so that sampling them does not alias.
struct ReduceCosts {
  Images<const int8_t> costs;
  Span<const Projection<float>> cameras;
  int factor;
  Images<float> reduced;

  PENUMBRA_HD void operator()(int view, int row, int column) const {
    const int bottom = min((row + 1) * factor, cameras[view].height);
    const int right = min((column + 1) * factor, cameras[view].width);
    int sum = 0;
    int count = 0;
    for (int y = row * factor; y < bottom; ++y) {
      for (int x = column * factor; x < right; ++x) {
        const int8_t cost = costs(view, y, x);
        // What is unknown may be the object.
        sum += cost == 0 ? -full_cost : cost;
        ++count;
      }
    }
    reduced(view, row, column) = count == 0 ? 1 : static_cast<float>(sum) / static_cast<float>(count * full_cost);
  }
};

/// The stretch of an image's side along which the object, or something unknown, reaches it: [first, end) in pixels.
/// `first` is kept negated so that both ends are maxima, and it has an offset so that zeros mean none.
struct OpenSide {
  static constexpr int32_t offset = 1 << 20;
  int32_t before_offset, end;

  /// Whether an object in one piece may lie this far out, if it spreads by at most 45 degrees.
  [[nodiscard]] PENUMBRA_HD bool admits(float along, float out) const {
    return end > 0 && along + out >= static_cast<float>(offset - before_offset) &&
           along - out <= static_cast<float>(end);
  }
};

/// Sides are numbered left, right, top, bottom.
struct FindOpenSides {
  Images<const int8_t> costs;
  Span<const Projection<float>> cameras;
  Span<OpenSide> sides;

  PENUMBRA_HD void operator()(int view, int side, int along) const {
    const Vec2i size{cameras[view].width, cameras[view].height};
    const int axis = side / 2;
    const int across = side % 2 == 0 ? 0 : size[axis] - 1;
    if (along >= size[1 - axis] || (axis == 0 ? costs(view, along, across) : costs(view, across, along)) > 0) return;
    atomic_max(&sides[4 * view + side].before_offset, OpenSide::offset - along);
    atomic_max(&sides[4 * view + side].end, along + 1);
  }
};

struct Carve {
  Lattice lattice;
  Span<const Projection<float>> cameras;
  Images<const float> costs;
  Images<const uint8_t> pinholes;
  /// Four a view. Empty if the object may be anywhere outside a view.
  Span<const OpenSide> open_sides;
  float scale;
  int outvoted;
  /// A point that fewer views see is not taken for the object.
  int fewest_views;
  /// The mean cost at which the surface lies. Above 0 it grows the hull, and keeps parts thinner than a cell.
  static constexpr float level = 0.3F;
  Span<float> values;

  [[nodiscard]] PENUMBRA_HD float cost_at(int view, const Vec2f& from_corner) const {
    const Vec2f last = cast<float>(Vec2i{cameras[view].width - 1, cameras[view].height - 1}) * scale;
    const Vec2f at = min(max(from_corner - Vec2f{0.5F, 0.5F}, Vec2f{}), Vec2f{std::floor(last.x), std::floor(last.y)});
    const Vec2i low = cast<int>(at);
    const Vec2f part = at - cast<float>(low);
    const float* top = &costs(view, low.y, low.x);
    const float* bottom = top + costs.extent.width;
    const float upper = std::fma(part.x, top[1] - top[0], top[0]);
    return std::fma(part.y, std::fma(part.x, bottom[1] - bottom[0], bottom[0]) - upper, upper);
  }

  /// `out` is how far the pixel lies beyond each side.
  [[nodiscard]] PENUMBRA_HD bool may_lie_outside(int view, const Vec2f& pixel, const Vec4f& out) const {
    bool possible = open_sides.empty();
    for (int side = 0; side < 4 && !possible; ++side)
      possible = out[side] >= 0 && open_sides[4 * view + side].admits(pixel[1 - side / 2], out[side]);
    return possible;
  }

  PENUMBRA_HD void operator()(int z, int y, int x) const {
    const Vec3f point = lattice.position({x, y, z});
    float& value = values[lattice.index({x, y, z})];
    value = 1 - level;
    if (squared_length(point) > static_cast<float>(working_radius * working_radius)) return;
    // The highest costs so far, falling.
    float highest[most_outvoted + 1];
    for (int k = 0; k <= outvoted; ++k) highest[k] = -1;
    int seen = 0;
    float deepest_pinhole = -1;
    for (int view = 0; view < cameras.size() && highest[outvoted] < 1; ++view) {
      const Projection<float>& camera = cameras[view];
      const Vec4f clip = to_clip(camera, point);
      if (!(clip.z > camera.near && clip.z < camera.far)) continue;
      const Vec2f pixel = Vec2f{clip.x, clip.y} * (1 / clip.w) + Vec2f{0.5F, 0.5F};
      const Vec4f out{-pixel.x, pixel.x - static_cast<float>(camera.width), -pixel.y,
                      pixel.y - static_cast<float>(camera.height)};
      const bool in_view = max(max(out.x, out.y), max(out.z, out.w)) < 0;
      if (!in_view && may_lie_outside(view, pixel, out)) continue;
      float cost = 1;
      if (in_view) {
        ++seen;
        const Vec2f at = pixel * scale;
        cost = cost_at(view, at);
        // A pinhole counts only where a second view has one too.
        if (cost > deepest_pinhole && pinholes(view, static_cast<int>(at.y), static_cast<int>(at.x)) != 0) {
          cost = std::exchange(deepest_pinhole, cost);
        }
      }
      if (cost <= highest[outvoted]) continue;
      int place = outvoted;
      for (; place > 0 && highest[place - 1] < cost; --place) highest[place] = highest[place - 1];
      highest[place] = cost;
    }
    if (seen >= fewest_views) value = highest[outvoted] - level;
  }
};

/// Fills slits and tunnels narrower than a cell or two, which would be handles, and takes away only what is not
/// allowed.
struct CloseSlits {
  Images<const float> values;
  Images<float> closed;
  Lattice lattice;
  HalfSpace allowed;

  PENUMBRA_HD void operator()(int z, int y, int x) const {
    const int last = values.extent.width - 1;
    const float own = values(z, y, x);
    float sum = 27 * own;
    if (own > -0.5F && min(x, min(y, z)) > 0 && max(x, max(y, z)) < last) {
      sum = 0;
      for (int layer = z - 1; layer <= z + 1; ++layer) {
        for (int row = y - 1; row <= y + 1; ++row)
          sum += values(layer, row, x - 1) + values(layer, row, x) + values(layer, row, x + 1);
      }
    }
    closed(z, y, x) = max(min(own, sum * (1.0F / 27)),
                          min(-allowed.height(lattice.position({x, y, z})) / (2 * lattice.spacing), 1.0F));
  }
};

struct Candidate {
  Hull hull;
  /// Means over the views.
  double uncovered = 1;
  double error = INFINITY;
};

class Carver {
 public:
  Carver(const Device& device, const MaskViews& masks, const HalfSpace& allowed)
      : device_(device),
        masks_(masks),
        allowed_(allowed),
        views_(masks.costs().extent.views),
        factor_(max(1, static_cast<int>(std::lround(spacing * masks.pixels_per_unit())))),
        // One more row and column, for interpolation to read at the border.
        extent_{views_, divide_up(masks.costs().extent.height, factor_) + 1,
                divide_up(masks.costs().extent.width, factor_) + 1},
        costs_(device, extent_.pixels()),
        pinholes_(zeros<uint8_t>(device, extent_.pixels())),
        open_sides_(zeros<OpenSide>(device, 4 * views_)),
        values_(device, lattice_.samples()) {
    // With fewer views, a true hole is seldom seen twice.
    constexpr int fewest_to_doubt_pinholes = 6;
    for_each_pixel(device, "reduce masks", extent_,
                   ReduceCosts{masks.costs(), masks.projections(), factor_, costs_.images(extent_)});
    for_each_pixel(device, "find open sides", {views_, 4, max(masks.costs().extent.width, masks.costs().extent.height)},
                   FindOpenSides{masks.costs(), masks.projections(), open_sides_});
    if (views_ >= fewest_to_doubt_pinholes)
      upload(device, find_pinholes(download(device, costs_), extent_, device.threads()), pinholes_.span());
  }

  /// Outvotes ever more views, for as long as that matches the masks better.
  Candidate best(bool in_one_piece) {
    // A hull that misses less of the masks than this is not worth a more tolerant try.
    constexpr double negligible = 0.005;
    Candidate chosen;
    for (int outvoted = 0; outvoted <= min(most_outvoted, (views_ - 1) / 4) && chosen.uncovered > negligible;
         outvoted = max(1, 2 * outvoted)) {
      Candidate next = carve(outvoted, in_one_piece);
      if (next.error < chosen.error) {
        chosen = std::move(next);
      } else if (chosen.uncovered < 0.5) {
        break;
      }
    }
    return chosen;
  }

 private:
  Candidate carve(int outvoted, bool in_one_piece) {
    // The descent shrinks a hull more easily than it grows back a lost part.
    constexpr double uncovered_penalty = 3;
    const int fewest_views = min(views_, max(2, divide_up(views_, 3)) + outvoted);
    for_each_pixel(device_, "carve", {samples, samples, samples},
                   Carve{lattice_, masks_.projections(), costs_.images(extent_), pinholes_.images(extent_),
                         in_one_piece ? open_sides_.span() : Span<OpenSide>{}, 1 / static_cast<float>(factor_),
                         outvoted, fewest_views, values_});
    const Extent cube{samples, samples, samples};
    Buffer<float> closed(device_, lattice_.samples());
    for_each_pixel(device_, "close slits", cube,
                   CloseSlits{values_.images(cube), closed.images(cube), lattice_, allowed_});
    DeviceMesh mesh = solid_surface(device_, lattice_, closed, &masks_);
    if (mesh.faces.empty()) return {};
    Candidate candidate{{{lattice_, std::move(closed)}, std::move(mesh)}, 0, 0};
    for (const auto& misfit : masks_.misfits(candidate.hull.mesh.view(), scratch_)) {
      candidate.uncovered += misfit.uncovered / views_;
      candidate.error += (uncovered_penalty * misfit.uncovered + misfit.spilled) / views_;
    }
    return candidate;
  }

  static constexpr int samples = 120;
  static constexpr float spacing = 2 * working_radius / (samples - 1);

  Device device_;
  const MaskViews& masks_;
  HalfSpace allowed_;
  Scratch scratch_;
  Lattice lattice_{{samples, samples, samples}, Vec3f{1, 1, 1} * -static_cast<float>(working_radius), spacing};
  int views_;
  int factor_;
  Extent extent_;
  Buffer<float> costs_;
  Buffer<uint8_t> pinholes_;
  Buffer<OpenSide> open_sides_;
  Buffer<float> values_;
};

}  // namespace

Hull visual_hull(const Device& device, const MaskViews& masks, const HalfSpace& allowed) {
  Carver carver(device, masks, allowed);
  Candidate whole = carver.best(true);
  // Space that few views see is full of phantoms, so pieces are looked for there only if the masks call for them.
  constexpr double unexplained = 0.03;
  if (whole.uncovered < unexplained) return std::move(whole.hull);
  Candidate pieces = carver.best(false);
  return std::move(pieces.uncovered < whole.uncovered / 2 ? pieces.hull : whole.hull);
}

}  // namespace penumbra::internal
