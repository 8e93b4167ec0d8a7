#include "render/raster/rasterizer.h"

#include <atomic>

#include "compute/kernel/streaming.h"
#include "render/raster/surface.h"
#include "render/raster/tile_pass.cuh"

namespace penumbra::internal {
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

  /// Lays the corners out with an array for each number, so that the compiler vectorises the maths.
  void read_run(int view, int y, int left, int count, const uint64_t* keys) const {
    constexpr int most = DepthKeys::tile_side;
    float corners[9][most];
    for (int i = 0; i < most; ++i) {
      const Face face = mesh.faces[i < count ? max(face_of(keys[i]), 0) : 0];
      unrolled<9>([&](int k) { corners[k][i] = mesh.positions[face[k / 3]][k % 3]; });
    }
    float u[most];
    float v[most];
    float depth[most];
    Projection<float> camera = cameras[view];
    const auto solve = [&](bool orthographic) {
      camera.orthographic = orthographic;
      for (int i = 0; i < most; ++i) {
        const auto corner = [&](int k) { return Vec3f{corners[k][i], corners[k + 1][i], corners[k + 2][i]}; };
        const SurfacePoint<float> point(camera, {{corner(0), corner(3), corner(6)}}, left + i, y);
        u[i] = point.weights.y;
        v[i] = point.weights.z;
        depth[i] = point.depth;
      }
    };
    // GCC vectorises the loop only where the kind of camera is a constant.
    if (camera.orthographic) {
      solve(true);
    } else {
      solve(false);
    }
    for (int i = 0; i < count; ++i) {
      const Fragment<float> hit{face_of(keys[i]), u[i], v[i], depth[i]};
      store_streaming(&out(view, y, left + i), keys[i] != 0 ? hit : Fragment<float>{-1, 0, 0, 0});
    }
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
  const Extent all = out.extent;
  if (device.is_cuda() || all.views < 2 * device.threads())
    return take_keys(device, "resolve", depth_.draw(device, mesh, cameras, all, culling), Resolve{mesh, cameras, out});
  // Each thread draws view after view in one image of the depth buffer, and reads it while it is in the cache.
  const Device alone = Device::cpu(1);
  const Extent one{1, all.height, all.width};
  std::atomic<int> next = 0;
  parallel_for(device.threads(), device.threads(), [&](int64_t thread) {
    for (int view = next++; view < all.views; view = next++) {
      const Span<const Projection<float>> camera = cameras.subspan(view, 1);
      take_keys(alone, "resolve", depth_.draw(alone, mesh, camera, one, culling, static_cast<int>(thread)),
                Resolve{mesh, camera, {&out(view, 0, 0), one}});
    }
  });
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

}  // namespace penumbra::internal
