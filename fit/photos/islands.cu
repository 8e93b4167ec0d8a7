#include "fit/photos/islands.h"

#include "compute/kernel/for_each.cuh"
#include "fit/photos/fine_texture.h"
#include "geometry/camera/unproject.h"
#include "geometry/topology/forest.h"

namespace penumbra::internal {
namespace {

struct JoinDepths {
  /// Neighbouring pixels of one surface differ by at most this many of their widths.
  static constexpr float most_slope = 4;

  Span<const Projection<float>> cameras;
  Images<const float> depths;
  Forest islands;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    const float own = depths(view, y, x);
    if (own == 0) return;
    const auto join = [&](int row, int column) {
      if (row < 0 || column < 0 ||
          !(std::fabs(depths(view, row, column) - own) < most_slope * pixel_width(cameras[view], own)))
        return;
      islands.unite(static_cast<int32_t>(depths.extent.index(view, y, x)),
                    static_cast<int32_t>(depths.extent.index(view, row, column)));
    };
    join(y, x - 1);
    join(y - 1, x);
  }
};

/// Sums over an island's pixels.
struct Tally {
  static constexpr int count_shift = 35;
  /// Their number in the upper bits, and their texture in the lower.
  int64_t word;
  /// By how much they, or a highlight beside them, are brighter than their surroundings.
  int64_t brightness;
  /// Of a doubtful island, how many lie far behind the sound surface around it.
  int64_t sunken;

  [[nodiscard]] PENUMBRA_HD float pixels() const { return static_cast<float>(word >> count_shift); }
  [[nodiscard]] PENUMBRA_HD float texture() const {
    return static_cast<float>(word & ((int64_t{1} << count_shift) - 1)) / pixels();
  }
};

struct Islands {
  Images<float> depths;
  /// A pixel's usual width, in the working frame.
  float pixel;
  Forest forest;
  /// For each island at its root, and for each view.
  Span<Tally> tallies, totals;

  [[nodiscard]] PENUMBRA_HD bool is_inside(const Vec2i& at) const {
    return min(at.x, at.y) >= 0 && at.x < depths.extent.width && at.y < depths.extent.height;
  }
  [[nodiscard]] PENUMBRA_HD Tally& island(int view, const Vec2i& at) const {
    return tallies[forest.root(static_cast<int32_t>(depths.extent.index(view, at.y, at.x)))];
  }

  /// A plain island that is neither tiny nor bright is most likely the inside of a hollow.
  [[nodiscard]] PENUMBRA_HD bool is_doubtful(int view, const Tally& own) const {
    // Of the view's mean, for an island that fills little of it; an area; and levels of grey.
    constexpr float least_texture = 0.8F, least_area = 0.002F, most_brightness = 2;
    const bool is_plain =
        own.texture() < least_texture * (1 - own.pixels() / totals[view].pixels()) * totals[view].texture();
    return is_plain && (own.pixels() * square(pixel) < least_area ||
                        static_cast<float>(own.brightness) > most_brightness * own.pixels());
  }
};

struct TallyIslands : Islands {
  Images<const uint8_t> greys;

  [[nodiscard]] PENUMBRA_HD int grey(int view, const Vec2i& at) const { return grey_at(greys, view, at); }
  [[nodiscard]] PENUMBRA_HD int texture_at(int view, const Vec2i& at) const {
    return max(fine_texture(greys, view, at), 0);
  }

  /// Above the means of opposite pixels, so that a ramp of shading counts for nothing.
  [[nodiscard]] PENUMBRA_HD int peak_at(int view, const Vec2i& at, int step) const {
    int sum = 0, terms = 0;
    for (const Vec2i& offset : {Vec2i{step, 0}, Vec2i{0, step}}) {
      const int one = grey(view, at + offset), other = grey(view, at - offset);
      if (one == 0 || other == 0) continue;
      sum += 2 * grey(view, at) - one - other;
      terms += 2;
    }
    return sum / max(terms, 1);
  }

  /// A highlight's flanks match as wrongly as its middle. From there, only a strong and smooth peak counts.
  [[nodiscard]] PENUMBRA_HD int brightness_at(int view, const Vec2i& at) const {
    // About a highlight's radius, and its height and texture in levels of grey.
    constexpr float distance = 0.2F;
    constexpr int strong = 32, roughest = 8;
    const auto step = static_cast<int>(distance / pixel);
    const bool is_smooth = texture_at(view, at) < roughest;
    for (int k = 0; k < 25 && is_smooth; ++k) {
      const Vec2i near = at + Vec2i{k % 5 - 2, k / 5 - 2} * (3 * step / 4);
      if (const int peak = peak_at(view, near, step); peak > strong && texture_at(view, near) < roughest) return peak;
    }
    return peak_at(view, at, step);
  }

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    if (depths(view, y, x) == 0) return;
    const int64_t term = (int64_t{1} << Tally::count_shift) + texture_at(view, {x, y});
    Tally& own = island(view, {x, y});
    atomic_add_contended(&own.word, term);
    atomic_add_contended(&own.brightness, brightness_at(view, {x, y}));
    atomic_add_contended(&totals[view].word, term);
  }
};

struct FindSunken : Islands {
  /// The farthest that a surface is continued, and by how much it may then miss for each unit of that distance.
  static constexpr float reach = 0.6F, tolerance = 0.4F;

  /// 0 unless it belongs to a sound island.
  [[nodiscard]] PENUMBRA_HD float sound_depth(int view, const Vec2i& at) const {
    const float depth = is_inside(at) ? depths(view, at.y, at.x) : 0;
    return depth > 0 && !is_doubtful(view, island(view, at)) ? depth : 0;
  }

  /// 1 if this depth is far behind the nearest sound surface in that direction, carried on straight; -1 if it is not;
  /// and 0 if there is none.
  [[nodiscard]] PENUMBRA_HD int vote(int view, const Vec2i& at, const Vec2i& step) const {
    constexpr int baseline = 3;
    const float stride = length(cast<float>(step)) * pixel;
    for (int steps = 1; static_cast<float>(steps) * stride < reach; ++steps) {
      const float rim = sound_depth(view, at + step * steps);
      const float beyond = rim > 0 ? sound_depth(view, at + step * (steps + baseline)) : 0;
      if (beyond == 0) continue;
      const float expected = rim + (rim - beyond) * static_cast<float>(steps) / baseline;
      return depths(view, at.y, at.x) - expected > tolerance * stride * static_cast<float>(steps + baseline) ? 1 : -1;
    }
    return 0;
  }

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    if (depths(view, y, x) == 0 || !is_doubtful(view, island(view, {x, y}))) return;
    int votes = 0;
    for (int k = 0; k < 9; ++k) votes += k == 4 ? 0 : vote(view, {x, y}, Vec2i{k % 3 - 1, k / 3 - 1} * 2);
    if (votes > 0) atomic_add_contended(&island(view, {x, y}).sunken, 1);
  }
};

struct DropIslands : Islands {
  PENUMBRA_HD void operator()(int view, int y, int x) const {
    if (depths(view, y, x) == 0) return;
    const Tally& own = island(view, {x, y});
    if (is_doubtful(view, own) && static_cast<float>(2 * own.sunken) > own.pixels()) depths(view, y, x) = 0;
  }
};

}  // namespace

void drop_plain_islands(const Device& device, const PhotoLevel& level, Span<float> depths) {
  const Extent extent = level.extent;
  const Buffer<int32_t> parents(device, extent.pixels());
  const auto tallies = zeros<Tally>(device, extent.pixels()), totals = zeros<Tally>(device, extent.views);
  const Islands islands{{depths.data(), extent}, level.pixel, {parents}, tallies, totals};
  for_each(device, "islands: make sets", parents.size(), MakeSets{islands.forest});
  for_each_pixel(device, "islands: join", extent, JoinDepths{level.projections, islands.depths, islands.forest});
  for_each_pixel(device, "islands: tally", extent, TallyIslands{islands, level.greys()});
  for_each_pixel(device, "islands: sunken", extent, FindSunken{islands});
  for_each_pixel(device, "islands: drop", extent, DropIslands{islands});
}

}  // namespace penumbra::internal
