#include "fit/photos/stereo.h"

#include "compute/kernel/atomic.h"
#include "compute/kernel/for_each.cuh"
#include "compute/math/random.h"
#include "fit/photos/sources.h"
#include "geometry/camera/unproject.h"

#include <numbers>

namespace penumbra::internal {
namespace {

/// No part of an object looks the same from three directions this far apart.
constexpr double distant_degrees = 30;
/// The cost of a pixel that cannot be matched at all.
constexpr float no_patch = 2;
/// Fainter patterns, in levels of grey, are noise.
constexpr float least_contrast = 0.6F;

/// The planes that a pixel may have: those within the working ball that are not too steep.
struct SearchSpace {
  /// The tangent of the steepest slant.
  static constexpr float steepest = 4;

  float low, high;
  /// The change of disparity over a pixel's width of depth, and whether that is a share of the disparity.
  float unit;
  bool relative;

  PENUMBRA_HD SearchSpace(const Projection<float>& camera, const Vec2f& pixel)
      : unit(pixel_width(camera, 1)), relative(!camera.orthographic) {
    // A camera within the ball sees nothing this near.
    constexpr float nearest = 0.15F;
    const Vec3f start = unproject(camera, pixel, 0);
    const Vec3f ray = unproject(camera, pixel, 1) - start;
    const float middle = -dot(start, ray) / squared_length(ray);
    const float half = std::sqrt(
        max(square(static_cast<float>(working_radius)) - squared_length(scale_add(middle, ray, start)), 0.0F) /
        squared_length(ray));
    const Vec2f depths{max(middle - half, max(camera.near, nearest)), min(middle + half, camera.far)};
    low = swap_depth_disparity(camera, depths[relative ? 1 : 0]);
    high = depths.x < depths.y ? swap_depth_disparity(camera, depths[relative ? 0 : 1]) : low;
  }

  [[nodiscard]] PENUMBRA_HD float step(const Plane& plane) const { return relative ? unit * plane.disparity : unit; }

  [[nodiscard]] PENUMBRA_HD bool allow(const Plane& plane) const {
    return plane.disparity > low && plane.disparity < high &&
           square(plane.across) + square(plane.down) < square(steepest * step(plane));
  }

  /// Moved by up to so many pixels' widths, and tilted by up to this tangent.
  [[nodiscard]] PENUMBRA_HD Plane perturbed(const Plane& plane, float shift, float tilt, Random& random) const {
    const uint64_t bits = random.bits();
    const auto any = [&](int k) {
      return static_cast<float>(static_cast<int16_t>(bits >> 16 * k)) * (step(plane) / 32768);
    };
    return {std::fma(shift, any(0), plane.disparity), std::fma(tilt, any(1), plane.across),
            std::fma(tilt, any(2), plane.down), 1};
  }

  [[nodiscard]] PENUMBRA_HD Plane random_plane(Random& random) const {
    return perturbed({std::fma(static_cast<float>(random.bits() >> 40) * 0x1p-24F, high - low, low), 0, 0, 1}, 0, 1,
                     random);
  }
};

struct Search {
  Span<const Projection<float>> cameras;
  Span<const SourceViews> sources;
  Images<const Quad> quads;
  Images<Plane> planes;
};

/// From the level before, if there is one.
struct InitializePlanes {
  Search search;
  Images<const Plane> coarse;
  /// Views from far other directions, as they would see what stays still. Empty if there is no background.
  Span<const SourceViews> still_sources;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    constexpr float most_still_cost = 0.2F;
    Plane& plane = search.planes(view, y, x) = {.cost = no_patch};
    Patch patch;
    if (!patch.read(search.quads, view, {x, y})) return;
    const SearchSpace space(search.cameras[view], cast<float>(Vec2i{x, y}));
    if (!(space.low < space.high)) return;
    if (patch.contrast() < least_contrast) {
      plane.disparity = -1;
      return;
    }
    if (!still_sources.empty() && patch.cost(search.quads, still_sources[view], {1, 0, 0, 1}) < most_still_cost) return;
    if (const Plane above = coarse.empty() ? plane : coarse(view, y / 2, x / 2); above.cost < no_patch) {
      plane = Plane{above.disparity, above.across / 2, above.down / 2, 1}.moved(cast<float>(Vec2i{x % 2, y % 2}) -
                                                                                Vec2f{0.5F, 0.5F});
    }
    Random random(0, search.planes.extent.index(view, y, x));
    if (!space.allow(plane)) plane = space.random_plane(random);
    plane.cost = patch.cost(search.quads, search.sources[view], plane);
  }
};

/// The hypotheses that a pixel tries, in order.
enum class Move { from_above, from_below, from_left, from_right, explore, perturb_normal, perturb_depth, count };

/// One half-iteration of PatchMatch: each pixel of one colour takes the best of its plane and the moves.
struct PropagateAndRefine {
  Search search;
  int colour;
  uint64_t seed;
  /// How large the perturbations are: in pixels' widths, and as a tangent.
  float shift, tilt;

  /// Spatial propagation: the best plane of the other colour in one direction, continued to this pixel.
  [[nodiscard]] PENUMBRA_HD Plane propagated(int view, const Vec2i& pixel, const Vec2i& direction) const {
    Plane best{.cost = no_patch};
    int chosen = 0;
    for (const int distance : {1, 3, 5, 9}) {
      const Vec2i at = pixel + direction * distance;
      if (min(at.x, at.y) < 0 || at.x >= search.planes.extent.width || at.y >= search.planes.extent.height) break;
      const Plane other = search.planes(view, at.y, at.x);
      if (other.cost >= best.cost) continue;
      best = other;
      chosen = distance;
    }
    return best.moved(cast<float>(direction * -chosen));
  }

  [[nodiscard]] PENUMBRA_HD Plane hypothesis(Move move, int view, const Vec2i& pixel, const Plane& best,
                                             const SearchSpace& space, Random& random) const {
    // A plane that costs more is no better than a random one.
    constexpr float lost = 0.55F;
    if (move < Move::explore) {
      const int sign = move == Move::from_above || move == Move::from_left ? -1 : 1;
      return propagated(view, pixel, move < Move::from_left ? Vec2i{0, sign} : Vec2i{sign, 0});
    }
    if (move == Move::explore && best.cost > lost) return space.random_plane(random);
    return space.perturbed(best, move == Move::perturb_normal ? 0 : shift, move == Move::perturb_depth ? 0 : tilt,
                           random);
  }

  PENUMBRA_HD void operator()(int view, int y, int half) const {
    // A plane that costs less gets only one propagation and one perturbation, which change from round to round.
    constexpr float good = 0.3F;
    const auto propagation = static_cast<Move>(seed % 4);
    const Move perturbation = seed % 2 == 0 ? Move::perturb_normal : Move::perturb_depth;
    const int x = 2 * half + (y + colour) % 2;
    if (x >= search.planes.extent.width) return;
    Plane best = search.planes(view, y, x);
    Patch patch;
    if (best.cost == no_patch || !patch.read(search.quads, view, {x, y})) return;
    const SearchSpace space(search.cameras[view], cast<float>(Vec2i{x, y}));
    Random random(seed, search.planes.extent.index(view, y, x));
#pragma unroll 1
    for (int k = 0; k < static_cast<int>(Move::count); ++k) {
      const auto move = static_cast<Move>(k);
      if (best.cost < good && move != propagation && move != perturbation) continue;
      Plane next = hypothesis(move, view, {x, y}, best, space, random);
      if (!space.allow(next)) continue;
      next.cost = patch.cost(search.quads, search.sources[view], next);
      if (next.cost < best.cost) best = next;
    }
    search.planes(view, y, x) = best;
  }
};

struct Counts {
  int64_t shown, textured, matched;
};

/// The normal, and in w the depth; 0 for a poor match.
struct PlanesToWorld {
  static constexpr float most_cost = 0.7F;

  Search search;
  Images<Vec4f> found;
  Counts* counts;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    const Plane plane = search.planes(view, y, x);
    found(view, y, x) = {};
    if (plane.disparity != 0) atomic_add_contended(&counts[view].shown, 1);
    if (plane.cost < no_patch) atomic_add_contended(&counts[view].textured, 1);
    if (plane.cost > most_cost) return;
    const Projection<float>& camera = search.cameras[view];
    const auto point = [&](const Vec2f& by) {
      return unproject(camera, cast<float>(Vec2i{x, y}) + by, swap_depth_disparity(camera, plane.moved(by).disparity));
    };
    const Vec3f normal =
        normalized(cross(point({0, 1}) - point({}), point({1, 0}) - point({}))) * (camera.mirrored ? -1.0F : 1.0F);
    found(view, y, x) = {normal.x, normal.y, normal.z, swap_depth_disparity(camera, plane.disparity)};
  }
};

/// Geometric consistency: keeps a depth where neighbours found nearly the same plane, as the mean of theirs and its
/// own.
struct CheckConsistency {
  /// Between the normals, and how many pixels' widths the planes may lie apart.
  static constexpr float least_cosine = 0.6F, widths = 2.5F;

  Search search;
  Images<const Vec4f> found;
  Span<const int32_t> fewest_consistent;
  /// So many more must agree.
  int stricter;
  Images<float> depths;
  Counts* counts;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    // Unrelated photos pass the wider test by chance at one pixel in five, and this one hardly ever.
    constexpr float close_share = 0.3F, close_cosine = 0.9F;
    const Vec4f own = found(view, y, x);
    depths(view, y, x) = 0;
    if (own.w == 0) return;
    const Vec2f pixel = cast<float>(Vec2i{x, y});
    const Vec3f point = unproject(search.cameras[view], pixel, own.w);
    const Vec3f ray = unproject(search.cameras[view], pixel, own.w + 1) - point;
    const float tolerance = widths * pixel_width(search.cameras[view], own.w);
    int consistent = 0, closely_consistent = 0;
    float sum = 0;
    for (const int32_t other : search.sources[view].views) {
      if (other < 0) break;
      const Projection<float>& camera = search.cameras[other];
      const Vec4f clip = to_clip(camera, point);
      if (!is_in_view(camera, clip)) continue;
      const Vec2i at = cast<int32_t>(Vec2f{clip.x, clip.y} / clip.w + Vec2f{0.5F, 0.5F});
      const Vec4f theirs = found(other, at.y, at.x);
      if (dot(theirs.xyz(), own.xyz()) < least_cosine) continue;
      const float shift =
          dot(theirs.xyz(), unproject(camera, cast<float>(at), theirs.w) - point) / dot(theirs.xyz(), ray);
      if (!(std::fabs(shift) < tolerance)) continue;
      sum += shift;
      ++consistent;
      closely_consistent +=
          std::fabs(shift) < close_share * tolerance && dot(theirs.xyz(), own.xyz()) > close_cosine ? 1 : 0;
    }
    if (consistent < fewest_consistent[view] + stricter) return;
    depths(view, y, x) = own.w + sum / static_cast<float>(consistent + 1);
    if (closely_consistent >= fewest_consistent[view]) atomic_add_contended(&counts[view].matched, 1);
  }
};

/// A faint pattern may match only on a coarser level, where there is less noise.
struct FillFromCoarse {
  Search search;
  Images<const Plane> coarse;
  Images<const float> coarse_depths;
  Images<float> depths;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    if (depths(view, y, x) > 0 || coarse_depths(view, y / 2, x / 2) == 0) return;
    const Plane above = coarse(view, y / 2, x / 2);
    const float disparity = above.moved(cast<float>(Vec2i{x % 2, y % 2}) * 0.5F - Vec2f{0.25F, 0.25F}).disparity;
    const Projection<float>& camera = search.cameras[view];
    depths(view, y, x) = coarse_depths(view, y / 2, x / 2) + swap_depth_disparity(camera, disparity) -
                         swap_depth_disparity(camera, above.disparity);
    search.planes(view, y, x) = {disparity, above.across / 2, above.down / 2, above.cost};
  }
};

/// Two, but for a view with few others near it.
std::vector<int32_t> fewest_consistent(const PhotoViews& photos, const std::vector<int32_t>& neighbours) {
  constexpr double near_degrees = 25;
  std::vector<int32_t> fewest(photos.views.size());
  for (size_t view = 0; view < fewest.size(); ++view) {
    const int32_t fourth = neighbours[view * SourceViews::count + 3];
    fewest[view] = fourth >= 0 && photos.degrees_between(view, fourth) < near_degrees ? 2 : 1;
  }
  return fewest;
}

/// [views, SourceViews::count]: for each view, others that were taken facing far other ways than it and each other.
std::vector<int32_t> distant_views(const PhotoViews& photos) {
  const std::vector<Camera>& cameras = photos.levels[0].cameras;
  const double most_cosine = std::cos(distant_degrees * std::numbers::pi / 180);
  std::vector<int32_t> chosen(cameras.size() * SourceViews::count, -1);
  for (int32_t view = 0; view < std::ssize(cameras); ++view) {
    std::vector taken{view};
    for (int32_t step = 1; step < std::ssize(cameras) && std::ssize(taken) <= SourceViews::count; ++step) {
      const auto other = static_cast<int32_t>((view + step) % std::ssize(cameras));
      const auto differs = [&](int32_t one) {
        return dot(cameras[one].rotation[2], cameras[other].rotation[2]) < most_cosine;
      };
      if (std::ranges::all_of(taken, differs)) taken.push_back(other);
    }
    std::copy(taken.begin() + 1, taken.end(), chosen.begin() + int64_t{view} * SourceViews::count);
  }
  return chosen;
}

StereoDepths consistent_depths(const Device& device, const Search& search, Span<const int32_t> consistent, int stricter,
                               size_t level) {
  const Extent extent = search.planes.extent;
  const Buffer<Vec4f> found(device, extent.pixels());
  const auto counts = zeros<Counts>(device, extent.views);
  StereoDepths result{level, Buffer<float>(device, extent.pixels())};
  for_each_pixel(device, "stereo: planes in space", extent, PlanesToWorld{search, found.images(extent), counts.data()});
  for_each_pixel(device, "stereo: consistency", extent,
                 CheckConsistency{search, found.images(extent), consistent, stricter, result.depths.images(extent),
                                  counts.data()});
  for (const Counts& view : download(device, counts)) {
    result.shown += view.shown;
    result.textured += view.textured;
    result.matched += view.matched;
  }
  return result;
}

}  // namespace

StereoDepths match_stereo(const Device& device, const PhotoViews& photos, size_t level, const Monitor& monitor) {
  // For the finest level, and those before it.
  constexpr std::array rounds{3, 4, 7};
  const size_t coarsest = min(level + rounds.size(), photos.levels.size()) - 1;
  const auto rounds_at = [&](size_t at) { return at == coarsest ? rounds.back() : rounds[at - level]; };
  int total = 0, done = 0;
  for (size_t at = level; at <= coarsest; ++at) total += rounds_at(at);
  const std::vector<int32_t> neighbours = source_views(photos);
  const std::vector<int32_t> distant = photos.has_backgrounds ? distant_views(photos) : std::vector<int32_t>();
  Buffer<SourceViews> sources, still_sources;
  Buffer<Quad> quads;
  Buffer<Plane> planes;
  Search search;
  const Buffer<int32_t> consistent = upload(device, fewest_consistent(photos, neighbours));
  StereoDepths result;
  for (size_t at = coarsest + 1; at-- > level;) {
    const PhotoLevel& photo = photos.levels[at];
    const Extent extent = photo.extent;
    const Images<const Plane> coarse = search.planes;
    const Buffer<Plane> coarse_planes = std::exchange(planes, Buffer<Plane>(device, extent.pixels()));
    sources = upload(device, sources_of(photo, neighbours));
    if (!distant.empty()) still_sources = upload(device, sources_of(photo, distant, true));
    quads = pack_quads(device, photo);
    search = {photo.projections, sources, quads.images(extent), planes.images(extent)};

    for_each_pixel(device, "stereo: initialize", extent, InitializePlanes{search, coarse, still_sources});
    for (int round = 0; round < rounds_at(at); ++round) {
      if (at < coarsest && monitor.stopped()) break;
      const float size = static_cast<float>(rounds_at(at) - round) / 2;
      for (const int colour : {0, 1}) {
        for_each_pixel(device, "stereo: propagate", {extent.views, extent.height, divide_up(extent.width, 2)},
                       PropagateAndRefine{search, colour, static_cast<uint64_t>(done + 1), size, 0.1F + 0.2F * size});
      }
      ++done;
      monitor.report("depths", done, total);
    }

    // Within masks, the hull and its priors serve a plain patch better than the coarsest depths.
    if (at > level + 1 && !photos.has_backgrounds) continue;
    // A coarse level also matches highlights and shading, whose depths would dig pits in the hull.
    const int stricter = at > level && !photos.has_backgrounds ? 2 : 0;
    const StereoDepths before = std::exchange(result, consistent_depths(device, search, consistent, stricter, at));
    if (!before.depths.empty())
      for_each_pixel(device, "stereo: fill", extent,
                     FillFromCoarse{search, coarse, before.depths.images(coarse.extent), result.depths.images(extent)});
  }
  return result;
}

}  // namespace penumbra::internal
