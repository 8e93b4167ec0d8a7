#include "fit/material/finish.h"

#include "compute/kernel/for_each.cuh"

namespace penumbra::internal::material {
namespace {

/// A site's finishes are a dielectric of each level of roughness, and then a metal of each.
constexpr int roughness_levels = 8, finish_count = 2 * roughness_levels;

/// From 0.1 to 1, in steps that grow.
PENUMBRA_HD inline float roughness_at(float level) {
  const float share = level / (roughness_levels - 1);
  return 0.1F + share * (0.5F + 0.4F * share);
}

struct FindShadows {
  TracedSurface surface;
  SitesView sites;
  Illumination light;
  Span<uint32_t> shadows;

  /// A light that stands still casts the same shadows for all of a site's readings.
  [[nodiscard]] PENUMBRA_HD int sharing() const { return light.stride == 0 ? SitesView::slots : 1; }

  PENUMBRA_HD void operator()(int64_t index) const {
    const int64_t first = index * sharing();
    const Reading reading = sites.readings[first];
    const uint32_t bits =
        reading.quality > 0 ? shadows_at(surface, sites.sites[first / SitesView::slots].point, light, reading.view) : 0;
    for (int k = 0; k < sharing(); ++k) shadows[first + k] = bits;
  }
};

struct ShadeLevels {
  SitesView sites;
  Illumination light;
  Span<const uint32_t> shadows;
  Span<Lobes<Vec3f>> shading;
  /// GCC would not vectorise a loop over constants.
  float roughness[roughness_levels]{};

  PENUMBRA_HD void operator()(int64_t reading) const {
    if (sites.readings[reading].quality == 0) return;
    sites.transport(light, reading, shadows[reading]).shade(roughness, &shading[reading * roughness_levels]);
  }
};

struct ShadeOwn {
  SitesView sites;
  Span<const SiteFinish> finishes;
  Illumination light;
  Span<const uint32_t> shadows;
  Span<Lobes<Vec3f>> shading;

  PENUMBRA_HD void operator()(int64_t reading) const {
    if (sites.readings[reading].quality == 0) return;
    const float own = finishes[reading / SitesView::slots].roughness;
    const float roughness[2]{own, own + roughness_step};
    sites.transport(light, reading, shadows[reading]).shade(roughness, &shading[reading * 2]);
  }
};

struct FinishCosts {
  float of[finish_count];
  /// What sites are compared by: the hue and saturation of the base color, and the logarithm of its brightness.
  Vec4f guide;
};

struct CostFinishes {
  SitesView sites;
  Span<const Viewpoint> views;
  Span<const Lobes<Vec3f>> shading;
  float noise;
  Span<FinishCosts> costs;

  PENUMBRA_HD void operator()(int64_t index) const {
    // These leave room for an error in the light's strength. A deep color would otherwise pass for metal wherever the
    // light is too strong, since a dielectric reflects some of it even if it is black.
    constexpr float lightest = 4, darkest = -0.1F;
    const int64_t site = index / finish_count;
    const auto finish = static_cast<int>(index % finish_count);
    const bool is_metal = finish >= roughness_levels;
    const Span<const Reading> readings = sites.readings_of(site);
    const auto expect = [&](int k) {
      return Expectation::of(shading[(site * SitesView::slots + k) * roughness_levels + finish % roughness_levels],
                             is_metal, views[readings[k].view].exposure);
    };
    const BaseColor fitted = fit_base_color(readings, expect, noise, lightest, darkest);
    costs[site].of[finish] =
        log_loss(fitted.loss, noise) +
        (is_metal ? metal_penalty(fitted.color, roughness_at(static_cast<float>(finish - roughness_levels))) : 0);
    if (finish != roughness_levels - 1) return;
    constexpr float dark = 0.02F, brightness_weight = 0.15F;
    const Vec3f root = map([](float value) { return quick_root(max(value, 0.0F) + dark); }, fitted.color);
    const Vec3f hue = Unit::of(root).direction;
    costs[site].guide = {hue.x, hue.y, hue.z, brightness_weight * std::log(length(root))};
  }
};

struct PoolCosts {
  SitesView sites;
  int64_t anchors;
  Span<const FinishCosts> costs;
  Span<SiteFinish> finishes;

  /// Adds the weighted mean of the costs of the sites `other(k)`. Returns by how much those favour a metal, which is
  /// less if they are few.
  template <class Other>
  PENUMBRA_HD float pool(int64_t site, int64_t count, const Other& other, float factor,
                         float (&total)[finish_count]) const {
    // Guides that differ by the tolerance count half. Sites well beyond the reach count by the far share.
    constexpr float tolerance = 0.04F, negligible = 8, reach = 0.25F, far_share = 0.05F, few = 0.5F;
    const Vec4f guide = costs[site].guide;
    const Vec3f position = sites.sites[site].point.departure.point;
    float sums[finish_count]{}, weights = 1e-3F;
    for (int64_t k = 0; k < count; ++k) {
      const int64_t row = other(k);
      if (row < 0) break;
      const float gap = squared_length(costs[row].guide - guide) / square(tolerance);
      if (gap > negligible) continue;
      const float distance = squared_length(sites.sites[row].point.departure.point - position) / square(reach);
      const float weight = quick_exp2(-gap) * (far_share + quick_inverse(square(1 + distance)));
      unrolled<finish_count>([&](int j) { sums[j] = std::fma(weight, costs[row].of[j], sums[j]); });
      weights += weight;
    }
    unrolled<finish_count>([&](int j) { total[j] += sums[j] * (factor / weights); });
    float least[2]{FLT_MAX, FLT_MAX};
    unrolled<finish_count>([&](int j) { least[j / roughness_levels] = min(least[j / roughness_levels], sums[j]); });
    return (least[0] - least[1]) / (weights + few);
  }

  PENUMBRA_HD void operator()(int64_t site) const {
    // Where the photos do not tell.
    constexpr float usual_roughness = 0.65F, roughness_weight = 0.3F, metal_margin = 0.15F;
    // Of the sites of its color, against that of its neighbours.
    constexpr float far_weight = 0.6F;
    float total[finish_count];
    for (int j = 0; j < finish_count; ++j) {
      total[j] = roughness_weight * square(roughness_at(static_cast<float>(j % roughness_levels)) - usual_roughness) +
                 (j < roughness_levels ? 0 : metal_margin);
    }
    constexpr int near = SitesView::neighbor_count;
    pool(site, near, [&](int64_t k) { return sites.neighbors[site * near + k]; }, 1 - far_weight, total);
    const float for_its_color = pool(site, anchors, [](int64_t k) { return k; }, far_weight, total);

    int best[2]{0, roughness_levels};
    for (int j = 0; j < finish_count; ++j) {
      if (total[j] < total[best[j / roughness_levels]]) best[j / roughness_levels] = j;
    }
    // A fault of the shape can pass for metal in one place, but not wherever the color is.
    const float evidence = min(total[best[0]] - total[best[1]], for_its_color - metal_margin);
    const int chosen = best[evidence > 0 ? 1 : 0], level = chosen % roughness_levels;
    // The lowest point of a parabola.
    float shift = 0;
    if (level > 0 && level < roughness_levels - 1) {
      const float below = total[chosen - 1] - total[chosen], above = total[chosen + 1] - total[chosen];
      shift = below + above > 0 ? (below - above) / (2 * (below + above)) : 0;
    }
    finishes[site] = {roughness_at(static_cast<float>(level) + shift), evidence};
  }
};

}  // namespace

Buffer<uint32_t> find_shadows(const Device& device, const TracedSurface& surface, const SitesView& sites,
                              const Illumination& light) {
  Buffer<uint32_t> shadows(device, sites.readings.size());
  const FindShadows job{surface, sites, light, shadows};
  for_each(device, "find shadows", shadows.size() / job.sharing(), job);
  return shadows;
}

Buffer<SiteFinish> choose_finishes(const Device& device, const SitesView& sites, int64_t anchors,
                                   const Illumination& light, Span<const uint32_t> shadows, float noise) {
  const Buffer<Lobes<Vec3f>> shading(device, sites.readings.size() * roughness_levels);
  const Buffer<FinishCosts> costs(device, sites.sites.size());
  Buffer<SiteFinish> finishes(device, costs.size());
  ShadeLevels levels{sites, light, shadows, shading};
  for (int k = 0; k < roughness_levels; ++k) levels.roughness[k] = roughness_at(static_cast<float>(k));
  for_each(device, "shade levels", sites.readings.size(), levels);
  for_each(device, "cost finishes", costs.size() * finish_count,
           CostFinishes{sites, light.views, shading, noise, costs});
  for_each(device, "pool costs", costs.size(), PoolCosts{sites, anchors, costs, finishes});
  return finishes;
}

Buffer<Lobes<Vec3f>> shade_readings(const Device& device, const SitesView& sites, Span<const SiteFinish> finishes,
                                    const Illumination& light, Span<const uint32_t> shadows) {
  Buffer<Lobes<Vec3f>> shading = zeros<Lobes<Vec3f>>(device, 2 * sites.readings.size());
  for_each(device, "shade readings", sites.readings.size(), ShadeOwn{sites, finishes, light, shadows, shading});
  return shading;
}

}  // namespace penumbra::internal::material
