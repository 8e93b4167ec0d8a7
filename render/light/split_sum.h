// The split sum (Karis, Real Shading in Unreal Engine 4, 2013): the light that a point reflects of its surroundings is
// taken as their mean over the BRDF's lobe, times the BRDF's integral. The first is prefiltered, and the second a
// table.
//
//   L = (1 - m) c T_d E(n) / pi + (f0 T_a + T_b) P(d, roughness),
//
// where E is the irradiance, and d leans from the mirror direction to the normal as the lobe widens (Lagarde and de
// Rousiers 2014).
#pragma once

#include "compute/runtime/lease.h"
#include "render/light/sources.h"

namespace penumbra::internal {

/// Level k of a prefiltered environment is for a roughness of k / roughest. Level 0 is the environment itself, and the
/// last is the irradiance over pi. A texel's fourth number is one over the sum of its weights.
struct PrefilteredLevels {
  static constexpr int roughest = 7, last = roughest + 1;

  int environment_side;

  /// A texel is about as wide as the lobe's half maximum.
  [[nodiscard]] PENUMBRA_HD int side(int level) const {
    return level == 0 ? environment_side : min(environment_side, 128 >> min(level, 3));
  }
  /// The first texel of a level from 1 on, or the end of the last.
  [[nodiscard]] PENUMBRA_HD int32_t first(int level) const {
    return cube_faces * ((level > 1 ? square(side(1)) : 0) + (level > 2 ? square(side(2)) : 0) +
                         max(level - 3, 0) * square(side(3)));
  }
  [[nodiscard]] PENUMBRA_HD int32_t size() const { return first(last + 1); }
};

/// `prefilter_environment_backward`, which may also write its gradient.
void prefilter_gradients(const Device& device, Span<const Vec4f> prefiltered, Span<const Vec4f> grad_prefiltered,
                         Span<Vec3f> grad_environment, Update how, Scratch& scratch);

/// The table holds T_a, T_b, T_d and the lobe's blur for `Harmonics`, by rows of roughness and columns of the root of
/// n.v, both from 0 to 1.
constexpr int brdf_table_side = 32;

/// The harmonics and the environment, as they light a point that nothing hides from them.
struct Surroundings {
  Span<const Vec3f> harmonics;
  Cube cube;
  const Vec4f* prefiltered;
  const Vec4f* table;

  /// The table goes into the lease's memory.
  static Surroundings of(Lease& lease, const Sources& sources, Span<const Vec4f> prefiltered);

  [[nodiscard]] PENUMBRA_HD bool empty() const { return harmonics.empty() && cube.side == 0; }

  [[nodiscard]] PENUMBRA_HD Vec3f reflected(const Brdf& brdf) const {
    const Integrals integrals = integrals_of(brdf);
    Vec3f sum{};
#pragma unroll 1
    for (int lobe = 0; lobe < 2; ++lobe) {
      const Lobe one = lobe_of(brdf, integrals.at, lobe == 0);
      if (!(one.weight == Vec3f{})) sum += one.weight * mean(one);
    }
    return sum;
  }

  /// Adds to `out` from the gradient with respect to `reflected`, and returns `reflected`. For each lobe it calls
  /// `to_harmonics(terms)` if there are any, and `to_texels(level, taps, gradient)` for each level that it reads.
  template <class ToHarmonics, class ToTexels>
  PENUMBRA_HD Vec3f backward(const Brdf& brdf, const Vec3f& gradient, BrdfGradients& out,
                             const ToHarmonics& to_harmonics, const ToTexels& to_texels) const {
    const Integrals integrals = integrals_of(brdf);
    const auto& [color, metallic, roughness] = brdf.material();
    Vec3f sum{};
    Vec4f grad_integrals{};
#pragma unroll 1
    for (int lobe = 0; lobe < 2; ++lobe) {
      const Lobe one = lobe_of(brdf, integrals.at, lobe == 0);
      Lobe grad{};
      const Vec3f light = mean_backward(one, gradient * one.weight, grad, to_harmonics, to_texels);
      const Vec3f grad_weight = gradient * light;
      sum += one.weight * light;
      if (lobe == 0) {
        out.normal += grad.axis.direction;
        out.material.color += grad_weight * ((1 - metallic) * integrals.at.z);
        out.material.metallic -= dot(grad_weight, color) * integrals.at.z;
        grad_integrals.z = dot(grad_weight, color) * (1 - metallic);
        continue;
      }
      out.material.color += grad_weight * (metallic * integrals.at.x);
      out.material.metallic += dot(grad_weight, color - grey(dielectric_reflectance)) * integrals.at.x;
      out.material.roughness += grad.level * PrefilteredLevels::roughest;
      grad_integrals += Vec4f{dot(grad_weight, brdf.f0()), dot(grad_weight, grey(1)), 0, grad.blur};
      dominant_backward(brdf, one.axis.backward(grad.axis.direction), out);
    }
    out.material.roughness += dot(grad_integrals, integrals.by_roughness);
    brdf.view_cosine_backward(dot(grad_integrals, integrals.by_cosine), out);
    return sum;
  }

 private:
  struct Integrals {
    Vec4f at, by_cosine, by_roughness;
  };

  struct Lobe {
    Unit axis;
    /// Its place among the prefiltered levels.
    float level;
    float blur;
    Vec3f weight;
  };

  [[nodiscard]] PENUMBRA_HD Integrals integrals_of(const Brdf& brdf) const {
    constexpr float cells = brdf_table_side - 1;
    const float root = quick_root(brdf.view_cosine());
    const AxisTaps<float> x = axis_taps(root * cells, brdf_table_side, Padding::border);
    const AxisTaps<float> y = axis_taps(brdf.material().roughness * cells, brdf_table_side, Padding::border);
    Integrals found{};
    unrolled<4>([&](int corner) {
      const BilinearTap<float> tap = bilinear_tap(x, y, corner);
      const Vec4f value = table[tap.y * brdf_table_side + tap.x];
      found.at = scale_add(tap.weight, value, found.at);
      found.by_cosine = scale_add(tap.derivative.x * (cells / 2) * quick_inverse(root), value, found.by_cosine);
      found.by_roughness = scale_add(tap.derivative.y * cells, value, found.by_roughness);
    });
    return found;
  }

  /// How much of the way from the normal to the mirror direction the lobe's axis lies.
  PENUMBRA_HD static float mirror_share(float alpha) { return (1 - alpha) * (quick_root(1 - alpha) + alpha); }

  PENUMBRA_HD static Lobe lobe_of(const Brdf& brdf, const Vec4f& integrals, bool is_diffuse) {
    const auto& [color, metallic, roughness] = brdf.material();
    if (is_diffuse) return {{brdf.normal(), 1}, PrefilteredLevels::last, 1, color * ((1 - metallic) * integrals.z)};
    const Vec3f lean = scale_add(2 * brdf.view_cosine() - 1, brdf.normal(), -brdf.view());
    return {Unit::of(scale_add(mirror_share(brdf.alpha()), lean, brdf.normal())),
            roughness * PrefilteredLevels::roughest, integrals.w, scale_add(integrals.x, brdf.f0(), grey(integrals.y))};
  }

  PENUMBRA_HD static void dominant_backward(const Brdf& brdf, const Vec3f& gradient, BrdfGradients& out) {
    const float alpha = brdf.alpha(), share = mirror_share(alpha), stretch = 2 * brdf.view_cosine() - 1;
    const float grad_share = dot(gradient, scale_add(stretch, brdf.normal(), -brdf.view()));
    out.material.roughness +=
        grad_share * (1 - 2 * alpha - 1.5F * quick_root(1 - alpha)) * 2 * brdf.material().roughness;
    out.normal += gradient * (1 + share * stretch);
    out.view -= gradient * share;
    brdf.view_cosine_backward(2 * share * dot(gradient, brdf.normal()), out);
  }

  /// A roughness of 1 is the whole of the blend from the level before, so that it has a derivative too.
  PENUMBRA_HD static LevelMix<float> levels_at(float place) {
    const int level = max(static_cast<int>(std::ceil(place)) - 1, 0);
    return {level, place - static_cast<float>(level)};
  }

  [[nodiscard]] PENUMBRA_HD Taps<float> taps_in(int level, const CubeFootprint<float>& footprint,
                                                Vec3f (&values)[4]) const {
    const PrefilteredLevels levels{cube.side};
    const Taps<float> taps = footprint.taps({levels.side(level), levels.side(level)}, false);
    unrolled<4>([&](int k) {
      values[k] = level == 0 ? cube.texels[taps.texels[k]] : prefiltered[levels.first(level) + taps.texels[k]].xyz();
    });
    return taps;
  }

  [[nodiscard]] PENUMBRA_HD Vec3f mean(const Lobe& lobe) const {
    Vec3f sum = harmonics.empty() ? Vec3f{} : Harmonics::at(lobe.axis.direction).radiance(harmonics, lobe.blur);
    if (cube.side == 0) return sum;
    const CubeFootprint<float> footprint = cube_footprint(lobe.axis.direction);
    const LevelMix<float> mix = levels_at(lobe.level);
#pragma unroll 1
    for (int coarse = mix.coarse_share < 1 ? 0 : 1; coarse < 2; ++coarse) {
      Vec3f values[4];
      const Taps<float> taps = taps_in(mix.level + coarse, footprint, values);
      const float share = coarse == 0 ? 1 - mix.coarse_share : mix.coarse_share;
      unrolled<4>([&](int k) { sum = scale_add(share * taps.weights[k], values[k], sum); });
    }
    return sum;
  }

  /// Returns `mean`.
  template <class ToHarmonics, class ToTexels>
  PENUMBRA_HD Vec3f mean_backward(const Lobe& lobe, const Vec3f& gradient, Lobe& out, const ToHarmonics& to_harmonics,
                                  const ToTexels& to_texels) const {
    Vec3f sum{};
    if (!harmonics.empty()) {
      const Harmonics basis = Harmonics::at(lobe.axis.direction);
      sum = basis.radiance(harmonics, lobe.blur);
      Vec3f terms[most_harmonics];
      unrolled<most_harmonics>([&](int k) {
        const float damping = Harmonics::damping(k, lobe.blur);
        const float grad_value = k < harmonics.size() ? dot(gradient, harmonics[k]) : 0;
        terms[k] = gradient * (basis.values[k] * damping);
        out.axis.direction += basis.gradients[k] * (grad_value * damping);
        out.blur += grad_value * basis.values[k] * Harmonics::damping_slope(k, lobe.blur);
      });
      to_harmonics(terms);
    }
    if (cube.side == 0) return sum;
    const CubeFootprint<float> footprint = cube_footprint(lobe.axis.direction);
    const LevelMix<float> mix = levels_at(lobe.level);
    Vec2f grad_uv{};
#pragma unroll 1
    for (int coarse = mix.level == PrefilteredLevels::roughest ? 1 : 0; coarse < 2; ++coarse) {
      Vec3f values[4];
      const Taps<float> taps = taps_in(mix.level + coarse, footprint, values);
      const float share = coarse == 0 ? 1 - mix.coarse_share : mix.coarse_share;
      unrolled<4>([&](int k) {
        const float grad_weight = dot(gradient, values[k]);
        sum = scale_add(share * taps.weights[k], values[k], sum);
        grad_uv = scale_add(grad_weight * share, taps.derivatives[k], grad_uv);
        out.level += taps.weights[k] * (coarse == 0 ? -grad_weight : grad_weight);
      });
      to_texels(mix.level + coarse, taps, gradient * share);
    }
    if (footprint.valid) out.axis.direction += footprint.backward({{grad_uv.x, grad_uv.y, 0}, {}, {}}).at;
    return sum;
  }
};

/// What a point reflects of a view's lights. `shadowed` has a bit for each of the first 32 that does not reach it.
PENUMBRA_HD inline Vec3f reflected_punctual(const Brdf& brdf, const Vec3f& point, const Sources& sources, int view,
                                            uint32_t shadowed = 0) {
  Vec3f sum{};
#pragma unroll 1
  for (int light = 0; light < sources.count; ++light, shadowed >>= 1) {
    const Incidence incidence(sources.punctual[sources.row(view, light)], point);
    if ((shadowed & 1) == 0) sum += brdf.respond(incidence.towards()).reflected * incidence.irradiance();
  }
  return sum;
}

/// `shade_backward`, which may also write its gradients.
void shade_gradients(const Device& device, const SurfaceImages& surface, const Lights& lights,
                     Images<const Vec3f> grad_image, const SurfaceGradients& gradients,
                     const LightGradients& grad_lights, Update how, Scratch& scratch);

}  // namespace penumbra::internal
