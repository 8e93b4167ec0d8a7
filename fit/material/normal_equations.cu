#include "fit/material/normal_equations.h"

#include "compute/kernel/for_each.cuh"

namespace penumbra::internal::material {
namespace {

/// A thread sums the products of one tile of columns with another, over one run of rows.
constexpr int gram_tile = 8, gram_run = 1024;

/// [3, height, width]. The residual is the column after the unknowns.
struct ChannelRows {
  float* values;
  int64_t height;
  int width;

  [[nodiscard]] PENUMBRA_HD float* row(int channel, int64_t number) const {
    return values + (channel * height + number) * width;
  }
};

struct FillReadingRows {
  SitesView sites;
  Span<const SiteFinish> finishes;
  Illumination light;
  Span<const uint32_t> shadows;
  Span<const ReadingRow> given;
  ChannelRows jacobian;

  PENUMBRA_HD void operator()(int64_t reading) const {
    if (sites.readings[reading].quality == 0) return;
    const ReadingRow own = given[reading];
    const SiteFinish finish = finishes[reading / SitesView::slots];
    float* const rows[3]{jacobian.row(0, reading), jacobian.row(1, reading), jacobian.row(2, reading)};
    const auto add = [&](int64_t column, const Vec3f& value) {
      unrolled<3>([&](int channel) { rows[channel][column] += value[channel]; });
    };
    sites.transport(light, reading, shadows[reading])
        .for_each_term(finish.roughness, [&](int source, const Lobes<float>& lobes, const Vec3f& arriving) {
          if (source == Transport::bounce) return;
          add(source, scale_add(lobes.slope(finish.is_metal()), own.base_color, grey(lobes.offset(finish.is_metal()))) *
                          arriving * own.by_shading);
        });
    const int64_t groups = light.cells.size() + 1, terms = groups + roughness_groups;
    add(groups + own.group, own.by_roughness);
    unrolled<exposure_terms>(
        [&](int k) { add(terms + k, own.by_exposure * exposure_term(light.views[sites.readings[reading].view], k)); });
    add(terms + exposure_terms, own.residual);
  }
};

/// Takes out of a site's rows what its base color can absorb, and notes by how much that color then falls.
struct EliminateColors {
  Span<const ReadingRow> given;
  ChannelRows jacobian, falls;

  PENUMBRA_HD void operator()(int64_t index) const {
    const auto column = static_cast<int>(index % jacobian.width),
               channel = static_cast<int>(index / jacobian.width % 3);
    const int64_t site = index / jacobian.width / 3, first = site * SitesView::slots;
    float along = 0, norm = 1e-20F;
    for (int64_t row = first; row < first + SitesView::slots; ++row) {
      const float slope = given[row].by_color[channel];
      along = std::fma(slope, jacobian.row(channel, row)[column], along);
      norm = std::fma(slope, slope, norm);
    }
    const float fall = falls.row(channel, site)[column] = along / norm;
    if (fall == 0) return;
    for (int64_t row = first; row < first + SitesView::slots; ++row)
      jacobian.row(channel, row)[column] -= fall * given[row].by_color[channel];
  }
};

struct FillPairRows {
  Span<const PairRow> pairs;
  ChannelRows falls, jacobian;
  int64_t first_row;
  int unknowns;

  PENUMBRA_HD void operator()(int64_t index) const {
    const auto column = static_cast<int>(index % jacobian.width);
    const int64_t number = index / jacobian.width;
    const PairRow pair = pairs[number];
    unrolled<3>([&](int channel) {
      jacobian.row(channel, first_row + number)[column] =
          column == unknowns ? pair.residual[channel]
                             : -pair.by_first[channel] * falls.row(channel, pair.first)[column] -
                                   pair.by_second[channel] * falls.row(channel, pair.second)[column];
    });
  }
};

/// Writes the lower tiles of [runs, 3, width, width].
struct MultiplyTiles {
  ChannelRows jacobian;
  Span<float> parts;

  PENUMBRA_HD void operator()(int64_t index) const {
    const int width = jacobian.width, tiles = width / gram_tile;
    const auto left = static_cast<int>(index % tiles) * gram_tile,
               top = static_cast<int>(index / tiles % tiles) * gram_tile;
    if (left > top) return;
    const int64_t part = index / tiles / tiles, first = part / 3 * gram_run;
    const float* row = jacobian.row(static_cast<int>(part % 3), first);
    float sums[gram_tile][gram_tile]{};
    for (int64_t rest = min<int64_t>(gram_run, jacobian.height - first); rest > 0; --rest, row += width) {
      const Vec4f low = *reinterpret_cast<const Vec4f*>(row + left),
                  high = *reinterpret_cast<const Vec4f*>(row + left + 4);
      const float across[gram_tile]{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
      unrolled<gram_tile>([&](int i) {
        const float down = row[top + i];
        for (int j = 0; j < gram_tile; ++j) sums[i][j] = std::fma(down, across[j], sums[i][j]);
      });
    }
    unrolled<gram_tile>([&](int i) {
      for (int j = 0; j < gram_tile; ++j) parts[(part * width + top + i) * width + left + j] = sums[i][j];
    });
  }
};

struct SumTiles {
  Span<const float> parts;
  int width;
  Span<float> sums;

  PENUMBRA_HD void operator()(int64_t index) const {
    double sum = 0;
    if (index % width <= index / width % width) {
      for (int64_t at = index; at < parts.size(); at += sums.size()) sum += parts[at];
    }
    sums[index] = static_cast<float>(sum);
  }
};

}  // namespace

NormalEquations::NormalEquations(const Device& device, const SitesView& sites, Span<const SiteFinish> finishes,
                                 const Illumination& light, Span<const uint32_t> shadows,
                                 const std::vector<ReadingRow>& readings, const std::vector<PairRow>& pairs,
                                 Scratch& scratch)
    : unknowns_(static_cast<int>(light.cells.size()) + 1 + roughness_groups + exposure_terms),
      width_(divide_up(unknowns_ + 1, gram_tile) * gram_tile) {
  Lease lease(device, scratch);
  const int64_t site_count = sites.sites.size(), height = std::ssize(readings) + std::ssize(pairs);
  const Span<float> values = lease.take<float>(3 * height * width_),
                    sums = lease.take<float>(int64_t{3} * width_ * width_);
  const Span<float> parts = lease.take<float>(divide_up<int64_t>(height, gram_run) * sums.size());
  const ChannelRows jacobian{values.data(), height, width_};
  const ChannelRows falls{lease.take<float>(3 * site_count * width_).data(), site_count, width_};
  const Buffer<ReadingRow> given = upload(device, readings);
  clear(device, values);
  for_each(device, "light's rows", given.size(), FillReadingRows{sites, finishes, light, shadows, given, jacobian});
  for_each(device, "eliminate colours", 3 * site_count * width_, EliminateColors{given, jacobian, falls});
  for_each(device, "pairs' rows", std::ssize(pairs) * width_,
           FillPairRows{upload(device, pairs), falls, jacobian, given.size(), unknowns_});
  for_each(device, "multiply tiles", parts.size() / square(gram_tile), MultiplyTiles{jacobian, parts});
  for_each(device, "sum tiles", sums.size(), SumTiles{parts, width_, sums});
  values_ = download(device, sums);
}

}  // namespace penumbra::internal::material
