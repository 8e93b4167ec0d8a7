// What a pixel's color says. The object has one histogram for all views. The background differs from place to place, so
// each block of pixels has a model of the background nearest to it.
#include "compute/kernel/atomic.h"
#include "compute/kernel/for_each.cuh"
#include "fit/subject/object_photos.h"

namespace penumbra::internal {
namespace {

/// Colors are taken as the square roots of sRGB, which spreads the dark ones out, from 0 to this.
constexpr int color_side = 32;
constexpr int color_cube = color_side * color_side * color_side;
/// The side in pixels of the blocks that share a local model.
constexpr int model_block = 8;

PENUMBRA_HD Vec3f companded(const Rgba8& color) {
  return map([](uint8_t value) { return std::sqrt(static_cast<float>(value) * (square(color_side) / 256.0F)); },
             color.xyz());
}

PENUMBRA_HD int bin_of(const Vec3i& cell) { return (cell.z * color_side + cell.y) * color_side + cell.x; }

PENUMBRA_HD Vec3f mixed_products(const Vec3f& v) { return v * Vec3f{v.y, v.z, v.x}; }

/// Student's t distribution with five degrees of freedom.
struct LocalModel {
  Vec3f mean;
  /// The precision matrix's terms, in the order of the moments.
  Vec3f squares, products;
  float peak;

  [[nodiscard]] PENUMBRA_HD float density(const Vec3f& color) const {
    const Vec3f offset = color - mean;
    return peak / square(square(1 + (dot(squares, offset * offset) + dot(products, mixed_products(offset))) / 5));
  }
};

/// Which pixels teach the models, and how much each counts.
struct Examples {
  Span<const Projection<float>> cameras;
  Images<const Rgba8> colors;
  Images<const Odds> geometric;
  Images<const OutlineDistance> distances;
  AppearanceOptions options;

  /// What stereo has confirmed outweighs what merely lies outside, as a thin part that was lost does.
  [[nodiscard]] PENUMBRA_HD float background(int view, int y, int x) const {
    constexpr float presumed = 0.02F;
    constexpr int margin = 4, border_share = 16;
    const OutlineDistance distance = distances(view, y, x);
    const Odds odds = geometric(view, y, x);
    if (odds > 0 && distance > -2 * margin) return 0;
    if (odds < to_odds(-3) && distance < 0) return 1;
    const Vec2i size{cameras[view].width, cameras[view].height};
    const bool on_border = border_share * min(min(x, size.x - x), min(y, size.y - y)) < min(size.x, size.y);
    return distance < -margin || (options.is_loose && on_border && odds <= 0) ? presumed : 0;
  }

  [[nodiscard]] PENUMBRA_HD int object(int view, int y, int x) const {
    constexpr int margin = 3, confirmed = 4;
    const Odds odds = geometric(view, y, x);
    return distances(view, y, x) <= margin || odds < 0 ? 0 : odds > 0 ? confirmed : options.needs_depths ? 0 : 1;
  }
};

/// The counts, smoothed with a tent.
struct SmoothCounts {
  Span<const int64_t> counts;
  Span<float> smoothed;

  PENUMBRA_HD void operator()(int z, int y, int x) const {
    float sum = 0;
    for (int k = 0; k < 27; ++k) {
      const Vec3i step{k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1};
      const Vec3i cell = map([](int32_t at) { return clamp(at, 0, color_side - 1); }, Vec3i{x, y, z} + step);
      const Vec3f weights = map([](int32_t by) { return by == 0 ? 0.7F : 0.15F; }, step);
      sum += weights.x * weights.y * weights.z * static_cast<float>(counts[bin_of(cell)]);
    }
    smoothed[bin_of({x, y, z})] = sum;
  }
};

/// Weighted sums of 1, of colors, and of their products xx, yy, zz and xy, yz, zx.
struct ColorMoments {
  float weight;
  Vec3f sum, squares, products;

  PENUMBRA_HD void add(float share, const ColorMoments& other) {
    weight = std::fma(share, other.weight, weight);
    sum = scale_add(share, other.sum, sum);
    squares = scale_add(share, other.squares, squares);
    products = scale_add(share, other.products, products);
  }
};

/// The object's colors, as a density.
struct ObjectHistogram {
  Span<const float> counts;
  float scale;

  [[nodiscard]] PENUMBRA_HD float density(const Vec3f& color) const {
    return counts[bin_of(cast<int32_t>(color))] * scale;
  }
};

struct CountObjectColors {
  /// Every pixel would only add time.
  static constexpr int stride = 3;
  /// The odds for the background at which a color is left out.
  static constexpr float rejecting_odds = 10;

  Examples examples;
  /// If there are `regional` models of the background, the colors that they explain far better than the histogram so
  /// far are left out. Plain background in a gap of the solid would otherwise become a color of the object.
  ObjectHistogram histogram;
  Images<const LocalModel> regional;
  Span<int64_t> counts;

  PENUMBRA_HD void operator()(int view, int row, int column) const {
    const int y = stride * row, x = stride * column, weight = examples.object(view, y, x);
    if (weight == 0 || examples.colors(view, y, x).w == 0) return;
    const Vec3f color = companded(examples.colors(view, y, x));
    if (regional.empty() ||
        regional(view, y / model_block, x / model_block).density(color) < rejecting_odds * histogram.density(color))
      atomic_add(&counts[bin_of(cast<int32_t>(color))], weight);
  }
};

struct SumBlocks {
  Examples examples;
  bool of_object;
  /// If there are `regional` models of the background, a color that is likelier the object's, or that is unlike both,
  /// is no example of it. A thin part that the solid has lost would otherwise explain itself away.
  ObjectHistogram histogram;
  Images<const LocalModel> regional;
  Images<ColorMoments> blocks;

  PENUMBRA_HD void operator()(int view, int row, int column) const {
    // Far from any example, the model is as wide as the cube.
    constexpr float vague = 1e-7F, middle = color_side / 2.0F;
    constexpr float rare_density = 3.0F / color_cube;
    ColorMoments moments{};
    moments.add(
        vague, {1, Vec3f{1, 1, 1} * middle, Vec3f{1, 1, 1} * (1.3F * square(middle)), Vec3f{1, 1, 1} * square(middle)});
    const Extent extent = examples.colors.extent;
    for (int y = row * model_block; y < min((row + 1) * model_block, extent.height); ++y) {
      for (int x = column * model_block + y % 2; x < min((column + 1) * model_block, extent.width); x += 2) {
        const float weight =
            of_object ? static_cast<float>(examples.object(view, y, x)) : examples.background(view, y, x);
        if (weight == 0 || examples.colors(view, y, x).w == 0) continue;
        const Vec3f color = companded(examples.colors(view, y, x));
        if (!regional.empty() && weight < 1 &&
            histogram.density(color) + rare_density > regional(view, row, column).density(color))
          continue;
        moments.add(weight, {1, color, color * color, mixed_products(color)});
      }
    }
    blocks(view, row, column) = moments;
  }
};

/// One axis of a recursive exponential filter. Its tails have no end, so a block with no examples takes the nearest.
struct SpreadBlocks {
  Images<ColorMoments> blocks;
  float decay;
  bool by_column;

  PENUMBRA_HD void operator()(int64_t line) const {
    const Extent extent = blocks.extent;
    const int lines = by_column ? extent.width : extent.height, count = by_column ? extent.height : extent.width;
    const auto view = static_cast<int>(line / lines), place = static_cast<int>(line % lines);
    ColorMoments* at = by_column ? &blocks(view, 0, place) : &blocks(view, place, 0);
    for (const int stride : {by_column ? extent.width : 1, by_column ? -extent.width : -1}) {
      for (int k = 1; k < count; ++k, at += stride) at[stride].add(decay, *at);
    }
  }
};

struct FitLocalModels {
  Span<const ColorMoments> blocks;
  Span<LocalModel> models;

  PENUMBRA_HD void operator()(int64_t block) const {
    constexpr float noise_variance = 0.06F, normaliser = 0.0725F;
    const ColorMoments moments = blocks[block];
    const Vec3f mean = moments.sum / moments.weight;
    const Vec3f own = moments.squares / moments.weight - mean * mean + Vec3f{1, 1, 1} * noise_variance;
    const Vec3f mixed = moments.products / moments.weight - mixed_products(mean);
    const Mat3f covariance{{{own.x, mixed.x, mixed.z}, {mixed.x, own.y, mixed.y}, {mixed.z, mixed.y, own.z}}};
    const Mat3f precision = inverse(covariance);
    models[block] = {mean,
                     {precision[0].x, precision[1].y, precision[2].z},
                     Vec3f{precision[0].y, precision[1].z, precision[2].x} * 2.0F,
                     normaliser / std::sqrt(determinant(covariance))};
  }
};

struct CompareModels {
  /// Beyond so many pixels from the outline all is background, so a part grows back by steps.
  static constexpr int band = 60;
  static constexpr float surest = 6, outlier_density = 0.3F / color_cube;

  Examples examples;
  ObjectHistogram histogram;
  Images<const LocalModel> background, object;
  Images<Odds> odds;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    const Rgba8 pixel = examples.colors(view, y, x);
    odds(view, y, x) = to_odds(pixel.w == 0 ? 0 : -surest);
    if (pixel.w == 0 || examples.distances(view, y, x) < -band) return;
    const Vec3f color = companded(pixel);
    float as_object = histogram.density(color);
    if (!object.empty()) as_object = (as_object + object(view, y / model_block, x / model_block).density(color)) / 2;
    const float as_background = background(view, y / model_block, x / model_block).density(color);
    const float log_odds = std::log((as_object + outlier_density) / (as_background + outlier_density));
    odds(view, y, x) =
        to_odds(clamp(log_odds, -surest, surest) + static_cast<float>(examples.geometric(view, y, x)) / odds_unit);
  }
};

Buffer<LocalModel> local_models(const Device& device, SumBlocks sums, Extent extent, float decay) {
  const Buffer<ColorMoments> moments(device, extent.pixels());
  const Images<ColorMoments> blocks = sums.blocks = moments.images(extent);
  for_each_pixel(device, "subject: sum blocks", extent, sums);
  for_each(device, "subject: spread blocks", int64_t{extent.views} * extent.height, SpreadBlocks{blocks, decay, false});
  for_each(device, "subject: spread blocks", int64_t{extent.views} * extent.width, SpreadBlocks{blocks, decay, true});
  Buffer<LocalModel> models(device, extent.pixels());
  for_each(device, "subject: fit models", models.size(), FitLocalModels{moments, models});
  return models;
}

/// The result refers to `smoothed`, as that of `counting` may. Waits.
ObjectHistogram object_histogram(const Device& device, CountObjectColors counting, Span<float> smoothed) {
  const Extent extent = counting.examples.colors.extent;
  const auto counts = zeros<int64_t>(device, color_cube);
  counting.counts = counts;
  for_each_pixel(device, "subject: count colors",
                 {extent.views, extent.height / CountObjectColors::stride, extent.width / CountObjectColors::stride},
                 counting);
  for_each_pixel(device, "subject: smooth counts", {color_side, color_side, color_side},
                 SmoothCounts{counts, smoothed});
  int64_t total = 1;
  for (const int64_t count : download(device, counts)) total += count;
  return {smoothed, 1 / static_cast<float>(total)};
}

}  // namespace

Buffer<Odds> appearance_odds(const Device& device, const ObjectPhotos& photos, Images<const Odds> geometric,
                             Images<const OutlineDistance> distances, const AppearanceOptions& options) {
  const Extent extent = photos.extent;
  const Examples examples{photos.projections, photos.colors.images(extent), geometric, distances, options};
  const Extent blocks{extent.views, divide_up(extent.height, model_block), divide_up(extent.width, model_block)};
  // From one block to the next.
  constexpr float local_decay = 0.45F, regional_decay = 0.85F;
  constexpr int rejection_rounds = 2;
  const Buffer<float> smoothed(device, color_cube);
  ObjectHistogram histogram = object_histogram(device, {examples}, smoothed);
  const Buffer<LocalModel> regional_models =
      options.is_loose ? Buffer<LocalModel>() : local_models(device, {examples}, blocks, regional_decay);
  const Images<const LocalModel> regional{options.is_loose ? nullptr : regional_models.data(), blocks};
  for (int round = 0; round < rejection_rounds && !options.is_loose; ++round)
    histogram = object_histogram(device, {examples, histogram, regional}, smoothed);
  const Buffer<LocalModel> background =
      local_models(device, {examples, false, histogram, regional}, blocks, local_decay);
  const Buffer<LocalModel> object =
      options.is_close ? local_models(device, {examples, true}, blocks, local_decay) : Buffer<LocalModel>();
  Buffer<Odds> odds(device, extent.pixels());
  for_each_pixel(device, "subject: compare colors", extent,
                 CompareModels{examples, histogram, background.images(blocks),
                               options.is_close ? object.images(blocks) : Images<LocalModel>{}, odds.images(extent)});
  return odds;
}

}  // namespace penumbra::internal
