#include "render/texture/texture_cubes.h"

#include "compute/kernel/for_each.cuh"
#include "image/sampling.h"
#include "penumbra/error.h"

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
  Span<const Vec3f> cubes;
  int side;
  Images<Vec3f> out;

  PENUMBRA_HD void operator()(int64_t pixel) const {
    const Fragment<float> fragment = fragments[pixel];
    Vec3f color{};
    if (fragment.face >= 0) {
      for_each_tap(fragment, side, [&](int64_t texel, float weight) { color += cubes[texel] * weight; });
    }
    out[pixel] = color;
  }
};

struct ScatterToCubes {
  Images<const Fragment<float>> fragments;
  Images<const Vec3f> grad_color;
  int side;
  FixedAdder sums;

  PENUMBRA_HD void operator()(int64_t pixel) const {
    const Fragment<float> fragment = fragments[pixel];
    if (fragment.face < 0) return;
    const Vec3f gradient = grad_color[pixel];
    for_each_tap(fragment, side, [&](int64_t texel, float weight) { sums.add(texel, gradient * weight); });
  }
};

}  // namespace

TextureCubes::TextureCubes(const Device& device, int64_t faces, int side) : side_(side) {
  if (side < 1) throw Error("a texture cube needs at least one texel a side, not " + std::to_string(side));
  sums_ = FixedSums(device, 3 * faces * side * side * side);
}

void TextureCubes::sample(const Device& device, Images<const Fragment<float>> fragments, Span<const Vec3f> cubes,
                          Images<Vec3f> out) const {
  for_each(device, "sample cubes", fragments.extent.pixels(), SampleCubes{fragments, cubes, side_, out});
}

void TextureCubes::sample_backward(const Device& device, Images<const Fragment<float>> fragments,
                                   Images<const Vec3f> grad_color, Span<Vec3f> grad_cubes) const {
  sums_.set_bound_from(device, grad_color.span().as<const float>());
  for_each(device, "scatter to cubes", fragments.extent.pixels(),
           ScatterToCubes{fragments, grad_color, side_, sums_.adder()});
  sums_.flush(device, grad_cubes.as<float>());
}

}  // namespace penumbra::internal
