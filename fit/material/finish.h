// Roughness and metalness, by cost-volume filtering (Hosni et al. 2013). Each site is fitted with each of a few
// finishes. The costs are then pooled among its neighbours and among the sites of its color, since few points ever show
// a highlight, and a finish mostly changes where the color does. Metalness is 0 or 1.
#pragma once

#include "fit/material/sites.h"

namespace penumbra::internal::material {

struct SiteFinish {
  float roughness;
  /// By how much a metal explains the photos better, in the logarithm of the loss.
  float metal_evidence;

  [[nodiscard]] PENUMBRA_HD bool is_metal() const { return metal_evidence > 0; }
};

/// What a metal must explain better, in the logarithm of the loss. No real one is dark, and a rough one differs from
/// paint by little more than the shape's errors do.
PENUMBRA_HD inline float metal_penalty(const Vec3f& color, float roughness) {
  constexpr float darkest = 0.25F, for_black = 1.5F, glossy = 0.45F, for_roughness = 1;
  return for_black * saturate(1 - max(color.x, max(color.y, color.z)) / darkest) +
         for_roughness * max(roughness - glossy, 0.0F);
}

/// A loss in which only ratios count, as the likelihood does if each point's noise is unknown.
PENUMBRA_HD inline float log_loss(float loss, float noise) { return std::log(loss + 0.25F * square(noise)); }

/// For each reading, as `Illumination::shadows`.
Buffer<uint32_t> find_shadows(const Device& device, const TracedSurface& surface, const SitesView& sites,
                              const Illumination& light);

/// The first `anchors` sites stand for all in the pooling by color.
Buffer<SiteFinish> choose_finishes(const Device& device, const SitesView& sites, int64_t anchors,
                                   const Illumination& light, Span<const uint32_t> shadows, float noise);

/// `shade_readings` differentiates by this step.
constexpr float roughness_step = -0.02F;

/// [readings, 2]: with each site's own roughness, and with one step more.
Buffer<Lobes<Vec3f>> shade_readings(const Device& device, const SitesView& sites, Span<const SiteFinish> finishes,
                                    const Illumination& light, Span<const uint32_t> shadows);

}  // namespace penumbra::internal::material
