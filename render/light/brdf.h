// glTF 2.0's metallic-roughness BRDF (the specification's appendix B), its derivatives, and a way to sample it.
//
// With h the half vector of the directions v and l to the viewer and to the light, c the base color and m the
// metalness,
//
//   f = (1 - m) (1 - F(0.04)) c / pi + F(mix(0.04, c, m)) D V,    F(f0) = f0 + (1 - f0) (1 - v.h)^5,
//
// where D is the GGX distribution with alpha = roughness^2, and V is Smith's height-correlated visibility (Heitz 2014).
#pragma once

#include <numbers>

#include "compute/math/quick_maths.h"

namespace penumbra::internal {

constexpr float half_turn = std::numbers::pi_v<float>;
/// What a dielectric reflects straight back.
constexpr float dielectric_reflectance = 0.04F;
/// Any smoother, and a point light's highlight would fall between the pixels.
constexpr float least_roughness = 0.03F;
/// An interpolated normal may face away from the viewer.
constexpr float least_view_cosine = 1e-3F;

/// For a number that is not negative.
PENUMBRA_HD inline float quick_root(float value) {
  constexpr float tiny = 1e-30F;
  return value * quick_inverse_root(greater(value, tiny));
}

PENUMBRA_HD inline Vec3f grey(float value) { return {value, value, value}; }
PENUMBRA_HD inline float brightness(const Vec3f& color) { return dot(color, Vec3f{0.2126F, 0.7152F, 0.0722F}); }

/// A vector as its direction and the inverse of its length. Both are 0 if it has none.
struct Unit {
  Vec3f direction;
  float inverse_length;

  PENUMBRA_HD static Unit of(const Vec3f& vector) {
    constexpr float least_square = 1e-36F;
    const float inverse = squared_length(vector) > least_square ? quick_inverse_root(squared_length(vector)) : 0;
    return {vector * inverse, inverse};
  }

  /// From the gradient with respect to the direction, that with respect to the vector.
  [[nodiscard]] PENUMBRA_HD Vec3f backward(const Vec3f& gradient) const {
    return scale_add(-dot(gradient, direction), direction, gradient) * inverse_length;
  }
};

/// The point at these angles' sines and cosines around a unit axis, in the basis of Duff et al. (2017).
PENUMBRA_HD inline Vec3f around_axis(const Vec3f& axis, float turns, float radius, float height) {
  const float angle = half_turn * (2 * turns - 1);
#ifdef __CUDA_ARCH__
  const Vec2f aside = Vec2f{__cosf(angle), __sinf(angle)} * radius;
#else
  const Vec2f aside = Vec2f{std::cos(angle), std::sin(angle)} * radius;
#endif
  const float sign = std::copysign(1.0F, axis.z);
  const float a = -quick_inverse(sign + axis.z);
  const float b = axis.x * axis.y * a;
  const Vec3f first{1 + sign * axis.x * axis.x * a, sign * b, -sign * axis.x};
  const Vec3f second{b, sign + axis.y * axis.y * a, -axis.y};
  return scale_add(aside.x, first, scale_add(aside.y, second, axis * height));
}

/// A direction with the density cos / pi, from a point of the unit square.
PENUMBRA_HD inline Vec3f cosine_direction(const Vec3f& normal, const Vec2f& point) {
  return around_axis(normal, point.y, quick_root(point.x), quick_root(1 - point.x));
}

/// A material at one point, or the gradient with respect to that.
struct Reflectance {
  Vec3f color;
  float metallic, roughness;
};

struct BrdfGradients {
  Reflectance material;
  Vec3f normal, view;
};

/// The BRDF at one point, for one viewer. All directions are unit vectors that lead away from the point.
class Brdf {
 public:
  /// Of light from one direction.
  struct Response {
    /// f (n.l).
    Vec3f reflected;
    /// With which `sample` draws that direction from the specular lobe, and from the diffuse.
    float specular_density, diffuse_density;

    [[nodiscard]] PENUMBRA_HD float density(float specular_share) const {
      return std::fma(specular_share, specular_density - diffuse_density, diffuse_density);
    }
  };

  Brdf() = default;
  PENUMBRA_HD Brdf(const Reflectance& given, const Vec3f& normal, const Vec3f& view)
      : material_{given.color, saturate(given.metallic),
                  given.roughness > least_roughness ? lesser(given.roughness, 1.0F) : least_roughness},
        normal_(normal),
        view_(view),
        nv_(clamp(dot(normal, view), least_view_cosine, 1.0F)) {}

  /// Clamped.
  [[nodiscard]] PENUMBRA_HD const Reflectance& material() const { return material_; }
  [[nodiscard]] PENUMBRA_HD const Vec3f& normal() const { return normal_; }
  [[nodiscard]] PENUMBRA_HD const Vec3f& view() const { return view_; }
  [[nodiscard]] PENUMBRA_HD float view_cosine() const { return nv_; }
  [[nodiscard]] PENUMBRA_HD float alpha() const { return square(material_.roughness); }
  [[nodiscard]] PENUMBRA_HD Vec3f f0() const {
    return scale_add(material_.metallic, material_.color - grey(dielectric_reflectance), grey(dielectric_reflectance));
  }

  [[nodiscard]] PENUMBRA_HD Response respond(const Vec3f& light) const {
    const Terms t = terms(light);
    if (!(t.nl > 0)) return {};
    return {scale_add(t.diffuse, material_.color, fresnel(t.schlick) * t.specular) * t.nl,
            t.distribution * quick_inverse(2 * (nv_ + t.root_v)), t.nl * (1 / half_turn)};
  }

  /// Adds to `out` what follows from the gradient with respect to `respond(light).reflected`, and returns that with
  /// respect to `light`.
  PENUMBRA_HD Vec3f backward(const Vec3f& light, const Vec3f& gradient, BrdfGradients& out) const {
    const Terms t = terms(light);
    if (!(t.nl > 0)) return {};
    const auto& [color, metallic, roughness] = material_;
    const float a2 = square(alpha());
    const float on_color = dot(gradient, color);
    const float on_fresnel = dot(gradient, fresnel(t.schlick));
    const float grad_f0 = t.nl * t.specular * (1 - t.schlick);
    const float grad_diffuse = t.nl * on_color * diffuse_scale;
    out.material.color += gradient * (t.nl * t.diffuse + grad_f0 * metallic);
    out.material.metallic +=
        grad_f0 * dot(gradient, color - grey(dielectric_reflectance)) - grad_diffuse * (1 - t.schlick);
    const float grad_schlick = t.nl * t.specular * dot(gradient, grey(1) - f0()) - grad_diffuse * (1 - metallic);
    const float grad_vh = -5 * square(square(1 - t.vh)) * grad_schlick;

    // The rest goes through the logarithm of D V.
    const float grad_log = t.nl * on_fresnel * t.specular;
    const float over_v = quick_inverse(t.root_v), over_l = quick_inverse(t.root_l);
    const float grad_sum = -2 * grad_log * t.visibility;
    const float grad_a2 = grad_log * (quick_inverse(a2) - 2 * square(t.nh) * t.inverse_spread) +
                          grad_sum * 0.5F * (t.nl * (1 - square(nv_)) * over_v + nv_ * (1 - square(t.nl)) * over_l);
    out.material.roughness += grad_a2 * 4 * roughness * alpha();
    const float grad_nh = grad_log * 4 * t.nh * (1 - a2) * t.inverse_spread;
    const float grad_nl =
        on_color * t.diffuse + on_fresnel * t.specular + grad_sum * (t.root_v + nv_ * t.nl * (1 - a2) * over_l);
    view_cosine_backward(grad_sum * (t.root_l + nv_ * t.nl * (1 - a2) * over_v), out);
    const Vec3f grad_both = t.half.backward(scale_add(grad_nh, normal_, view_ * grad_vh));
    out.normal += scale_add(grad_nh, t.half.direction, light * grad_nl);
    out.view += scale_add(grad_vh, t.half.direction, grad_both);
    return scale_add(grad_nl, normal_, grad_both);
  }

  PENUMBRA_HD void view_cosine_backward(float gradient, BrdfGradients& out) const {
    if (!(nv_ > least_view_cosine)) return;
    out.normal += view_ * gradient;
    out.view += normal_ * gradient;
  }

  /// The gradient with respect to the material that this was `given`: a value that was clamped gets none.
  [[nodiscard]] PENUMBRA_HD Reflectance clamp_backward(const Reflectance& given, const Reflectance& gradient) const {
    return {gradient.color, given.metallic == material_.metallic ? gradient.metallic : 0,
            given.roughness == material_.roughness ? gradient.roughness : 0};
  }

  /// How often to sample the specular lobe: about its share of the reflected light.
  [[nodiscard]] PENUMBRA_HD float specular_share() const {
    // A dielectric's few percent still show the brightest lights.
    constexpr float least = 0.25F;
    const float schlick = square(square(1 - nv_)) * (1 - nv_);
    const float specular = greater(brightness(fresnel(schlick)), dielectric_reflectance);
    const float diffuse = greater(brightness(material_.color), 0.0F) * (1 - material_.metallic) * (1 - schlick);
    return greater(specular * quick_inverse(specular + diffuse), least);
  }

  /// A direction to the light, from a point of the unit square. It may lie below the surface.
  [[nodiscard]] PENUMBRA_HD Vec3f sample(const Vec2f& point, float specular_share) const {
    if (point.x >= specular_share)
      return cosine_direction(normal_, {(point.x - specular_share) * quick_inverse(1 - specular_share), point.y});
    // The visible normals, by spherical caps (Dupuy and Benyoub 2023).
    const auto stretched = [&](const Vec3f& vector) {
      return Unit::of(scale_add(dot(vector, normal_) * (1 - alpha()), normal_, vector * alpha())).direction;
    };
    const Vec3f view = stretched(view_);
    const float height = 1 - point.x * quick_inverse(specular_share) * (1 + dot(view, normal_));
    const Vec3f half =
        stretched(view + around_axis(normal_, point.y, quick_root(saturate(1 - square(height))), height));
    return scale_add(2 * dot(view_, half), half, -view_);
  }

 private:
  static constexpr float diffuse_scale = (1 - dielectric_reflectance) / half_turn;

  struct Terms {
    Unit half;
    float nl, nh, vh, schlick;
    /// D is alpha^2 / (pi spread^2), and V is 1 / (2 (n.l root_v + n.v root_l)).
    float inverse_spread, root_v, root_l, distribution, visibility;
    /// f is diffuse c + specular F.
    float diffuse, specular;
  };

  [[nodiscard]] PENUMBRA_HD Vec3f fresnel(float schlick) const { return scale_add(1 - schlick, f0(), grey(schlick)); }

  [[nodiscard]] PENUMBRA_HD Terms terms(const Vec3f& light) const {
    const float a2 = square(alpha());
    Terms t{.half = Unit::of(view_ + light), .nl = dot(normal_, light)};
    t.nh = dot(normal_, t.half.direction);
    t.vh = saturate(dot(view_, t.half.direction));
    t.schlick = square(square(1 - t.vh)) * (1 - t.vh);
    // 1 - (n.h)^2 would lose a narrow lobe to rounding.
    const float squared_sine = squared_length(scale_add(-t.nh, t.half.direction, normal_));
    t.inverse_spread = quick_inverse(std::fma(a2, square(t.nh), squared_sine));
    t.root_v = quick_root(std::fma(1 - a2, square(nv_), a2));
    t.root_l = quick_root(std::fma(1 - a2, square(t.nl), a2));
    t.distribution = a2 * (1 / half_turn) * square(t.inverse_spread);
    t.visibility = quick_inverse(2 * std::fma(t.nl, t.root_v, nv_ * t.root_l));
    t.diffuse = (1 - material_.metallic) * (1 - t.schlick) * diffuse_scale;
    t.specular = t.distribution * t.visibility;
    return t;
  }

  Reflectance material_;
  Vec3f normal_, view_;
  float nv_;
};

}  // namespace penumbra::internal
