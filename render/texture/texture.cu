#include "render/texture/texture.h"

#include "compute/kernel/for_each.cuh"

namespace penumbra::internal {
namespace {

/// The part of coarse cell `coarse` that fine cell `fine` takes up, where both axes span the same length.
template <class T>
PENUMBRA_HD T overlap(int fine, int fine_size, int coarse, int coarse_size) {
  const int64_t start = max(int64_t{fine} * coarse_size, int64_t{coarse} * fine_size);
  const int64_t end = min(int64_t{fine + 1} * coarse_size, int64_t{coarse + 1} * fine_size);
  return static_cast<T>(end - start) / static_cast<T>(fine_size);
}

/// The first and last cells of an axis of `other_size` cells that meet `cell` of an axis of `size`.
PENUMBRA_HD Vec2i cells_met(int cell, int size, int other_size) {
  return {static_cast<int>(int64_t{cell} * other_size / size),
          static_cast<int>((int64_t{cell + 1} * other_size - 1) / size)};
}

template <class T>
PENUMBRA_HD void store(Span<Vec3<T>> texels, int64_t index, Vec3<T> color) {
  texels[index] = color;
}

PENUMBRA_HD void store(SrgbTexels texels, int64_t index, Vec3f color) { texels.bytes[index] = to_srgb_bytes(color, 1); }

template <class T, class Texels>
struct Shrink {
  MipLevel fine, coarse;
  Texels texels;

  PENUMBRA_HD void operator()(int /*view*/, int y, int x) const {
    const Vec2i rows = cells_met(y, coarse.height, fine.height);
    const Vec2i columns = cells_met(x, coarse.width, fine.width);
    Vec3<T> sum{};
    for (int row = rows.x; row <= rows.y; ++row) {
      const T row_share = overlap<T>(row, fine.height, y, coarse.height);
      for (int column = columns.x; column <= columns.y; ++column) {
        sum += texels[fine.index(row, column)] * (row_share * overlap<T>(column, fine.width, x, coarse.width));
      }
    }
    store(texels, coarse.index(y, x), sum);
  }
};

template <class T>
struct ShrinkBackward {
  MipLevel fine, coarse;
  Span<Vec3<T>> gradient;

  PENUMBRA_HD void operator()(int /*view*/, int y, int x) const {
    const Vec2i rows = cells_met(y, fine.height, coarse.height);
    const Vec2i columns = cells_met(x, fine.width, coarse.width);
    for (int row = rows.x; row <= rows.y; ++row) {
      const T row_share = overlap<T>(y, fine.height, row, coarse.height);
      for (int column = columns.x; column <= columns.y; ++column) {
        gradient[fine.index(y, x)] +=
            gradient[coarse.index(row, column)] * (row_share * overlap<T>(x, fine.width, column, coarse.width));
      }
    }
  }
};

template <class T, class Texels>
void shrink_all(const Device& device, MipLevel level, Texels texels) {
  for (; !level.is_last(); level = level.next()) {
    const MipLevel coarse = level.next();
    for_each_pixel(device, "mipmaps", {1, coarse.height, coarse.width}, Shrink<T, Texels>{level, coarse, texels});
  }
}

template <class T>
PENUMBRA_HD T level_of(const TextureSamples<T>& samples, int64_t index) {
  return samples.levels.empty() ? 0 : samples.levels[index];
}

template <class T>
struct Sample {
  TextureSamples<T> samples;
  Span<Vec3<T>> colors;

  PENUMBRA_HD void operator()(int64_t index) const {
    colors[index] = texture_color(samples.texture, samples.texels, samples.uvs[index], level_of(samples, index));
  }
};

template <class T>
struct SampleBackward {
  TextureSamples<T> samples;
  Span<const Vec3<T>> grad_colors;
  /// Without cells if the texels' gradient is not wanted.
  FixedAdder grad_texels;
  Span<Vec2<T>> grad_uvs;

  PENUMBRA_HD void operator()(int64_t index) const {
    const Vec3<T> gradient = grad_colors[index];
    Vec2<T> grad_uv{};
    for_each_texture_tap(samples.texture, samples.uvs[index], level_of(samples, index),
                         [&](int64_t texel, T weight, Vec2<T> slope) {
                           if (grad_texels.cells != nullptr) grad_texels.add(texel, gradient * weight);
                           if (!grad_uvs.empty()) grad_uv += slope * dot(gradient, samples.texels[texel]);
                         });
    if (!grad_uvs.empty()) grad_uvs[index] += grad_uv;
  }
};

}  // namespace

template <class T>
void build_mipmaps(const Device& device, MipLevel texture, Span<Vec3<T>> texels) {
  shrink_all<T>(device, texture, texels);
}

void build_mipmaps(const Device& device, MipLevel texture, SrgbTexels texels) {
  shrink_all<float>(device, texture, texels);
}

template <class T>
void build_mipmaps_backward(const Device& device, MipLevel texture, Span<Vec3<T>> grad_texels) {
  if (texture.is_last()) return;
  build_mipmaps_backward(device, texture.next(), grad_texels);
  for_each_pixel(device, "mipmaps backward", {1, texture.height, texture.width},
                 ShrinkBackward<T>{texture, texture.next(), grad_texels});
}

template <class T>
void sample_texture(const Device& device, const TextureSamples<T>& samples, Span<Vec3<T>> colors) {
  for_each(device, "sample texture", samples.uvs.size(), Sample<T>{samples, colors});
}

template <class T>
void sample_texture_backward(const Device& device, const TextureSamples<T>& samples, Span<const Vec3<T>> grad_colors,
                             const FixedSums& sums, Span<Vec3<T>> grad_texels, Span<Vec2<T>> grad_uvs) {
  const bool by_texels = !grad_texels.empty();
  if (by_texels) sums.set_bound_from(device, grad_colors.template as<const T>());
  for_each(device, "sample texture backward", samples.uvs.size(),
           SampleBackward<T>{samples, grad_colors, by_texels ? sums.adder() : FixedAdder{}, grad_uvs});
  if (by_texels) sums.flush(device, grad_texels.template as<T>());
}

template void build_mipmaps(const Device&, MipLevel, Span<Vec3f>);
template void build_mipmaps(const Device&, MipLevel, Span<Vec3d>);
template void build_mipmaps_backward(const Device&, MipLevel, Span<Vec3f>);
template void build_mipmaps_backward(const Device&, MipLevel, Span<Vec3d>);
template void sample_texture(const Device&, const TextureSamples<float>&, Span<Vec3f>);
template void sample_texture(const Device&, const TextureSamples<double>&, Span<Vec3d>);
template void sample_texture_backward(const Device&, const TextureSamples<float>&, Span<const Vec3f>, const FixedSums&,
                                      Span<Vec3f>, Span<Vec2f>);
template void sample_texture_backward(const Device&, const TextureSamples<double>&, Span<const Vec3d>, const FixedSums&,
                                      Span<Vec3d>, Span<Vec2d>);

}  // namespace penumbra::internal
