#include "render/rasterizer.h"

#include "render/surface.h"
#include "render/tile_pass.cuh"

namespace penumbra {
namespace {

struct Resolve {
  MeshView<float> mesh;
  Span<const Projection<float>> cameras;
  Images<Fragment<float>> out;

  PENUMBRA_HD void operator()(int view, int y, int x, uint64_t key) const {
    Fragment<float> fragment{face_of(key), 0, 0, 0};
    if (key != 0) {
      const SurfacePoint<float> point(cameras[view], mesh.positions, mesh.faces[fragment.face], x, y);
      fragment = {fragment.face, point.weights.y, point.weights.z, point.depth};
    }
#ifdef __CUDA_ARCH__
    // Streamed, so that the image does not push the keys and the mesh out of the cache.
    __stcs(reinterpret_cast<float4*>(&out(view, y, x)),
           {__int_as_float(fragment.face), fragment.u, fragment.v, fragment.depth});
#else
    out(view, y, x) = fragment;
#endif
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
  take_keys(device, "resolve", depth_.draw(device, mesh, cameras, out.extent, culling), Resolve{mesh, cameras, out});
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
