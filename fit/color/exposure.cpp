// Gain compensation (Brown and Lowe 2007) in logarithms: log color[sample, view] = albedo[sample] + exposure[view],
// solved by alternating least squares with Cauchy weights.
#include "fit/color/exposure.h"

#include <span>

#include "fit/statistics.h"

namespace penumbra::internal {
namespace {

/// What differs more from the other views is a highlight, a shadow or another place.
constexpr float tolerance = 0.05F;

struct Reading {
  Vec3f logarithm;
  /// 0 if it is clipped.
  float quality;
  int32_t view;
};

Vec4f weighted(const Vec3f& value, float weight) { return Vec4f{value.x, value.y, value.z, 1} * weight; }

/// Those of the samples that several views show.
class Readings {
 public:
  explicit Readings(const std::vector<ViewColors>& samples) {
    // Darker colors are mostly noise.
    constexpr int darkest = 20;
    for (const ViewColors& sample : samples) {
      int unclipped = 0;
      for (int k = 0; k < ViewColors::count; ++k) {
        const auto [red, green, blue, quality] = sample.colors[k];
        const int level = max(red, max(green, blue));
        if (quality == 0 || level < darkest) continue;
        const bool is_clipped = level > brightest_unclipped;
        unclipped += is_clipped ? 0 : 1;
        all_.push_back({map([](float value) { return std::log(value / UINT8_MAX + srgb_offset); },
                            cast<float>(sample.colors[k].xyz())),
                        is_clipped ? 0 : static_cast<float>(quality) / UINT8_MAX, sample.views[k]});
      }
      if (unclipped < 2) all_.resize(starts_.back());
      if (all_.size() > starts_.back()) starts_.push_back(all_.size());
    }
  }

  /// Calls `visit(reading, how far it lies above its sample's albedo)`.
  template <class Visit>
  void for_each_excess(const std::vector<Vec3f>& exposures, const Visit& visit) const {
    for (size_t sample = 0; sample + 1 < starts_.size(); ++sample) {
      const std::span<const Reading> own(&all_[starts_[sample]], starts_[sample + 1] - starts_[sample]);
      Vec4f sum{};
      for (const Reading& reading : own) sum += weighted(reading.logarithm - exposures[reading.view], reading.quality);
      for (const Reading& reading : own) visit(reading, reading.logarithm - sum.xyz() / sum.w);
    }
  }

  /// Where the Cauchy weights would not reach from 0: the median excess of each view that is far too bright or dark.
  /// Clipped readings count here, since a burnt-out photo has few others.
  [[nodiscard]] std::vector<Vec3f> gross_exposures(int views) const {
    std::vector<Vec3f> exposures(views);
    std::vector<std::vector<double>> excesses(views, {0});
    for_each_excess(exposures, [&](const Reading& reading, const Vec3f& excess) {
      excesses[reading.view].push_back((excess.x + excess.y + excess.z) / 3);
    });
    for (int view = 0; view < views; ++view) {
      const auto median = static_cast<float>(quantile(excesses[view], 0.5));
      if (std::fabs(median) > 3 * tolerance) exposures[view] = {median, median, median};
    }
    return exposures;
  }

 private:
  std::vector<Reading> all_;
  std::vector<size_t> starts_{0};
};

}  // namespace

std::vector<Vec3f> exposure_factors(const std::vector<ViewColors>& samples, int views, bool is_rough) {
  // The weight that keeps a view with few samples where it starts, and a share of its own that leads back to 0. Without
  // that, slight differences that come from the shape would add up from view to view.
  constexpr float prior = 0.5F, leak = 0.03F;
  constexpr int sweeps = 24;
  const Readings readings(samples);
  const std::vector<Vec3f> start = readings.gross_exposures(views);
  std::vector<Vec3f> exposures = start;
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    std::vector<Vec4f> sums(views);
    std::ranges::transform(start, sums.begin(), [](const Vec3f& exposure) { return weighted(exposure, prior); });
    readings.for_each_excess(exposures, [&](const Reading& reading, const Vec3f& excess) {
      sums[reading.view] += weighted(
          excess, reading.quality / (1 + squared_length(excess - exposures[reading.view]) / square(tolerance)));
    });
    // The usual exposure is that of the views that are not far off.
    Vec4f mean{};
    for (int view = 0; view < views; ++view)
      mean += weighted(sums[view].xyz() / sums[view].w, start[view] == Vec3f{} ? 1 : 0.01F);
    for (int view = 0; view < views; ++view)
      exposures[view] = (sums[view].xyz() / sums[view].w - mean.xyz() / mean.w) * (1 - leak);
  }
  float mean_square = 0;
  for (const Vec3f& exposure : exposures) mean_square += squared_length(exposure) / static_cast<float>(3 * views);
  if (is_rough && mean_square < square(tolerance)) exposures.assign(views, {});
  for (Vec3f& exposure : exposures) exposure = map([](float value) { return std::exp(-value); }, exposure);
  return exposures;
}

}  // namespace penumbra::internal
