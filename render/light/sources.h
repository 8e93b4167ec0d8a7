// The light that reaches a point from each kind of source, and its derivatives.
#pragma once

#include <cfloat>

#include "penumbra/shade.h"
#include "render/light/brdf.h"
#include "render/texture/cube_map.h"

namespace penumbra::internal {

/// What a punctual light sends to a point.
class Incidence {
 public:
  PENUMBRA_HD Incidence(const Light& light, const Vec3f& point)
      : light_(light), towards_(Unit::of(light.is_local != 0 ? light.position - point : -light.direction)) {
    if (light.is_local == 0) return;
    constexpr float least_fade = 1e-4F;
    axis_ = Unit::of(light.direction);
    slope_ = quick_inverse(greater(light.inner_cosine - light.outer_cosine, least_fade));
    fade_ = saturate((-dot(axis_.direction, towards()) - light.outer_cosine) * slope_);
    falloff_ = square(towards_.inverse_length);
  }

  [[nodiscard]] PENUMBRA_HD const Vec3f& towards() const { return towards_.direction; }
  [[nodiscard]] PENUMBRA_HD float distance() const {
    return light_.is_local != 0 ? quick_inverse(towards_.inverse_length) : FLT_MAX;
  }
  /// On a surface that faces the light.
  [[nodiscard]] PENUMBRA_HD Vec3f irradiance() const { return light_.color * scale(); }

  /// The gradient with respect to the light. That with respect to the point is minus that of its `position`.
  [[nodiscard]] PENUMBRA_HD Light backward(const Vec3f& grad_irradiance, Vec3f grad_towards) const {
    Light out{grad_irradiance * scale(), 0, {}, 0, {}, 0};
    if (light_.is_local == 0) {
      out.direction = -towards_.backward(grad_towards);
      return out;
    }
    const float grad_scale = dot(grad_irradiance, light_.color);
    if (fade_ > 0 && fade_ < 1) {
      const float grad_cosine = grad_scale * half_turn * falloff_ * 2 * fade_ * slope_;
      out.inner_cosine = -grad_cosine * fade_;
      out.outer_cosine = grad_cosine * (fade_ - 1);
      out.direction = axis_.backward(towards() * -grad_cosine);
      grad_towards -= axis_.direction * grad_cosine;
    }
    out.position =
        scale_add(-2 * grad_scale * scale() * towards_.inverse_length, towards(), towards_.backward(grad_towards));
    return out;
  }

 private:
  [[nodiscard]] PENUMBRA_HD float scale() const { return half_turn * falloff_ * square(fade_); }

  Light light_;
  Unit towards_, axis_{};
  float slope_ = 0, fade_ = 1, falloff_ = 1;
};

constexpr int most_harmonics = 9;
/// The first spherical harmonic, which is constant.
constexpr float constant_harmonic = 0.28209479F;

/// The real spherical harmonics of the first three bands in a unit direction, and their gradients with respect to it.
struct Harmonics {
  float values[most_harmonics];
  Vec3f gradients[most_harmonics];

  PENUMBRA_HD static Harmonics at(const Vec3f& direction) {
    constexpr float a = 0.48860251F, b = 1.09254843F, c = 0.31539157F;
    const auto [x, y, z] = direction;
    return {{constant_harmonic, a * y, a * z, a * x, b * x * y, b * y * z, c * (3 * z * z - 1), b * x * z,
             b / 2 * (x * x - y * y)},
            {{},
             {0, a, 0},
             {0, 0, a},
             {a, 0, 0},
             {b * y, b * x, 0},
             {0, b * z, b * y},
             {0, 0, 6 * c * z},
             {b * z, 0, b * x},
             {b * x, -b * y, 0}}};
  }

  /// What a lobe leaves of harmonic `index`. A `blur` of 0 is a mirror's. 1 is the cosine's, which leaves 2/3 of the
  /// second band and 1/4 of the third (Ramamoorthi and Hanrahan 2001).
  PENUMBRA_HD static float damping(int index, float blur) {
    return index == 0 ? 1 : index < 4 ? 1 - blur * (1.0F / 3) : square(1 - blur / 2);
  }
  PENUMBRA_HD static float damping_slope(int index, float blur) {
    return index == 0 ? 0 : index < 4 ? -1.0F / 3 : blur / 2 - 1;
  }

  [[nodiscard]] PENUMBRA_HD Vec3f radiance(Span<const Vec3f> coefficients, float blur = 0) const {
    Vec3f sum{};
    unrolled<most_harmonics>([&](int k) {
      if (k < coefficients.size()) sum = scale_add(values[k] * damping(k, blur), coefficients[k], sum);
    });
    return sum;
  }
};

/// Where a direction falls in cube maps of any side.
PENUMBRA_HD inline CubeFootprint<float> cube_footprint(const Vec3f& direction) { return {{direction, {}, {}}, 0, {}}; }

/// An environment as kernels see it. It is empty if its side is 0.
struct Cube {
  const Vec3f* texels = nullptr;
  int side = 0;

  /// Throws ArgumentError unless there are six square faces whose side is a power of two, or none.
  static Cube of(Span<const Vec3f> texels, const char* argument);
  static int side_of(int64_t texels, const char* argument);

  [[nodiscard]] PENUMBRA_HD int32_t size() const { return cube_faces * side * side; }
  [[nodiscard]] PENUMBRA_HD Taps<float> taps(const Vec3f& direction) const {
    return cube_footprint(direction).taps({side, side}, false);
  }
  [[nodiscard]] PENUMBRA_HD Vec3f radiance(const Vec3f& direction) const {
    const Taps<float> found = taps(direction);
    Vec3f sum{};
    unrolled<4>([&](int k) { sum = scale_add(found.weights[k], texels[found.texels[k]], sum); });
    return sum;
  }
};

/// Toward a point of a face that is given in texels from its corner. It ends on the cube, at a length of 1 or more.
PENUMBRA_HD inline Vec3f cube_direction(int face, const Vec2f& place, int side) {
  const Vec2f on_face = place * (2 / static_cast<float>(side)) - Vec2f{1, 1};
  return CubeFace{face}.to_world(Vec3f{on_face.x, on_face.y, 1});
}

/// One of a cube's texels, by its number.
struct CubeTexel {
  int face, y, x;

  PENUMBRA_HD static CubeTexel of(int32_t number, int side) {
    return {number / (side * side), number / side % side, number % side};
  }
  [[nodiscard]] PENUMBRA_HD Vec3f direction(int side, const Vec2f& within = {0.5F, 0.5F}) const {
    return cube_direction(face, cast<float>(Vec2i{x, y}) + within, side);
  }
};

/// The solid angle of a unit of area where `direction` ends on the cube.
PENUMBRA_HD inline float solid_angle_at(const Vec3f& direction) {
  const float inverse_length = quick_inverse_root(squared_length(direction));
  return square(inverse_length) * inverse_length;
}

/// A `Lights` whose sizes have been checked.
struct Sources {
  const Light* punctual = nullptr;
  /// For each view, and from one view's to the next's.
  int32_t count = 0, stride = 0;
  Span<const Vec3f> harmonics;
  Cube cube;

  static Sources of(const Lights& lights, int views);

  [[nodiscard]] PENUMBRA_HD int32_t row(int view, int light) const { return view * stride + light; }
  [[nodiscard]] PENUMBRA_HD bool has_surroundings() const { return cube.side > 0 || !harmonics.empty(); }
  /// Of the harmonics and the environment.
  [[nodiscard]] PENUMBRA_HD Vec3f radiance(const Vec3f& direction) const {
    const Vec3f smooth = harmonics.empty() ? Vec3f{} : Harmonics::at(direction).radiance(harmonics);
    return cube.side > 0 ? smooth + cube.radiance(direction) : smooth;
  }
};

void require_gradients(const Lights& lights, const LightGradients& gradients);

}  // namespace penumbra::internal
