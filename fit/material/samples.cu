#include "fit/material/samples.h"

#include "compute/kernel/for_each.cuh"
#include "fit/statistics.h"
#include "geometry/mesh/stopping.h"

namespace penumbra::internal::material {
namespace {

/// Leaves room for an error in the light's strength.
constexpr float lightest_color = 2;

struct FitSiteColors {
  SitesView sites;
  Span<const SiteFinish> finishes;
  Span<const Viewpoint> views;
  Span<const Lobes<Vec3f>> shading;
  float noise;
  Span<BaseColor> colors;

  PENUMBRA_HD void operator()(int64_t site) const {
    const Span<const Reading> readings = sites.readings_of(site);
    const auto expect = [&](int k) {
      return Expectation::of(shading[2 * (site * SitesView::slots + k)], finishes[site].is_metal(),
                             views[readings[k].view].exposure);
    };
    colors[site] = fit_base_color(readings, expect, noise, lightest_color);
  }
};

/// How far a metal's own color is to be believed. What a mirror shows is hard to predict, and the errors would be
/// painted in.
PENUMBRA_HD inline float metal_trust(const BaseColor& fitted, float noise) {
  return quick_inverse(1 + square(fitted.loss / (2 * square(noise))));
}

struct CompleteSiteColors {
  Span<const Vec3f> positions;
  float noise;
  Span<const BaseColor> colors;
  Span<const SiteFinish> finishes;
  int64_t anchors;
  Span<Vec3f> completed;

  PENUMBRA_HD void operator()(int64_t site) const {
    ClippedColor own(colors[site]);
    for (int64_t other = 0; other < anchors && own.is_in_doubt(); ++other) {
      if (finishes[other].is_metal() == finishes[site].is_metal())
        own.compare(colors[other].color, 1 - ClippedColor(colors[other]).doubt());
    }
    completed[site] = finishes[site].is_metal() ? among_metals(site, own.color()) : own.color();
  }

  [[nodiscard]] PENUMBRA_HD Vec3f among_metals(int64_t site, const Vec3f& color) const {
    constexpr float hue_tolerance = 0.06F, reach = 0.2F;
    const Vec3f hue = Unit::of(color).direction;
    Vec4f sum = Vec4f{color.x, color.y, color.z, 1} * 1e-4F;
    for (int64_t other = 0; other < anchors; ++other) {
      if (!finishes[other].is_metal()) continue;
      const Vec3f theirs = colors[other].color;
      const float weight = metal_trust(colors[other], noise) *
                           quick_exp2(-squared_length(Unit::of(theirs).direction - hue) / square(hue_tolerance)) /
                           square(1 + squared_length(positions[other] - positions[site]) / square(reach));
      sum = scale_add(weight, Vec4f{theirs.x, theirs.y, theirs.z, 1}, sum);
    }
    return scale_add(metal_trust(colors[site], noise), color - sum.xyz() / sum.w, sum.xyz() / sum.w);
  }
};

struct LocateSamples {
  TracedSurface surface;
  Span<const SurfaceSample> samples;
  Span<Vec3f> positions;

  PENUMBRA_HD void operator()(int64_t index) const { positions[index] = surface.position(samples[index]); }
};

struct FitSample {
  static constexpr int near = ViewColors::count;

  TracedSurface surface;
  Span<const SurfaceSample> samples;
  Span<const Vec4f> photo_colors;
  Span<const ViewColors> best_views;
  /// [samples, near]
  Span<const int32_t> neighbors;
  SitesView sites;
  Span<const SiteFinish> site_finishes;
  Span<const Vec3f> site_colors;
  Illumination light;
  /// `scale` multiplies the base color.
  float noise, scale;
  Span<Vec4f> base_colors, finishes;

  struct Around {
    SiteFinish finish;
    /// The weighted sum of the metals' base colors, and of the weights.
    Vec4f metals;
    /// Some are metal and some are not, so the sample's own photos have a say.
    bool is_mixed;
    /// Those whose horizons can stand for the sample's: at least one.
    int32_t alike[near];
    int count;
  };

  [[nodiscard]] PENUMBRA_HD Around sites_around(int64_t index, const Vec3f& normal) const {
    Around found{};
    auto& [mean, metals, is_mixed, alike, count] = found;
    constexpr float least_cosine = 0.8F, tolerance = 0.05F;
    const auto root = [](const Vec3f& color) { return map([](float value) { return quick_root(value); }, color); };
    const Vec3f color = root(photo_colors[index].xyz());
    Vec3f sum{};
    float best_cosine = -2;
    for (int k = 0; k < near && neighbors[index * near + k] >= 0; ++k) {
      const int32_t site = neighbors[index * near + k];
      const float cosine = dot(sites.sites[site].point.normal, normal);
      if (cosine > least_cosine) {
        alike[count++] = site;
      } else if (count == 0 && cosine > best_cosine) {
        alike[0] = site;
        best_cosine = cosine;
      }
      const float gap = squared_length(root(sites.sites[site].color) - color) / square(tolerance);
      const SiteFinish finish = site_finishes[site];
      is_mixed = is_mixed || finish.is_metal() != site_finishes[neighbors[index * near]].is_metal();
      const float weight = (1.01F + cosine) / square(1 + gap);
      sum += Vec3f{finish.roughness, finish.metal_evidence, 1} * weight;
      if (finish.is_metal()) metals += Vec4f{site_colors[site].x, site_colors[site].y, site_colors[site].z, 1} * weight;
    }
    count = max(count, 1);
    mean = {sum.x / sum.z, sum.y / sum.z};
    return found;
  }

  PENUMBRA_HD void operator()(int64_t index) const {
    // The say of its own photos in whether it is metal, and the share of a highlight that is taken to be wrong.
    constexpr float own_weight = 0.3F, distrust = 0.1F;
    const ViewColors seen = best_views[index];
    base_colors[index] = finishes[index] = {};
    if (seen.colors[0].w == 0) return;
    const Vec3f position = surface.position(samples[index]);
    const TracedPoint point = surface.at(samples[index], light.views[seen.views[0]].from(position).direction);
    const Around around = sites_around(index, point.normal);
    SiteFinish finish = around.finish;

    Reading readings[near];
    Lobes<Vec3f> shading[near];
    uint32_t shadows = 0;
    for (int k = 0; k < near; ++k) {
      const int view = seen.views[k];
      readings[k] = Reading::of(seen.colors[k], view);
      if (readings[k].quality == 0) continue;
      if (k == 0 || light.stride != 0) shadows = shadows_at(surface, point, light, view);
      // Each photo takes another neighbour's horizon, which blends them.
      const float roughness[1]{finish.roughness};
      Transport(light, view, position, turned_to(light.views[view].from(position).direction, point.normal),
                sites.horizons[around.alike[k % around.count]], shadows)
          .shade(roughness, &shading[k]);
    }
    const auto fit = [&](bool is_metal) {
      const auto expect = [&](int k) {
        return Expectation::of(shading[k], is_metal, light.views[readings[k].view].exposure);
      };
      return fit_base_color({readings, near}, expect, noise, lightest_color);
    };
    if (around.is_mixed) {
      const BaseColor metal = fit(true);
      finish.metal_evidence += own_weight * (log_loss(fit(false).loss, noise) - log_loss(metal.loss, noise) -
                                             metal_penalty(metal.color, finish.roughness));
    }

    // Where the shape is a little off, so is a highlight, and the photos that look straight at the point are sharpest.
    for (int k = 0; k < near && readings[k].quality > 0; ++k) {
      const float highlight = brightness(shading[k].offset(finish.is_metal()));
      const float doubt = distrust * highlight * quick_inverse_root(brightness(readings[k].color) + 0.01F);
      readings[k].quality = square(square(readings[k].quality)) / (1 + square(doubt / noise));
    }
    const BaseColor fitted = fit(finish.is_metal());
    ClippedColor own(fitted);
    for (int k = 0; k < near && own.is_in_doubt() && neighbors[index * near + k] >= 0; ++k)
      own.compare(site_colors[neighbors[index * near + k]], 1);
    Vec3f color = own.color();
    if (finish.is_metal() && around.metals.w > 0)
      color += (around.metals.xyz() / around.metals.w - color) * (1 - metal_trust(fitted, noise));
    color = min(color * scale, grey(1));
    const float weight = photo_colors[index].w;
    base_colors[index] = {color.x, color.y, color.z, weight};
    finishes[index] = {1, finish.roughness, finish.is_metal() ? 1.0F : 0.0F, weight};
  }
};

/// The factor that brings nearly all of them below white.
float scale_below_white(const std::vector<Vec3f>& colors) {
  constexpr double share = 0.98, white = 0.95;
  std::vector<double> largest(colors.size());
  std::ranges::transform(colors, largest.begin(),
                         [](const Vec3f& color) { return max(color.x, max(color.y, color.z)); });
  return static_cast<float>(white / max(quantile(std::move(largest), share), white));
}

}  // namespace

SampleMaterials fit_samples(const Device& device, const TracedSurface& surface, Span<const SurfaceSample> samples,
                            const GatheredColors& photos, const Sites& sites, LightEstimate& light,
                            const Monitor& monitor) {
  constexpr int cells = 400;
  // Bounds the memory of the neighbours, and the wait for an interrupt.
  constexpr int64_t batch = 1 << 19;
  const DeviceLight on_device(device, light, cells);
  const Illumination& lit = on_device.view();
  const SitesView all = sites.all();
  const int64_t count = all.sites.size(), anchors = sites.anchors().sites.size();
  const Buffer<uint32_t> shadows = find_shadows(device, surface, all, lit);
  const Buffer<SiteFinish> finishes = choose_finishes(device, all, anchors, lit, shadows, light.noise);
  const Buffer<BaseColor> fitted(device, count);
  const Buffer<Vec3f> colors(device, count);
  for_each(device, "fit sites' colours", count,
           FitSiteColors{all, finishes, lit.views, shade_readings(device, all, finishes, lit, shadows), light.noise,
                         fitted});
  for_each(device, "complete sites' colours", count,
           CompleteSiteColors{sites.positions(), light.noise, fitted, finishes, anchors, colors});
  const float scale = scale_below_white(download(device, colors));

  SampleMaterials found{Buffer<Vec4f>(device, samples.size()), Buffer<Vec4f>(device, samples.size())};
  const auto batches = static_cast<int>(divide_up(samples.size(), batch));
  for (int k = 0; k < batches; ++k) {
    throw_if_stopped(monitor.stop);
    const auto part = [&](auto whole) { return whole.subspan(k * batch, min(batch, samples.size() - k * batch)); };
    const Buffer<Vec3f> positions(device, part(samples).size());
    for_each(device, "locate samples", positions.size(), LocateSamples{surface, part(samples), positions});
    for_each(device, "fit samples", positions.size(),
             FitSample{surface, part(samples), part(photos.colors.span()), part(photos.best_views.span()),
                       nearest_rows(device, positions, sites.positions(), FitSample::near), all, finishes, colors, lit,
                       light.noise, scale, part(found.base_colors.span()), part(found.finishes.span())});
    monitor.report("material", k + 1, batches);
  }
  light.environment.scale(grey(1 / scale));
  light.flash = light.flash / scale;
  return found;
}

}  // namespace penumbra::internal::material
