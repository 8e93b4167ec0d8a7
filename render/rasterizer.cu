#include "render/rasterizer.h"

#include "compute/streaming.h"
#include "render/surface.h"
#include "render/tile_pass.cuh"

namespace penumbra {
namespace {

struct Resolve {
  MeshView<float> mesh;
  Span<const Projection<float>> cameras;
  Images<Fragment<float>> out;

  [[nodiscard]] PENUMBRA_HD Face fetch(uint64_t key) const { return key != 0 ? mesh.faces[face_of(key)] : Face{}; }

  PENUMBRA_HD void operator()(int view, int y, int x, uint64_t key, const Face& face) const {
    Fragment<float> fragment{face_of(key), 0, 0, 0};
    if (key != 0) {
      const SurfacePoint<float> point(cameras[view], mesh.positions, face, x, y);
      fragment = {fragment.face, point.weights.y, point.weights.z, point.depth};
    }
    store_streaming(&out(view, y, x), fragment);
  }
};

template <class T>
struct FragmentBackward {
  MeshView<T> mesh;
  Span<const Projection<T>> cameras;
  Images<const Fragment<T>> fragments;
  Images<const Vec3<T>> grad_fragments;
  FixedAdder sums;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    const int32_t number = fragments(view, y, x).face;
    if (number < 0) return;
    const Face face = mesh.faces[number];
    const Vec3<T> gradient = grad_fragments(view, y, x);
    const SurfacePoint<T> point(cameras[view], mesh.positions, face, x, y);
    const Vec3<T> pull = point.backward(cameras[view], {0, gradient.x, gradient.y}, gradient.z);
    for (int k = 0; k < 3; ++k) sums.add(face[k], pull * point.weights[k]);
  }
};

}  // namespace

void Rasterizer::rasterize(const Device& device, MeshView<float> mesh, Span<const Projection<float>> cameras,
                           Images<Fragment<float>> out, Culling culling) const {
  // The CPU takes about a view a thread, and reads its keys while they are in the cache.
  constexpr int least_pixels = 1 << 18;
  const Extent all = out.extent;
  const int group =
      device.is_cuda() ? all.views : device.threads() * divide_up(least_pixels, max(all.height * all.width, 1));
  for (int first = 0; first < all.views; first += group) {
    const Images<Fragment<float>> part{&out(first, 0, 0), {min(group, all.views - first), all.height, all.width}};
    const Span<const Projection<float>> own = cameras.subspan(first, part.extent.views);
    take_keys(device, "resolve", depth_.draw(device, mesh, own, part.extent, culling), Resolve{mesh, own, part});
  }
}

template <class T>
void rasterize_backward(const Device& device, MeshView<T> mesh, Span<const Projection<T>> cameras,
                        Images<const Fragment<T>> fragments, Images<const Vec3<T>> grad_fragments,
                        const FixedSums& sums, Span<Vec3<T>> grad_positions) {
  sums.accumulate(device, [&](FixedAdder adder) {
    for_each_pixel(device, "rasterize backward", fragments.extent,
                   FragmentBackward<T>{mesh, cameras, fragments, grad_fragments, adder});
  });
  sums.flush(device, grad_positions.template as<T>());
}

template void rasterize_backward(const Device&, MeshView<float>, Span<const Projection<float>>,
                                 Images<const Fragment<float>>, Images<const Vec3f>, const FixedSums&, Span<Vec3f>);
template void rasterize_backward(const Device&, MeshView<double>, Span<const Projection<double>>,
                                 Images<const Fragment<double>>, Images<const Vec3d>, const FixedSums&, Span<Vec3d>);

}  // namespace penumbra
