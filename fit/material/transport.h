// The light that a point sends to a view, with its visibility traced beforehand (as in precomputed radiance transfer;
// Sloan, Kautz and Snyder 2002).
//
// The environment is cut into cells of about equal importance (Agarwal et al. 2003). Each cell is one sample of it, the
// specular lobe gets a lattice of further samples, and the power heuristic weighs the two (Veach and Guibas 1995). No
// sample is random. For a base color c and a metalness m, the radiance is
//
//   (1 - m) c diffuse + mix(0.04, c, m) tinted + plain.
#pragma once

#include "render/light/sources.h"

namespace penumbra::internal::material {

/// The texel of a cube map that a direction falls in.
PENUMBRA_HD inline int32_t cube_texel(const Vec3f& direction, int side) {
  return cube_footprint(direction).taps({side, side}, true).texels[0];
}

/// What a point sees in each direction of the world, as a cube map. A texel is 0 where that is the environment.
/// Otherwise it has the roots of the linear RGB that the photos show there, and an alpha of 255.
struct Horizon {
  static constexpr int side = 12, size = cube_faces * side * side;

  Rgba8 texels[size];
};

/// A photo's camera, in the working frame.
struct Viewpoint {
  /// The eye and 1, or the direction to an orthographic camera and 0.
  Vec4f eye;
  /// From the world's directions to the environment's.
  Mat3f to_light;
  Vec3f exposure;

  [[nodiscard]] PENUMBRA_HD Unit from(const Vec3f& point) const { return Unit::of(eye.xyz() - point * eye.w); }
};

struct alignas(16) LightCell {
  Vec3f direction;
  float solid_angle;
  /// The integral of its radiance.
  Vec3f power;
};

struct alignas(16) LightTexel {
  Vec3f radiance;
  int32_t cell;
};

/// An environment, and a flash at the camera. They are *sources*, numbered as the cells and then the flash.
struct Illumination {
  static constexpr int side = 64, most_strong = 32;

  Span<const Viewpoint> views;
  /// The first `strong` cast sharp shadows, for which a Horizon is too coarse.
  Span<const LightCell> cells;
  int strong;
  /// A cube map.
  const LightTexel* texels;
  /// Each cell's texel of a Horizon, [views, cells]. The stride is 0 if the light stands still.
  const int16_t* horizon_texels;
  int stride;
  /// The irradiance at a distance of 1.
  Vec3f flash;

  /// A bit for each strong cell that `is_blocked(its direction in the world)`.
  template <class IsBlocked>
  [[nodiscard]] PENUMBRA_HD uint32_t shadows(int view, const IsBlocked& is_blocked) const {
    const Mat3f to_world = transposed(views[view].to_light);
    uint32_t bits = 0;
    for (int k = 0; k < strong; ++k) bits |= is_blocked(to_world * cells[k].direction) ? 1U << k : 0;
    return bits;
  }
};

/// The three terms of the radiance, of one direction or summed with the light.
template <class T>
struct Lobes {
  T diffuse, tinted, plain;

  /// The radiance is the base color times this, plus the offset.
  [[nodiscard]] PENUMBRA_HD T slope(bool is_metal) const { return is_metal ? tinted : diffuse; }
  [[nodiscard]] PENUMBRA_HD T offset(bool is_metal) const {
    return is_metal ? plain : tinted * dielectric_reflectance + plain;
  }
};

/// One point as one view sees it. It works in the environment's frame.
class Transport {
 public:
  /// The source of light that comes from the object itself.
  static constexpr int bounce = -1;

  PENUMBRA_HD Transport(const Illumination& light, int view, const Vec3f& point, const Vec3f& normal,
                        const Horizon& horizon, uint32_t shadows)
      : light_(light), horizon_(horizon), view_(view), shadows_(shadows) {
    const Viewpoint& viewpoint = light.views[view];
    const Unit to_eye = viewpoint.from(point);
    normal_ = viewpoint.to_light * normal;
    to_eye_ = viewpoint.to_light * to_eye.direction;
    falloff_ = square(to_eye.inverse_length);
  }

  /// For several roughnesses at once. The view's exposure is left out.
  template <int Count>
  PENUMBRA_HD void shade(const float (&roughness)[Count], Lobes<Vec3f>* out) const {
    Vec3f diffuse{};
    float tinted[3][Count]{}, plain[3][Count]{};
    for_each_source([&](int /*source*/, const Vec3f& direction, float solid_angle, const Vec3f& power) {
      diffuse = scale_add(diffuse_lobe(direction), power, diffuse);
      const auto add = [&](int k) {
        const Vec2f lobes = specular_lobes(roughness[k], direction, solid_angle);
        unrolled<3>([&](int channel) {
          tinted[channel][k] = std::fma(lobes.x, power[channel], tinted[channel][k]);
          plain[channel][k] = std::fma(lobes.y, power[channel], plain[channel][k]);
        });
      };
#pragma omp simd
      for (int k = 0; k < Count; ++k) add(k);
    });
    unrolled<Count>([&](int k) {
      out[k] = {diffuse, {tinted[0][k], tinted[1][k], tinted[2][k]}, {plain[0][k], plain[1][k], plain[2][k]}};
    });
    for (int k = 0; k < Count; ++k) {
      Lobes<Vec3f> sum = out[k];
      for_each_sample(roughness[k], [&](int /*source*/, const Lobes<float>& lobes, const Vec3f& radiance) {
        sum.tinted = scale_add(lobes.tinted, radiance, sum.tinted);
        sum.plain = scale_add(lobes.plain, radiance, sum.plain);
      });
      out[k] = sum;
    }
  }

  /// Calls `visit(source, lobes, light)` for each term of that sum.
  template <class Visit>
  PENUMBRA_HD void for_each_term(float roughness, const Visit& visit) const {
    for_each_source([&](int source, const Vec3f& direction, float solid_angle, const Vec3f& power) {
      const Vec2f lobes = specular_lobes(roughness, direction, solid_angle);
      visit(source, Lobes<float>{diffuse_lobe(direction), lobes.x, lobes.y}, power);
    });
    for_each_sample(roughness, visit);
  }

 private:
  static constexpr int samples = 16;

  /// Red is white and green is black, so their difference is the part that the color multiplies.
  [[nodiscard]] PENUMBRA_HD Brdf brdf(float metallic, float roughness) const {
    return {{{1, 0, 0}, metallic, roughness}, normal_, to_eye_};
  }

  [[nodiscard]] PENUMBRA_HD float diffuse_lobe(const Vec3f& direction) const {
    const Vec3f reflected = brdf(0, 1).respond(direction).reflected;
    return reflected.x - reflected.y;
  }

  /// `tinted` and `plain`, with the weight of a cell's sample.
  [[nodiscard]] PENUMBRA_HD Vec2f specular_lobes(float roughness, const Vec3f& direction, float solid_angle) const {
    const Brdf::Response response = brdf(1, roughness).respond(direction);
    const float weight = quick_inverse(1 + square(samples * solid_angle * response.specular_density));
    return {(response.reflected.x - response.reflected.y) * weight, response.reflected.y * weight};
  }

  PENUMBRA_HD static Vec3f radiance_of(const Rgba8& texel) {
    const Vec3f root = cast<float>(texel.xyz()) * (1.0F / UINT8_MAX);
    return root * root;
  }

  /// Calls `visit(source, direction, solid angle, power)` for the sources above the surface.
  template <class Visit>
  PENUMBRA_HD void for_each_source(const Visit& visit) const {
    const int16_t* places = light_.horizon_texels + int64_t{view_} * light_.stride;
    const auto count = static_cast<int>(light_.cells.size());
    for (int k = 0; k <= count; ++k) {
      LightCell cell = k < count ? light_.cells[k] : LightCell{to_eye_, 0, light_.flash * falloff_};
      if (!(dot(normal_, cell.direction) > 0)) continue;
      const Rgba8 texel = k < count ? horizon_.texels[places[k]] : Rgba8{};
      const bool is_hidden = k < light_.strong ? (shadows_ >> k & 1) != 0 : texel.w != 0;
      if (is_hidden) cell.power = radiance_of(texel) * cell.solid_angle;
      visit(is_hidden ? bounce : k, cell.direction, cell.solid_angle, cell.power);
    }
  }

  /// Calls `visit(source, lobes, radiance)` for a Fibonacci lattice of samples of the specular lobe.
  template <class Visit>
  PENUMBRA_HD void for_each_sample(float roughness, const Visit& visit) const {
    constexpr int step = 7;
    const Brdf metal = brdf(1, roughness);
    const Mat3f to_world = transposed(light_.views[view_].to_light);
    for (int k = 0; k < samples; ++k) {
      const Vec3f direction =
          metal.sample((cast<float>(Vec2i{k, k * step % samples}) + Vec2f{0.5F, 0.5F}) / samples, 1);
      if (!(dot(normal_, direction) > 0)) continue;
      const Brdf::Response response = metal.respond(direction);
      const LightTexel light = light_.texels[cube_texel(direction, Illumination::side)];
      const Rgba8 texel = horizon_.texels[cube_texel(to_world * direction, Horizon::side)];
      const float solid_angle = light_.cells[light.cell].solid_angle;
      const float ratio = samples * solid_angle * response.specular_density;
      const float weight = ratio * solid_angle * quick_inverse(1 + square(ratio));
      const Vec3f reflected = response.reflected * weight;
      visit(texel.w != 0 ? bounce : light.cell, Lobes<float>{0, reflected.x - reflected.y, reflected.y},
            texel.w != 0 ? radiance_of(texel) : light.radiance);
    }
  }

  const Illumination& light_;
  const Horizon& horizon_;
  int view_;
  uint32_t shadows_;
  Vec3f normal_{}, to_eye_{};
  float falloff_ = 1;
};

}  // namespace penumbra::internal::material
