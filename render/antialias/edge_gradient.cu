#include "render/antialias/edge_gradient.h"

#include "compute/kernel/for_each.cuh"
#include "render/antialias/boundary.h"

namespace penumbra::internal {
namespace {

struct EdgeGradient {
  MeshView<float> mesh;
  Span<const Projection<float>> cameras;
  Images<const Fragment<float>> fragments;
  Span<const float> image, grad_image;
  int64_t channels;
  FixedAdder sums;

  [[nodiscard]] PENUMBRA_HD float gain(int64_t from, int64_t to) const {
    float sum = 0;
    for (int64_t own = from * channels, other = to * channels; own < (from + 1) * channels; ++own, ++other) {
      sum += (grad_image[own] + grad_image[other]) * (image[own] - image[other]);
    }
    return sum / 2;
  }

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    const int32_t number = fragments(view, y, x).face;
    if (number < 0) return;
    const Projection<float> camera = cameras[view];
    const SurfacePoint<float> point(camera, mesh.positions, mesh.faces[number], x, y);
    const PixelSurface own(camera, number, mesh.faces[number], point);
    BoundaryPull pull;
    for (int side = 0; side < 4; ++side) {
      const Vec2i at = Vec2i{x, y} + side_offset(side);
      if (at.x < 0 || at.y < 0 || at.x >= camera.width || at.y >= camera.height) continue;
      const int32_t face = fragments(view, at.y, at.x).face;
      if (face == number) continue;
      const PixelSurface other = face < 0 ? PixelSurface{}
                                          : PixelSurface(camera, face, mesh.faces[face],
                                                         {camera, mesh.positions, mesh.faces[face], at.x, at.y});
      pull.add(camera, pixel_width(camera), own, other, side,
               [&] { return gain(fragments.extent.index(view, y, x), fragments.extent.index(view, at.y, at.x)); });
    }
    const Vec3f gradient = point.backward(camera, {}, pull.grad_depth, pull.grad_motion);
    for (int k = 0; k < 3; ++k) sums.add(own.corners[k], gradient * point.weights[k]);
  }
};

}  // namespace

void edge_gradient(const Device& device, MeshView<float> mesh, Span<const Projection<float>> cameras,
                   Images<const Fragment<float>> fragments, Span<const float> image, Span<const float> grad_image,
                   const FixedSums& sums, Span<Vec3f> grad_positions) {
  const int64_t channels = image.size() / max<int64_t>(fragments.extent.pixels(), 1);
  sums.accumulate(device, [&](FixedAdder adder) {
    for_each_pixel(device, "edge gradient", fragments.extent,
                   EdgeGradient{mesh, cameras, fragments, image, grad_image, channels, adder});
  });
  sums.flush(device, grad_positions.as<float>());
}

}  // namespace penumbra::internal
