// Fit inputs made by rendering a known mesh.
#pragma once

#include "fit/fit.h"
#include "geometry/shapes.h"
#include "render/renderer.h"
#include "tests/support/test.h"

namespace penumbra::test {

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

/// The unlit mesh as the cameras see it, with the layers that are asked for.
inline FitInput capture_of(const Mesh& mesh, const std::vector<Camera>& cameras, Layers layers = {.mask = true}) {
  FitInput input;
  Renderer renderer(device(), mesh, {.shading = Shading::unlit}, hard_painter(1));
  for (const Camera& camera : cameras) {
    const Picture picture = renderer.draw(camera, layers);
    input.scene.views.push_back({.camera = camera});
    input.images.push_back({.mask = picture.mask, .image = picture.colour, .depth = picture.depth});
  }
  return input;
}

}  // namespace penumbra::test
