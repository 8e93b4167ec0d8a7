#include "render/texture/texture_cubes.h"

#include "compute/algorithm/scatter.cuh"
#include "image/sampling.h"
#include "render/raster/drawing.h"

namespace penumbra::internal {
namespace {

/// Calls `use(int64_t texel, float weight)` for the eight texels around a fragment.
template <class Use>
PENUMBRA_HD void for_each_tap(const Fragment<float>& fragment, int side, const Use& use) {
  // The published sampler stops this far short of the last texel.
  constexpr float margin = 1e-4F;
  const auto last = static_cast<float>(side - 1);
  const Vec3f position = fragment.weights() * last;
  AxisTaps<float> axes[3];
  for (int k = 0; k < 3; ++k) axes[k] = axis_taps(min(position[k], last - margin), side, Padding::border);
  for (int corner = 0; corner < 8; ++corner) {
    int64_t texel = fragment.face;
    float weight = 1;
    for (int k = 0; k < 3; ++k) {
      texel = texel * side + axes[k].index[corner >> k & 1];
      weight *= axes[k].weight[corner >> k & 1];
    }
    use(texel, weight);
  }
}

struct SampleCubes {
  Images<const Fragment<float>> fragments;
  Rows faces;
  Span<const Vec3f> cubes;
  int side;
  Images<Vec3f> out;

  PENUMBRA_HD void operator()(int64_t pixel) const {
    const Fragment<float> fragment = fragments[pixel];
    Vec3f color{};
    if (faces.has(fragment.face)) {
      for_each_tap(fragment, side, [&](int64_t texel, float weight) { color += cubes[texel] * weight; });
    }
    out[pixel] = color;
  }
};

struct ScatterToCubes {
  Images<const Fragment<float>> fragments;
  Rows faces;
  Images<const Vec3f> grad_color;
  int side;

  [[nodiscard]] PENUMBRA_HD int32_t peek(const Item& item) const { return fragments[item.flat].face; }
  PENUMBRA_HD bool select(const Item& /*item*/, int32_t face, MeasuringSink<float>& /*sink*/) const {
    return faces.has(face);
  }

  template <class Sink>
  PENUMBRA_HD void operator()(const Item& item, Sink& sink) const {
    const Vec4f gradient = padded(grad_color[item.flat]);
    for_each_tap(item.live ? fragments[item.flat] : Fragment<float>{}, side, [&](int64_t texel, float weight) {
      sink.add(RowTerms<float, 1>{{item.live ? static_cast<int32_t>(texel) : -1}, {gradient * weight}});
    });
  }
};

Rows checked_faces(const Device& device, const TextureCubes& cubes, Images<const Fragment<float>> fragments) {
  // Its cube must not overflow.
  constexpr int largest_side = 1 << 20;
  require(cubes.side > 0 && cubes.side <= largest_side, "cubes.side", "must be from 1 to 2^20");
  const int64_t texels = int64_t{cubes.side} * cubes.side * cubes.side;
  require(cubes.colors.size() % texels == 0, "cubes.colors", "must be [faces, side, side, side]");
  require_images("fragments", fragments, fragments.extent);
  return fragment_faces(device, cubes.colors.size() / texels);
}

}  // namespace

void sample_cubes(const Device& device, const TextureCubes& cubes, ImagesIn<Fragment<float>> fragments,
                  ImagesOut<Vec3f> image, Scratch& /*scratch*/) {
  const Rows faces = checked_faces(device, cubes, fragments);
  require_images("image", image, fragments.extent);
  for_each(device, "sample cubes", fragments.extent.pixels(),
           SampleCubes{fragments, faces, cubes.colors, cubes.side, image});
  throw_fault(device);
}

void sample_cubes_backward(const Device& device, const TextureCubes& cubes, ImagesIn<Fragment<float>> fragments,
                           ImagesIn<Vec3f> grad_image, Out<Vec3f> grad_colors, Scratch& scratch) {
  const Rows faces = checked_faces(device, cubes, fragments);
  require_images("grad_image", grad_image, fragments.extent);
  require_size_or_none("grad_colors", grad_colors.size(), cubes.colors.size());
  if (grad_colors.empty()) return;
  Lease lease(device, scratch);
  const RowSums<float> sums(lease, grad_colors.size(), 3, Items::of(fragments.extent));
  scatter(lease, "scatter to cubes", sums, ScatterToCubes{fragments, faces, grad_image, cubes.side});
  sums.flush(device, grad_colors.as<float>(), 3, Update::add);
  throw_fault(device);
}

}  // namespace penumbra::internal
