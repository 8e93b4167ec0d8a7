#include "penumbra/texture.h"

#include "compute/algorithm/fixed_sum.h"
#include "compute/kernel/for_each.cuh"
#include "compute/runtime/arguments.h"
#include "render/texture/mipmaps.h"

namespace penumbra::internal {
namespace {

template <class T>
struct Sampler {
  /// With all its levels, if the samples have any.
  Texture<T> texture;
  TextureSamples<T> samples;

  /// Calls `visit(first element, weight, derivative of the weight by uv)` for each texel of a sample.
  template <class Visit>
  PENUMBRA_HD void for_each_tap(int64_t sample, const Visit& visit) const {
    const T level = samples.levels.empty() ? 0 : samples.levels[sample];
    for_each_texture_tap(
        {texture.width, texture.height}, samples.uvs[sample], level, texture.padding,
        [&](int64_t texel, T weight, Vec2<T> slope) { visit(texel * texture.channels, weight, slope); });
  }
};

template <class T>
Sampler<T> checked_sampler(Lease& lease, Texture<T> texture, const TextureSamples<T>& samples) {
  const MipLevel first{texture.width, texture.height};
  require(min(texture.width, min(texture.height, texture.channels)) > 0, "texture", "every size must be at least 1");
  require_size("texture.texels", texture.texels.size(), first.size() * texture.channels);
  require_size_or_none("samples.levels", samples.levels.size(), samples.uvs.size());
  if (!samples.levels.empty()) {
    const Span<T> chain = lease.take<T>(first.chain_end() * texture.channels);
    copy(lease.device(), texture.texels, chain);
    build_mipmaps(lease.device(), first, texture.channels, chain);
    texture.texels = chain;
  }
  return {texture, samples};
}

template <class T>
struct Sample {
  Sampler<T> sampler;
  Span<T> values;

  PENUMBRA_HD void operator()(int64_t index) const {
    const Texture<T>& texture = sampler.texture;
    const int64_t channel = index % texture.channels;
    T sum = 0;
    sampler.for_each_tap(index / texture.channels, [&](int64_t first, T weight, Vec2<T>) {
      sum = std::fma(weight, texture.texels[first + channel], sum);
    });
    values[index] = sum;
  }
};

template <class T>
struct SampleBackward {
  Sampler<T> sampler;
  Span<const T> grad_values;
  /// Without cells if the texels' gradient is not wanted.
  FixedAdder grad_texels;
  Span<Vec2<T>> grad_uvs;

  PENUMBRA_HD void operator()(int64_t sample) const {
    const Texture<T>& texture = sampler.texture;
    Vec2<T> grad_uv{};
    sampler.for_each_tap(sample, [&](int64_t first, T weight, Vec2<T> slope) {
      for (int channel = 0; channel < texture.channels; ++channel) {
        const T gradient = grad_values[sample * texture.channels + channel];
        if (grad_texels.cells != nullptr) grad_texels.add(first + channel, gradient * weight);
        if (!grad_uvs.empty()) grad_uv += slope * (gradient * texture.texels[first + channel]);
      }
    });
    if (!grad_uvs.empty()) grad_uvs[sample] += grad_uv;
  }
};

template <class T>
struct AddInto {
  Span<const T> from;
  Span<T> to;
  PENUMBRA_HD void operator()(int64_t index) const { to[index] += from[index]; }
};

}  // namespace
}  // namespace penumbra::internal

namespace penumbra {

using namespace internal;

template <class T>
void sample_texture(const Device& device, const Texture<T>& texture, const TextureSamples<T>& samples, Out<T> values,
                    Scratch& scratch) {
  Lease lease(device, scratch);
  const Sampler<T> sampler = checked_sampler(lease, texture, samples);
  require_size("values", values.size(), samples.uvs.size() * texture.channels);
  for_each(device, "sample texture", values.size(), Sample<T>{sampler, values});
}

template <class T>
void sample_texture_backward(const Device& device, const Texture<T>& texture, const TextureSamples<T>& samples,
                             In<T> grad_values, const TextureGradients<T>& gradients, Scratch& scratch) {
  Lease lease(device, scratch);
  const Sampler<T> sampler = checked_sampler(lease, texture, samples);
  require_size("grad_values", grad_values.size(), samples.uvs.size() * texture.channels);
  require_size_or_none("gradients.texels", gradients.texels.size(), texture.texels.size());
  require_size_or_none("gradients.uvs", gradients.uvs.size(), samples.uvs.size());
  const FixedSums sums(lease, gradients.texels.empty() ? 0 : sampler.texture.texels.size());
  if (sums.size() > 0) sums.measure(device, grad_values);
  for_each(device, "sample texture backward", samples.uvs.size(),
           SampleBackward<T>{sampler, grad_values, sums.adder(), gradients.uvs});
  if (sums.size() == gradients.texels.size()) return sums.flush(device, gradients.texels);
  const Span<T> chain = lease.take<T>(sums.size());
  clear(device, chain);
  sums.flush(device, chain);
  build_mipmaps_backward(device, {texture.width, texture.height}, texture.channels, chain);
  for_each(device, "add texels", gradients.texels.size(), AddInto<T>{chain, gradients.texels});
}

template decltype(sample_texture<float>) sample_texture<float>;
template decltype(sample_texture<double>) sample_texture<double>;
template decltype(sample_texture_backward<float>) sample_texture_backward<float>;
template decltype(sample_texture_backward<double>) sample_texture_backward<double>;

}  // namespace penumbra
