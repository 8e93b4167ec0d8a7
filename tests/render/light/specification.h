// glTF's BRDF as its specification writes it, in doubles and with none of the library's code, and sums of it.
#pragma once

#include <functional>
#include <numbers>

#include "compute/math/vec.h"

namespace penumbra::internal::test {

/// One channel of a material, at a point whose normal is +z.
struct Specified {
  double color, metallic, roughness;

  /// f (n.l), for unit vectors.
  [[nodiscard]] double reflected(const Vec3d& view, const Vec3d& light) const {
    const double x = view.x + light.x, y = view.y + light.y, z = view.z + light.z,
                 size = std::sqrt(x * x + y * y + z * z);
    const double nh = z / size, vh = size / 2, a2 = std::pow(roughness, 4);
    const double distribution = a2 / (std::numbers::pi * std::pow(nh * nh * (a2 - 1) + 1, 2));
    const double visibility = 0.5 / (light.z * std::sqrt(view.z * view.z * (1 - a2) + a2) +
                                     view.z * std::sqrt(light.z * light.z * (1 - a2) + a2));
    const double schlick = std::pow(1 - vh, 5), fresnel = 0.04 + 0.96 * schlick;
    const double dielectric = (1 - fresnel) * color / std::numbers::pi + fresnel * distribution * visibility;
    const double metal = (color + (1 - color) * schlick) * distribution * visibility;
    return light.z > 0 ? ((1 - metallic) * dielectric + metallic * metal) * light.z : 0;
  }

  /// The midpoint rule, on rings that crowd around the mirror direction.
  [[nodiscard]] double under(const Vec3d& view, const std::function<double(const Vec3d&)>& radiance,
                             int rings = 160) const {
    const Vec3d axis{-view.x, -view.y, view.z}, first = normalized(cross(axis, Vec3d{0.01, 1, 0})),
                                                second = cross(axis, first);
    const int spokes = rings / 2;
    double sum = 0;
    for (int spoke = 0; spoke < spokes; ++spoke) {
      const double turn = 2 * std::numbers::pi * (spoke + 0.5) / spokes;
      const Vec3d aside = first * std::cos(turn) + second * std::sin(turn);
      const double horizon = std::atan2(axis.z, -aside.z);
      for (int ring = 0; ring < rings; ++ring) {
        const double part = (ring + 0.5) / rings, angle = horizon * part * part * part;
        const double c = std::cos(angle), s = std::sin(angle);
        const Vec3d light{axis.x * c + aside.x * s, axis.y * c + aside.y * s, axis.z * c + aside.z * s};
        sum += reflected(view, light) * radiance(light) * s * 3 * horizon * part * part;
      }
    }
    return sum * 2 * std::numbers::pi / (spokes * rings);
  }

  [[nodiscard]] double albedo(const Vec3d& view) const {
    return under(view, [](const Vec3d& /*light*/) { return 1.0; }, 64);
  }
};

inline Vec3d at_cosine(double cosine) { return {std::sqrt(1 - cosine * cosine), 0, cosine}; }

/// A grey cube map of a function of the direction, by OpenGL's table of faces.
inline std::vector<Vec3f> cube_of(int side, const std::function<double(const Vec3d&)>& radiance) {
  std::vector<Vec3f> texels(size_t{6} * side * side);
  for (int texel = 0; texel < 6 * side * side; ++texel) {
    const int row = texel / side % side;
    const double s = (2.0 * (texel % side) + 1) / side - 1, t = (2.0 * row + 1) / side - 1;
    const Vec3d directions[6]{{1, -t, -s}, {-1, -t, s}, {s, 1, t}, {s, -1, -t}, {s, -t, 1}, {-s, -t, -1}};
    const auto value = static_cast<float>(radiance(normalized(directions[texel / (side * side)])));
    texels[texel] = {value, value, value};
  }
  return texels;
}

/// A dim sky, and a lamp that gives most of the light.
inline double sky_and_lamp(const Vec3d& direction) {
  return 0.2 + 0.1 * direction.x +
         20 * std::exp(40 * (-0.48 * direction.x + 0.36 * direction.y + 0.8 * direction.z - 1));
}

}  // namespace penumbra::internal::test
