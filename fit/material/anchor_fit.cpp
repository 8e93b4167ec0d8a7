#include "fit/material/anchor_fit.h"

#include "compute/runtime/parallel.h"
#include "fit/statistics.h"

namespace penumbra::internal::material {
namespace {

constexpr int slots = SitesView::slots;
/// Base colors that differ by much more than this in their logarithms are two paints.
constexpr float pair_scale = 0.15F;

}  // namespace

Anchors::Anchors(const Device& device, const SitesView& view) : readings(download(device, view.readings)) {
  constexpr int near_pairs = 2, far_pairs = 2, candidates = 16;
  constexpr float hue_tolerance = 0.03F, dark = 0.002F;
  const std::vector<Site> sites = download(device, view.sites);
  const std::vector<int32_t> neighbors = download(device, view.neighbors);
  const auto count = static_cast<int32_t>(sites.size());
  std::vector<Vec3f> hues(count);
  std::ranges::transform(sites, hues.begin(), [](const Site& site) {
    return normalized(map([](float value) { return std::sqrt(value + dark); }, site.color));
  });
  Random random(0);
  for (int32_t site = 0; site < count; ++site) {
    for (int k = 0; k < near_pairs + far_pairs; ++k) {
      Pair best{site, site, 0};
      for (int attempt = 0; attempt < (k < near_pairs ? 2 : candidates); ++attempt) {
        const auto other = static_cast<int32_t>(
            k < near_pairs
                ? neighbors[int64_t{site} * SitesView::neighbor_count + random.below(SitesView::neighbor_count)]
                : random.below(count));
        if (other < 0 || other == site) continue;
        const float likeness = 1 / square(1 + squared_length(hues[site] - hues[other]) / square(hue_tolerance));
        if (likeness > best.likeness) best = {site, other, likeness};
      }
      pairs.push_back(best);
    }
  }
}

AnchorFit::AnchorFit(int threads, const Anchors& anchors, std::vector<SiteFinish> finishes,
                     std::vector<Lobes<Vec3f>> shading)
    : threads_(threads),
      anchors_(anchors),
      finishes_(std::move(finishes)),
      shading_(std::move(shading)),
      colors_(finishes_.size()),
      mismatches_(anchors.readings.size()) {}

Expectation AnchorFit::expectation(size_t reading, int step) const {
  return Expectation::of(shading_[2 * reading + step], finishes_[reading / slots].is_metal(),
                         views_[anchors_.readings[reading].view].exposure);
}

Vec3f AnchorFit::expected(size_t reading, int step) const {
  const Expectation line = expectation(reading, step);
  return max(colors_[reading / slots].color * line.slope + line.offset, Vec3f{});
}

void AnchorFit::fit_colors(const std::vector<Viewpoint>& views, float noise) {
  // Many cameras make black darker than any dielectric is. With no room below 0, that would be blamed on the light.
  constexpr float lightest = 100, darkest = -0.1F;
  constexpr int64_t run = 256;
  views_ = views;
  noise_ = noise;
  parallel_for(threads_, divide_up(std::ssize(colors_), run), [&](int64_t task) {
    for (int64_t site = task * run; site < min((task + 1) * run, std::ssize(colors_)); ++site) {
      const int64_t first = site * slots;
      const Span<const Reading> own{&anchors_.readings[first], slots};
      colors_[site] = fit_base_color(own, [&](int k) { return expectation(first + k); }, noise, lightest, darkest);
      for (int k = 0; k < slots && own[k].quality > 0; ++k)
        mismatches_[first + k] = Mismatch::of(own[k].color, expected(first + k));
    }
  });
  dark_ = max(0.03F * lightness(0.9), 1e-6F);
}

float AnchorFit::noise() const {
  // About one step of a byte.
  constexpr double least = 0.004;
  std::vector<double> squares{0};
  for (size_t k = 0; k < mismatches_.size(); ++k) {
    if (anchors_.readings[k].quality > 0) squares.push_back(mismatches_[k].mean_square());
  }
  return static_cast<float>(max(std::sqrt(quantile(std::move(squares), 0.5)), least));
}

std::vector<Vec3f> AnchorFit::exposures() const {
  // A view with few readings stays as it is.
  constexpr float inertia = 0.01F;
  std::vector<Vec3f> sums(views_.size()), weights(views_.size(), grey(inertia));
  for (size_t k = 0; k < mismatches_.size(); ++k) {
    const Reading& reading = anchors_.readings[k];
    if (reading.quality == 0) continue;
    const Vec3f slope = mismatches_[k].scale * expected(k);
    const float weight = reading.quality * mismatches_[k].weight(noise_);
    sums[reading.view] += slope * mismatches_[k].residual * weight;
    weights[reading.view] += slope * slope * weight;
  }
  std::vector<Vec3f> logs(views_.size());
  Vec3f mean{};
  for (size_t view = 0; view < logs.size(); ++view) {
    logs[view] =
        map([](float sum, float weight, float old) { return std::log(old * clamp(1 + sum / weight, 0.3F, 3.0F)); },
            sums[view], weights[view], views_[view].exposure);
    mean += logs[view] / static_cast<float>(logs.size());
  }
  for (Vec3f& value : logs) value = map([](float part) { return std::exp(part); }, value - mean);
  return logs;
}

float AnchorFit::lightness(double share) const {
  std::vector<double> values(colors_.size());
  std::ranges::transform(colors_, values.begin(),
                         [](const BaseColor& one) { return max(one.color.x, max(one.color.y, one.color.z)); });
  return static_cast<float>(quantile(std::move(values), share));
}

Vec3f AnchorFit::gap(const Anchors::Pair& pair) const {
  return map([&](float one, float other) { return std::log((max(one, 0.0F) + dark_) / (max(other, 0.0F) + dark_)); },
             colors_[pair.first].color, colors_[pair.second].color);
}

double AnchorFit::cost() const {
  constexpr float fixed_noise = 0.01F;
  double photos = 0, prior = 0;
  for (size_t site = 0; site < colors_.size(); ++site) {
    float loss = 0, qualities = 1e-6F;
    for (size_t k = site * slots; k < (site + 1) * slots; ++k) {
      loss += anchors_.readings[k].quality * mismatches_[k].loss(fixed_noise);
      qualities += anchors_.readings[k].quality;
    }
    photos += log_loss(loss / qualities, fixed_noise);
  }
  for (const Anchors::Pair& pair : anchors_.pairs)
    prior += pair.likeness * std::log1p(squared_length(gap(pair)) / (3 * square(pair_scale)));
  return photos / static_cast<double>(colors_.size()) + 0.5 * prior / static_cast<double>(anchors_.pairs.size());
}

std::vector<ReadingRow> AnchorFit::reading_rows() const {
  float qualities = 1e-6F;
  for (const Reading& reading : anchors_.readings) qualities += reading.quality;
  std::vector<ReadingRow> rows(mismatches_.size());
  for (size_t k = 0; k < rows.size(); ++k) {
    const Reading& reading = anchors_.readings[k];
    if (reading.quality == 0) continue;
    const SiteFinish finish = finishes_[k / slots];
    const float root = std::sqrt(reading.quality * mismatches_[k].weight(noise_) / qualities) / noise_;
    const Vec3f scale = mismatches_[k].scale * root;
    constexpr int classes = roughness_groups / 2;
    rows[k] = {colors_[k / slots].color,
               scale * views_[reading.view].exposure,
               scale * expectation(k).slope,
               scale * (expected(k, 1) - expected(k)) / roughness_step,
               scale * expected(k),
               mismatches_[k].residual * root,
               min(static_cast<int>(finish.roughness * classes), classes - 1) + (finish.is_metal() ? classes : 0)};
  }
  return rows;
}

std::vector<PairRow> AnchorFit::pair_rows() const {
  // Residuals beyond this are faults of the model, which do not average out, so the prior then counts for more.
  constexpr float plain_noise = 0.006F, most_emphasis = 6;
  const float emphasis = clamp(square(noise_ / plain_noise), 1.0F, most_emphasis);
  std::vector<PairRow> rows;
  for (const Anchors::Pair& pair : anchors_.pairs) {
    if (pair.likeness == 0 || finishes_[pair.first].is_metal() != finishes_[pair.second].is_metal()) continue;
    const BaseColor &first = colors_[pair.first], &second = colors_[pair.second];
    const Vec3f apart = gap(pair);
    // The Cauchy loss.
    const float weight = emphasis * pair.likeness / (square(pair_scale) + squared_length(apart) / 3) /
                         static_cast<float>(anchors_.pairs.size());
    const Vec3f root = min(first.certainty, second.certainty) * std::sqrt(weight);
    // The slopes are such that a factor on both colors changes nothing, or the prior would make all of them dark.
    const auto slope = [&](const BaseColor& one) {
      return map([&](float factor, float value,
                     float lesser) { return lesser > 0 ? factor * lesser / (value * (lesser + dark_)) : 0; },
                 root, one.color, min(first.color, second.color));
    };
    rows.push_back({pair.first, pair.second, slope(first), -slope(second), -apart * root});
  }
  return rows;
}

}  // namespace penumbra::internal::material
