#include "penumbra/texture.h"

#include "compute/algorithm/scatter.cuh"
#include "compute/runtime/arguments.h"
#include "render/texture/footprint.h"

namespace penumbra::internal {
namespace {

/// The finer of a sample's levels, and the share of the next.
template <class T>
struct LevelMix {
  int level = 0;
  T coarse_share = 0;
};

/// A sample costs instructions more than reads, and most of them go to the choices. So the usual texture, a repeating
/// RGB one that is filtered trilinearly, has kernels of its own.
template <class T, class Footprint, bool usual>
struct Sampler {
  static constexpr int known_channels = usual ? 3 : 0;
  static constexpr int dimensions = Footprint::dimensions;

  TextureLevels levels;
  Table<const T> texels, mipmaps;
  Padding padding;
  bool v_up;
  Table<const T> coordinates, derivatives;
  Span<const T> bias;
  TextureFilter filter;
  /// [batches, samples]
  Items items;

  Sampler(const Texture<T>& texture, const TextureSamples<T>& samples)
      : levels(TextureLevels::of(texture)),
        texels(texture.texels, texture.channels),
        mipmaps(texture.mipmaps, texture.channels),
        padding(texture.padding),
        v_up(texture.layout == TextureLayout::v_up),
        coordinates(samples.coordinates, Footprint::dimensions),
        derivatives(samples.derivatives, 2 * Footprint::dimensions),
        bias(samples.bias),
        filter(samples.filter) {
    const int64_t each = samples.coordinates.size() / Footprint::dimensions / texture.batches;
    require(each <= INT32_MAX, "samples.coordinates", "a batch has more than 2^31");
    items = {texture.batches, static_cast<int>(each)};
    require_size("texture.mipmaps", texture.mipmaps.size(), levels.mipmap_texels() * texture.channels);
    require_size("samples.coordinates", samples.coordinates.size(), count() * Footprint::dimensions);
    require_size_or_none("samples.derivatives", samples.derivatives.size(), 2 * samples.coordinates.size());
    require_size_or_none("samples.bias", bias.size(), count());
  }

  [[nodiscard]] int64_t count() const { return int64_t{items.views} * items.size; }

  [[nodiscard]] PENUMBRA_HD Footprint footprint(int batch, int64_t sample) const {
    Coordinates<T> given{coordinates.template known<dimensions>().load(sample).xyz(), {}, {}};
    if (!derivatives.empty()) {
      const Vec4<T> low = derivatives.template known<2 * dimensions>().load(sample);
      const Vec4<T> high = Footprint::dimensions > 2 ? derivatives.load(sample, 4) : Vec4<T>{};
      given.along_x = {low.x, low.z, high.x};
      given.along_y = {low.y, low.w, high.y};
    }
    return {given, batch, usual ? Padding::repeat : padding, v_up};
  }

  [[nodiscard]] PENUMBRA_HD LevelMix<T> mix(int64_t sample, const Footprint& at) const {
    if (levels.count == 1) return {};
    T level = bias.empty() ? 0 : bias[sample];
    if (!derivatives.empty()) {
      // The background of an image has no size, and the root and the logarithm of 0 are slow.
      if (at.uv.along_x == Vec3<T>{} && at.uv.along_y == Vec3<T>{}) return {};
      level += Elongation<T>(at.uv, levels.size(0)).level();
    }
    level = level > 0 ? min(level, static_cast<T>(levels.count - 1)) : 0;
    const T whole = std::floor(level);
    return {static_cast<int>(whole), usual || filter == TextureFilter::trilinear ? level - whole : 0};
  }

  [[nodiscard]] PENUMBRA_HD Taps<T> taps(const Footprint& at, int level) const {
    return at.taps(levels.size(level), !usual && filter == TextureFilter::nearest);
  }

  PENUMBRA_HD void load(int level, const Taps<T>& at, int first, Vec4<T> (&values)[4]) const {
    const int32_t offset = level == 0 ? 0 : levels.first[level] - levels.first[1];
    const int32_t rows[4]{offset + at.texels[0], offset + at.texels[1], offset + at.texels[2], offset + at.texels[3]};
    const Table<const T> table = level == 0 ? texels : mipmaps;
    table.template known<known_channels>().load(rows, first, values);
  }
};

template <class T, class Footprint, bool usual>
struct Sample {
  Sampler<T, Footprint, usual> sampler;
  Table<T> out;

  PENUMBRA_HD void operator()(int64_t sample) const {
    const Table<T> values = out.template known<usual ? 3 : 0>();
    const Footprint at =
        sampler.footprint(sampler.items.views > 1 ? static_cast<int>(sample / sampler.items.size) : 0, sample);
    const LevelMix<T> mix = sampler.mix(sample, at);
    const Taps<T> fine = sampler.taps(at, mix.level);
    const Taps<T> coarse = mix.coarse_share > 0 ? sampler.taps(at, mix.level + 1) : fine;
    for (int first = 0; first < values.channels(); first += 4) {
      const auto filtered = [&](const Taps<T>& taps, int level) {
        Vec4<T> texels[4], sum{};
        sampler.load(level, taps, first, texels);
        unrolled<4>([&](int k) { sum = scale_add(taps.weights[k], texels[k], sum); });
        return sum;
      };
      Vec4<T> value = filtered(fine, mix.level);
      if (mix.coarse_share > 0) value = scale_add(mix.coarse_share, filtered(coarse, mix.level + 1) - value, value);
      values.store(sample, first, at.valid ? value : Vec4<T>{});
    }
  }
};

template <class T, class Footprint, bool usual>
struct SampleBackward {
  Sampler<T, Footprint, usual> sampler;
  Table<const T> given;
  Table<T> grad_coordinates, grad_derivatives, grad_bias;
  Update how;

  [[nodiscard]] PENUMBRA_HD Table<const T> grad_values() const { return given.template known<usual ? 3 : 0>(); }

  [[nodiscard]] PENUMBRA_HD Vec4<T> peek(const Item& item) const { return grad_values().load(item.flat); }

  PENUMBRA_HD bool select(const Item& item, const Vec4<T>& gradient, MeasuringSink<T>& /*sink*/) const {
    if (grad_values().channels() > 4 || !(gradient == Vec4<T>{})) return true;
    if (how == Update::write) write(item.flat, {}, 0);
    return false;
  }

  template <class Sink>
  PENUMBRA_HD void operator()(const Item& item, Sink& sink) const {
    const int64_t sample = item.flat;
    const Vec4<T> first_gradient = grad_values().load(sample);
    const Footprint at = sampler.footprint(item.view, sample);
    const bool pulls = item.live && at.valid;
    const bool moves = Sink::measures && !(grad_coordinates.empty() && grad_derivatives.empty() && grad_bias.empty());
    const LevelMix<T> mix = pulls ? sampler.mix(sample, at) : LevelMix<T>{};
    const int level_count = sink.any(mix.coarse_share > 0) ? 2 : 1;
    Vec2<T> grad_uv{};
    T grad_level = 0;
#pragma unroll 1
    for (int coarse = 0; coarse < level_count; ++coarse) {
      const bool active = coarse == 0 ? pulls : mix.coarse_share > 0;
      const int level = mix.level + (active ? coarse : 0);
      const T share = coarse == 0 ? 1 - mix.coarse_share : mix.coarse_share;
      const Taps<T> taps = sampler.taps(at, level);
      for (int first = 0; first < grad_values().channels(); first += 4) {
        const Vec4<T> gradient = first == 0 ? first_gradient : grad_values().load(sample, first);
        if (moves && active) {
          Vec4<T> texels[4];
          sampler.load(level, taps, first, texels);
          unrolled<4>([&](int k) {
            const T pull = dot(gradient, texels[k]);
            grad_uv = scale_add(pull * share, taps.slopes[k], grad_uv);
            grad_level = std::fma(coarse == 0 ? -pull : pull, taps.weights[k], grad_level);
          });
        }
        RowTerms<T, 4> terms;
        unrolled<4>([&](int k) {
          terms.rows[k] = active && taps.weights[k] != 0 ? sampler.levels.first[level] + taps.texels[k] : -1;
          terms.values[k] = gradient * (share * taps.weights[k]);
        });
        sink.add(terms, first);
      }
    }
    if (!moves || !item.live) return;
    if (!(mix.coarse_share > 0)) grad_level = 0;
    Coordinates<T> by{{grad_uv.x, grad_uv.y, 0}, {}, {}};
    if (grad_level != 0 && !sampler.derivatives.empty())
      Elongation<T>(at.uv, sampler.levels.size(0)).backward(grad_level, by);
    write(sample, pulls ? at.backward(by) : Coordinates<T>{}, grad_level);
  }

  PENUMBRA_HD void write(int64_t sample, const Coordinates<T>& by, T grad_level) const {
    grad_coordinates.template known<Footprint::dimensions>().update(how, sample, 0, padded(by.at));
    grad_derivatives.update(how, sample, 0, {by.along_x.x, by.along_y.x, by.along_x.y, by.along_y.y});
    if (Footprint::dimensions > 2) grad_derivatives.update(how, sample, 4, {by.along_x.z, by.along_y.z, 0, 0});
    grad_bias.update(how, sample, 0, {grad_level, 0, 0, 0});
  }
};

/// Calls `use` with the Sampler for the texture's layout.
template <class T, class Use>
void with_sampler(const Texture<T>& texture, const TextureSamples<T>& samples, const Use& use) {
  if (texture.layout == TextureLayout::cube) return use(Sampler<T, CubeFootprint<T>, false>(texture, samples));
  if constexpr (std::is_same_v<T, float>) {
    if (texture.channels == 3 && texture.padding == Padding::repeat && samples.filter == TextureFilter::trilinear)
      return use(Sampler<T, FlatFootprint<T>, true>(texture, samples));
  }
  use(Sampler<T, FlatFootprint<T>, false>(texture, samples));
}

template <class T>
void write_samples(const Device& device, const Texture<T>& texture, const TextureSamples<T>& samples, Span<T> values) {
  with_sampler(texture, samples, [&]<class Footprint, bool usual>(const Sampler<T, Footprint, usual>& sampler) {
    require_size("values", values.size(), sampler.count() * texture.channels);
    for_each(device, "sample texture", sampler.count(),
             Sample<T, Footprint, usual>{sampler, {values, texture.channels}});
  });
}

}  // namespace

template <class T>
void texture_gradients(const Device& device, const Texture<T>& texture, const TextureSamples<T>& samples,
                       In<T> grad_values, const TextureGradients<T>& gradients, Update how, Scratch& scratch) {
  with_sampler(texture, samples, [&]<class Footprint, bool usual>(const Sampler<T, Footprint, usual>& sampler) {
    const int channels = texture.channels;
    const TextureLevels& levels = sampler.levels;
    require_size("grad_values", grad_values.size(), sampler.count() * channels);
    require_size_or_none("gradients.texels", gradients.texels.size(), texture.texels.size());
    require_size_or_none("gradients.coordinates", gradients.coordinates.size(), samples.coordinates.size());
    require_size_or_none("gradients.derivatives", gradients.derivatives.size(), samples.derivatives.size());
    require_size_or_none("gradients.bias", gradients.bias.size(), samples.bias.size());
    require_size_or_none("gradients.mipmaps", gradients.mipmaps.size(), texture.mipmaps.size());
    require(gradients.mipmaps.empty() || !gradients.texels.empty(), "gradients.texels", "is needed with the mip-maps'");
    Lease lease(device, scratch);
    const RowSums<T> sums(lease, gradients.texels.empty() ? 0 : levels.first[levels.count], channels, sampler.items);
    scatter(lease, "sample texture backward", sums,
            SampleBackward<T, Footprint, usual>{sampler,
                                                {grad_values, channels},
                                                {gradients.coordinates, Footprint::dimensions},
                                                {gradients.derivatives, 2 * Footprint::dimensions},
                                                {gradients.bias, 1},
                                                how});
    if (gradients.texels.empty()) return;
    if (gradients.mipmaps.empty()) return flush_through_levels(lease, levels, sums, gradients.texels, how);
    sums.flush(device, gradients.texels, channels, how);
    sums.flush(device, gradients.mipmaps, channels, how, levels.first[1]);
  });
}

template decltype(texture_gradients<float>) texture_gradients<float>;
template decltype(texture_gradients<double>) texture_gradients<double>;

}  // namespace penumbra::internal

namespace penumbra {

using namespace internal;

template <class T>
void sample_texture(const Device& device, const Texture<T>& texture, const TextureSamples<T>& samples, Out<T> values,
                    Scratch& /*scratch*/) {
  write_samples(device, texture, samples, values);
}

template <class T>
void sample_texture_backward(const Device& device, const Texture<T>& texture, const TextureSamples<T>& samples,
                             In<T> grad_values, const TextureGradients<T>& gradients, Scratch& scratch) {
  texture_gradients(device, texture, samples, grad_values, gradients, Update::add, scratch);
}

template decltype(sample_texture<float>) sample_texture<float>;
template decltype(sample_texture<double>) sample_texture<double>;
template decltype(sample_texture_backward<float>) sample_texture_backward<float>;
template decltype(sample_texture_backward<double>) sample_texture_backward<double>;

}  // namespace penumbra
