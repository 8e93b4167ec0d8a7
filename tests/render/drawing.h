// Draws a host mesh in one call.
#pragma once

#include "compute/math/random.h"
#include "geometry/mesh/device_mesh.h"
#include "penumbra/rasterize.h"
#include "tests/support/cases.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

namespace penumbra::internal::test {

struct Drawn {
  Extent extent;
  DeviceMesh mesh;
  Buffer<Projection<float>> cameras;
  Buffer<Fragment<float>> on_device;
  std::vector<Fragment<float>> fragments;

  Drawn(const Mesh& source, const std::vector<Camera>& views, Culling culling = Culling::none,
        const Device& where = device())
      : extent(extent_of(views)),
        mesh(upload_mesh(where, source)),
        cameras(upload(where, projections(views))),
        on_device(where, extent.pixels()) {
    Scratch own;
    // A first draw of half the faces shows up anything that one draw leaves behind for the next.
    const Span<Face> half = mesh.faces.span().subspan(mesh.faces.size() / 2, mesh.faces.size() / 2);
    rasterize(where, {{mesh.positions, half}, cameras}, images(), own);
    rasterize(where, drawing(), images(), own, {culling});
    fragments = download(where, on_device);
  }

  [[nodiscard]] Drawing<float> drawing() const { return {mesh.view(), cameras}; }
  [[nodiscard]] Images<Fragment<float>> images() const { return on_device.images(extent); }
  [[nodiscard]] const Fragment<float>& at(int y, int x, int view = 0) const {
    return fragments[extent.index(view, y, x)];
  }
  [[nodiscard]] int64_t covered() const {
    return std::ranges::count_if(fragments, [](const Fragment<float>& fragment) { return fragment.face >= 0; });
  }
};

/// Triangles of every size from a fraction of a pixel to more than the image, in front of the plain camera. They share
/// vertices at random, and some are degenerate.
inline Mesh random_soup(uint64_t seed, int faces, double nearest = 1) {
  Random random(seed);
  Mesh mesh;
  for (int32_t face = 0; face < faces; ++face) {
    const Vec3d centre{random.uniform(-2, 2), random.uniform(-2, 2), random.uniform(nearest, 4)};
    const double size = std::pow(10, random.uniform(-2.5, face % 16 == 0 ? 0.5 : -0.5));
    for (int k = 0; k < 3; ++k) {
      mesh.positions.push_back(centre +
                               Vec3d{random.uniform(-1, 1), random.uniform(-1, 1), random.uniform(-0.2, 0.2)} * size);
    }
    mesh.faces.push_back({3 * face, 3 * face + 1, 3 * face + 2});
    if (face % 7 == 0) mesh.faces.push_back({3 * face, 3 * face + 1, static_cast<int32_t>(random.below(3 * face + 3))});
  }
  return mesh;
}

}  // namespace penumbra::internal::test
