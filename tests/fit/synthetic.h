// Fitting problems whose answer is known.
#pragma once

#include "geometry/mesh/shapes.h"
#include "geometry/mesh/surface_samples.h"
#include "geometry/query/deviation.h"
#include "penumbra/fit.h"
#include "render/picture/renderer.h"
#include "tests/support/test.h"

namespace penumbra::internal::test {

/// A closed shape of radius about 1 with no symmetry.
inline Mesh lump(int level = 2) {
  Mesh mesh = icosphere(level);
  for (Vec3d& p : mesh.positions) {
    const double horn = std::exp(-4 * squared_length(p - Vec3d{0.6, 0.8, 0}));
    const double bulge = std::exp(-3 * squared_length(p - Vec3d{0, -0.6, 0.8}));
    p = p * Vec3d{0.8, 0.55, 0.4} * (1 + 0.6 * horn + 0.5 * bulge + 0.15 * p.x);
  }
  return mesh;
}

inline Mesh cuboid(const Vec3d& sides) {
  Mesh mesh;
  for (int k = 0; k < 8; ++k)
    mesh.positions.push_back((cast<double>(Vec3i{k & 1, k >> 1 & 1, k >> 2}) - Vec3d{0.5, 0.5, 0.5}) * sides);
  for (const auto& [a, b, c, d] :
       {Vec4i{0, 2, 3, 1}, {0, 1, 5, 4}, {2, 6, 7, 3}, {0, 4, 6, 2}, {1, 3, 7, 5}, {4, 5, 7, 6}})
    mesh.faces.insert(mesh.faces.end(), {{a, b, c}, {a, c, d}});
  return mesh;
}

/// A ball whose upper half is pressed into the lower: a vessel that no silhouette looks into.
inline Mesh cup() {
  Mesh mesh = icosphere(4);
  for (Vec3d& p : mesh.positions) {
    const double inner = (1 + std::tanh(8 * p.y)) / 2;
    p = Vec3d{p.x, -1.4 * std::hypot(p.y, 0.1), p.z} * (0.75 - 0.1 * inner) + Vec3d{0, 0.55, 0};
  }
  return mesh;
}

/// The mesh as the cameras see it, with the layers that are asked for. Colors are unlit.
inline FitInput views_of(const Mesh& mesh, const std::vector<Camera>& cameras, Layers layers = {.mask = true}) {
  FitInput input;
  Renderer(device(), mesh, {.shading = Shading::unlit}, hard_painter(1))
      .draw(cameras, layers, [&](size_t view, Picture& picture) {
        input.scene.views.push_back({.camera = cameras[view]});
        input.images.push_back(
            {.mask = picture.mask, .image = picture.color, .depth = picture.depth, .normal = picture.normal});
      });
  return input;
}

/// The mean of the two mean distances between two surfaces.
inline double chamfer_distance(const Mesh& first, const Mesh& second) {
  constexpr int samples = 3000;
  const auto one_way = [](const Mesh& from, const Mesh& to) {
    double sum = 0;
    for (const double distance :
         Reference(device(), to, bounds(from)).measure(surface_samples(from, samples)).distances)
      sum += distance;
    return sum / samples;
  };
  return (one_way(first, second) + one_way(second, first)) / 2;
}

}  // namespace penumbra::internal::test
