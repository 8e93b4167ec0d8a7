#include "compute/algorithm/fixed_sum.h"
#include "compute/kernel/for_each.cuh"
#include "penumbra/antialias.h"
#include "render/antialias/boundary.h"

namespace penumbra::internal {
namespace {

struct EdgeGradient {
  WorldVertices<float> source;
  Rows faces;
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
    if (!faces.has(number)) return;
    const Projection<float> camera = source.cameras[view];
    const Span<const Vec3f> positions = source.vertices(view);
    const SurfacePoint<float> point(camera, positions, source.faces[number], x, y);
    const PixelSurface own(camera, number, source.faces[number], point);
    BoundaryPull pull;
    for (int side = 0; side < 4; ++side) {
      const Vec2i at = Vec2i{x, y} + side_offset(side);
      if (at.x < 0 || at.y < 0 || at.x >= camera.width || at.y >= camera.height) continue;
      const int32_t face = fragments(view, at.y, at.x).face;
      if (face == number) continue;
      const PixelSurface other = !faces.has(face) ? PixelSurface{}
                                                  : PixelSurface(camera, face, source.faces[face],
                                                                 {camera, positions, source.faces[face], at.x, at.y});
      pull.add(camera, pixel_width(camera), own, other, side,
               [&] { return gain(fragments.extent.index(view, y, x), fragments.extent.index(view, at.y, at.x)); });
    }
    const Vec3f gradient = point.backward(camera, {}, pull.grad_depth, pull.grad_motion);
    for (int k = 0; k < 3; ++k) sums.add(view * source.view_stride + own.corners[k], gradient * point.weights[k]);
  }
};

}  // namespace

}  // namespace penumbra::internal

namespace penumbra {

using namespace internal;

void edge_gradient(const Device& device, const Drawing<float>& drawing, ImagesIn<Fragment<float>> fragments,
                   In<float> image, In<float> grad_image, const DrawingGradients<float>& gradients, Scratch& scratch) {
  require_images("fragments", fragments, fragments.extent);
  const int64_t channels = image.size() / max<int64_t>(fragments.extent.pixels(), 1);
  require_size("image", image.size(), fragments.extent.pixels() * max<int64_t>(channels, 1));
  require_size("grad_image", grad_image.size(), image.size());
  require_size_or_none("gradients.positions", gradients.positions.size(), drawing.mesh.positions.size());
  if (gradients.positions.empty()) return;
  Lease lease(device, scratch);
  const WorldVertices<float> source = source_of(checked(lease, drawing, fragments.extent));
  const Rows faces = fragment_faces(device, source.faces.size());
  const FixedSums sums(lease, 3 * gradients.positions.size());
  sums.accumulate(device, [&](FixedAdder adder) {
    for_each_pixel(device, "edge gradient", fragments.extent,
                   EdgeGradient{source, faces, fragments, image, grad_image, channels, adder});
  });
  sums.flush(device, gradients.positions.as<float>());
  throw_fault(device);
}

}  // namespace penumbra
