#include "fit/subject/object_photos.h"

#include "compute/kernel/atomic.h"
#include "compute/kernel/for_each.cuh"
#include "geometry/camera/unproject.h"
#include "render/photos/shown.h"
#include "render/raster/drawing.h"

namespace penumbra::internal {
namespace {

/// The coverage that costs a silhouette nothing.
constexpr uint8_t undecided = 128;

struct MarkMasked {
  Span<const uint8_t> masks;
  Span<OutlineDistance> distances;
  PENUMBRA_HD void operator()(int64_t pixel) const {
    distances[pixel] = masks[pixel] < undecided ? -INT8_MAX : INT8_MAX;
  }
};

struct MarkCovered {
  Images<const Shown> shown;
  Images<OutlineDistance> distances;
  PENUMBRA_HD void operator()(int64_t pixel) const { distances[pixel] = shown[pixel].face < 0 ? -INT8_MAX : INT8_MAX; }
};

/// One axis of the separable distance transform. Each thread takes a row or a column there and back.
struct SweepDistances {
  Images<OutlineDistance> distances;
  bool by_column;

  PENUMBRA_HD void operator()(int64_t line) const {
    const Extent extent = distances.extent;
    const int lines = by_column ? extent.width : extent.height, count = by_column ? extent.height : extent.width;
    const auto view = static_cast<int>(line / lines), place = static_cast<int>(line % lines);
    OutlineDistance* at = by_column ? &distances(view, 0, place) : &distances(view, place, 0);
    for (const int stride : {by_column ? extent.width : 1, by_column ? -extent.width : -1}) {
      OutlineDistance before = *at;
      for (int k = 1; k < count; ++k) {
        at += stride;
        const OutlineDistance own = *at;
        before = *at = static_cast<OutlineDistance>(own > 0 ? min<int>(own, max<int>(before, 0) + 1)
                                                            : max<int>(own, min<int>(before, 0) - 1));
      }
    }
  }
};

struct CountPixels {
  /// Every pixel would only add time.
  static constexpr int stride = 3;

  Span<const Projection<float>> cameras;
  Images<const Odds> odds;
  Images<const OutlineDistance> distances;
  OddsInBand query;
  /// Of the band's pixels, those whose odds lie outside the interval, and those within.
  Span<int64_t> counts;

  [[nodiscard]] PENUMBRA_HD bool meets_disc(const Projection<float>& camera, const Vec2f& pixel) const {
    const auto& [support, centre, radius] = query.disc;
    const Vec3f start = unproject(camera, pixel, 0), ray = unproject(camera, pixel, 1) - start;
    const float depth = -support.height(start) / dot(support.up, ray);
    return depth > 0 && length(scale_add(depth, ray, start) - centre) < radius;
  }

  PENUMBRA_HD void operator()(int view, int row, int column) const {
    const int y = stride * row, x = stride * column;
    const OutlineDistance distance = distances(view, y, x);
    if (distance < query.least_distance || distance > query.most_distance) return;
    if (query.disc.radius > 0 && !meets_disc(cameras[view], cast<float>(Vec2i{x, y}))) return;
    const Odds own = odds(view, y, x);
    atomic_add_contended(&counts[own >= query.least_odds && own <= query.most_odds ? 1 : 0], 1);
  }
};

/// Cost-volume filtering (Rhemann et al. 2011) with a joint bilateral kernel, and the silhouette as a prior.
struct SnapOutlines {
  static constexpr int band = 40, reach = 6;
  /// In levels of sRGB, the difference of color at which a neighbour counts a quarter.
  static constexpr float color_tolerance = 14;

  Images<const Rgba8> colors;
  Images<const Odds> odds;
  Images<const OutlineDistance> distances;
  Span<const Projection<float>> cameras;
  Images<const Shown> shown;
  HalfSpace clear;
  Images<uint8_t> masks;
  [[nodiscard]] PENUMBRA_HD bool is_low(int view, const Vec2i& pixel) const {
    const Shown own = shown(view, pixel.y, pixel.x);
    return own.face >= 0 && clear.height(unproject(cameras[view], cast<float>(pixel), own.depth)) < 0;
  }

  /// Log-odds. It takes the surest colors to move an outline by most of the band.
  PENUMBRA_HD static float prior(int distance) {
    const float inside = static_cast<float>(distance) - (distance > 0 ? 0.5F : -0.5F);
    return clamp(inside / 2, -1.0F, 1.0F) + inside / 7;
  }

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    const OutlineDistance distance = distances(view, y, x);
    masks(view, y, x) = distance > 0 ? UINT8_MAX : 0;
    if (distance > band || distance < -band) return;
    const Vec3f own = cast<float>(colors(view, y, x).xyz());
    Vec2f sum{};
    for (int row = y - reach; row <= y + reach; row += 2) {
      for (int column = x - reach; column <= x + reach; column += 2) {
        if (min(row, column) < 0 || row >= masks.extent.height || column >= masks.extent.width) continue;
        const float difference =
            squared_length(cast<float>(colors(view, row, column).xyz()) - own) / square(color_tolerance);
        const float spread = static_cast<float>(square(row - y) + square(column - x)) / square(reach);
        const float weight = 1 / (square(1 + difference) * (1 + 2 * spread));
        sum += Vec2f{static_cast<float>(odds(view, row, column)) / odds_unit, 1} * weight;
      }
    }
    const bool is_object = sum.x / sum.y + prior(distance) >= 0;
    masks(view, y, x) = is_low(view, {x, y}) ? undecided : is_object ? UINT8_MAX : 0;
  }
};

/// A pixel on an outline is a mix of two colors, and the model that is wider claims it. This gives it the coverage that
/// the colors just inside and outside it explain, as in alpha matting.
struct UnmixOutlines {
  static constexpr int band = 2, reach = 5;
  /// In levels of sRGB, between the two colors.
  static constexpr float least_contrast = 12;

  Images<const Rgba8> colors;
  Images<const OutlineDistance> distances;
  Images<uint8_t> masks;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    if (square<int>(distances(view, y, x)) > square(band) || masks(view, y, x) == undecided) return;
    // Sums of colors and of weights, and of the squares of the colors.
    Vec4f inner{}, outer{};
    Vec2f squares{};
    for (int row = max(y - reach, 0); row <= min(y + reach, masks.extent.height - 1); ++row) {
      for (int column = max(x - reach, 0); column <= min(x + reach, masks.extent.width - 1); ++column) {
        const OutlineDistance distance = distances(view, row, column);
        if (square<int>(distance) <= square(band)) continue;
        const float weight = 1 / static_cast<float>(square(square(row - y) + square(column - x)));
        const Vec4f color = cast<float>(colors(view, row, column));
        (distance > 0 ? inner : outer) += color * weight;
        squares += Vec2f{distance > 0 ? 1.0F : 0, distance > 0 ? 0 : 1.0F} * (weight * squared_length(color.xyz()));
      }
    }
    if (inner.w == 0 || outer.w == 0) return;
    const Vec3f object = inner.xyz() / inner.w, background = outer.xyz() / outer.w,
                own = cast<float>(colors(view, y, x).xyz());
    const float contrast = squared_length(object - background);
    const float alpha = dot(own - background, object - background) / max(contrast, 1.0F);
    const float noise =
        squares.x / inner.w - squared_length(object) + squares.y / outer.w - squared_length(background) +
        squared_length(own - background - (object - background) * clamp(alpha, 0.0F, 1.0F)) + square(least_contrast);
    if (contrast > 2 * noise) masks(view, y, x) = static_cast<uint8_t>(clamp(alpha, 0.0F, 1.0F) * UINT8_MAX);
  }
};

void sweep_distances(const Device& device, Images<OutlineDistance> distances) {
  const Extent extent = distances.extent;
  for_each(device, "subject: distances", int64_t{extent.views} * extent.height, SweepDistances{distances, false});
  for_each(device, "subject: distances", int64_t{extent.views} * extent.width, SweepDistances{distances, true});
}

}  // namespace

ObjectPhotos::ObjectPhotos(const Capture& capture, const Survey& survey, const Frame& frame, double most_pixels) {
  const PhotoViews photos(capture, survey.photos.views, frame, most_pixels);
  views = photos.views;
  const Frame to_survey{frame.to_local(survey.frame.centre), survey.frame.scale / frame.scale};
  for (const Camera& camera : photos.levels.at(0).cameras) cameras.push_back(in_frame(camera, to_survey));
  projections = upload(capture.device, penumbra::projections(cameras));
  extent = photos.levels[0].extent;
  colors = photos.colors(capture);
}

Buffer<OutlineDistance> outline_distances(const Device& device, const ObjectPhotos& photos, MeshView<float> mesh) {
  const Extent extent = photos.extent;
  Buffer<OutlineDistance> distances(device, extent.pixels());
  const Images<OutlineDistance> images = distances.images(extent);
  Scratch scratch;
  Lease lease(device, scratch);
  for_each(device, "subject: mark covered", extent.pixels(),
           MarkCovered{draw_shown(lease, own_drawing(mesh, photos.projections), extent), images});
  sweep_distances(device, images);
  return distances;
}

double share_of_band(const Device& device, const ObjectPhotos& photos, Span<const Odds> odds,
                     Span<const OutlineDistance> distances, const OddsInBand& query) {
  const auto counts = zeros<int64_t>(device, 2);
  const Extent extent = photos.extent;
  for_each_pixel(device, "subject: count pixels",
                 {extent.views, extent.height / CountPixels::stride, extent.width / CountPixels::stride},
                 CountPixels{photos.projections, {odds.data(), extent}, {distances.data(), extent}, query, counts});
  const std::vector<int64_t> found = download(device, counts);
  return static_cast<double>(found[1]) / static_cast<double>(max<int64_t>(found[0] + found[1], 1));
}

Buffer<uint8_t> snapped_masks(const Device& device, const ObjectPhotos& photos, Images<const Odds> odds,
                              Images<const OutlineDistance> distances, MeshView<float> mesh, const HalfSpace& clear) {
  Scratch scratch;
  Lease lease(device, scratch);
  Buffer<uint8_t> masks(device, photos.extent.pixels());
  for_each_pixel(device, "subject: snap outlines", photos.extent,
                 SnapOutlines{photos.colors.images(photos.extent), odds, distances, photos.projections,
                              draw_shown(lease, own_drawing(mesh, photos.projections), photos.extent), clear,
                              masks.images(photos.extent)});
  const Buffer<OutlineDistance> snapped(device, masks.size());
  for_each(device, "subject: mark masked", masks.size(), MarkMasked{masks, snapped});
  sweep_distances(device, snapped.images(photos.extent));
  for_each_pixel(
      device, "subject: unmix outlines", photos.extent,
      UnmixOutlines{photos.colors.images(photos.extent), snapped.images(photos.extent), masks.images(photos.extent)});
  return masks;
}

}  // namespace penumbra::internal
