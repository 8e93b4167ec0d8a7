#include "render/texture/mipmaps.h"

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

/// Texels of several numbers, which are taken a channel at a time.
template <class T>
struct Channels {
  Span<T> values;
  int count;

  PENUMBRA_HD T& operator()(int64_t texel, int channel) const { return values[texel * count + channel]; }
};

template <class T>
PENUMBRA_HD T load(const Channels<T>& texels, int64_t index, int channel) {
  return texels(index, channel);
}
template <class T>
PENUMBRA_HD void store(const Channels<T>& texels, int64_t index, int channel, T value) {
  texels(index, channel) = value;
}

PENUMBRA_HD Vec3f load(const SrgbTexels& texels, int64_t index, int /*channel*/) { return texels[index]; }
PENUMBRA_HD void store(const SrgbTexels& texels, int64_t index, int /*channel*/, Vec3f color) {
  texels.bytes[index] = to_srgb_bytes(color, 1);
}

template <class T, class Texels>
struct Shrink {
  MipLevel fine, coarse;
  Texels texels;

  PENUMBRA_HD void operator()(int channel, int y, int x) const {
    const Vec2i rows = cells_met(y, coarse.height, fine.height);
    const Vec2i columns = cells_met(x, coarse.width, fine.width);
    decltype(load(texels, 0, 0)) sum{};
    for (int row = rows.x; row <= rows.y; ++row) {
      const T row_share = overlap<T>(row, fine.height, y, coarse.height);
      for (int column = columns.x; column <= columns.y; ++column) {
        sum += load(texels, fine.index(row, column), channel) *
               (row_share * overlap<T>(column, fine.width, x, coarse.width));
      }
    }
    store(texels, coarse.index(y, x), channel, sum);
  }
};

template <class T>
struct ShrinkBackward {
  MipLevel fine, coarse;
  Channels<T> gradient;

  PENUMBRA_HD void operator()(int channel, int y, int x) const {
    const Vec2i rows = cells_met(y, fine.height, coarse.height);
    const Vec2i columns = cells_met(x, fine.width, coarse.width);
    for (int row = rows.x; row <= rows.y; ++row) {
      const T row_share = overlap<T>(y, fine.height, row, coarse.height);
      for (int column = columns.x; column <= columns.y; ++column) {
        gradient(fine.index(y, x), channel) += gradient(coarse.index(row, column), channel) *
                                               (row_share * overlap<T>(x, fine.width, column, coarse.width));
      }
    }
  }
};

template <class T, class Texels>
void shrink_all(const Device& device, MipLevel level, int channels, Texels texels) {
  for (; !level.is_last(); level = level.next()) {
    const MipLevel coarse = level.next();
    for_each_pixel(device, "mipmaps", {channels, coarse.height, coarse.width},
                   Shrink<T, Texels>{level, coarse, texels});
  }
}

}  // namespace

void build_mipmaps(const Device& device, MipLevel texture, SrgbTexels texels) {
  shrink_all<float>(device, texture, 1, texels);
}

template <class T>
void build_mipmaps(const Device& device, MipLevel texture, int channels, Span<T> texels) {
  shrink_all<T>(device, texture, channels, Channels<T>{texels, channels});
}

template <class T>
void build_mipmaps_backward(const Device& device, MipLevel texture, int channels, Span<T> grad_texels) {
  if (texture.is_last()) return;
  build_mipmaps_backward(device, texture.next(), channels, grad_texels);
  for_each_pixel(device, "mipmaps backward", {channels, texture.height, texture.width},
                 ShrinkBackward<T>{texture, texture.next(), {grad_texels, channels}});
}

template void build_mipmaps(const Device&, MipLevel, int, Span<float>);
template void build_mipmaps(const Device&, MipLevel, int, Span<double>);
template void build_mipmaps_backward(const Device&, MipLevel, int, Span<float>);
template void build_mipmaps_backward(const Device&, MipLevel, int, Span<double>);

}  // namespace penumbra::internal
