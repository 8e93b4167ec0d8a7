// Mipmaps (Williams, Pyramidal Parametrics, 1983): where the texels of each level lie, and the two types that they
// have.
//
// A type of texel is read by `load(levels, level, texels, first_channel, values)`, which gives four channels of a few
// texels of one level as floating-point numbers.
#pragma once

#include "compute/algorithm/row_sums.h"
#include "image/srgb.h"
#include "penumbra/texture.h"

namespace penumbra::internal {

constexpr int cube_faces = 6;

/// Texels are numbered on from level 0 through the others. A level holds its images one after the other.
struct TextureLevels {
  /// Enough for sides of 2^24, past which a float cannot tell texels apart.
  static constexpr int most = 25;

  int count;
  int width, height;
  /// The first texel of each level, and the end of the last.
  int32_t first[most + 1];

  /// Without a `count`, they go down to 1 x 1.
  static TextureLevels of(int width, int height, int64_t images = 1, std::optional<int> count = {});
  /// Checks the texture, apart from its mip-maps.
  template <class T>
  static TextureLevels of(const Texture<T>& texture);

  [[nodiscard]] PENUMBRA_HD Vec2i size(int level) const { return {max(width >> level, 1), max(height >> level, 1)}; }
  [[nodiscard]] PENUMBRA_HD int64_t texels(int level) const { return first[level + 1] - first[level]; }
  [[nodiscard]] int64_t mipmap_texels() const { return first[count] - first[1]; }
};

/// A Texture's own numbers. `known_channels`, unless 0, tells the compiler how many channels there are.
template <class T, int known_channels = 0>
struct FloatTexels {
  using Scalar = T;

  Table<const T> base, mipmaps;

  template <int count>
  PENUMBRA_HD void load(const TextureLevels& levels, int level, const int32_t (&texels)[count], int first,
                        Vec4<T> (&values)[count]) const {
    const int32_t offset = level == 0 ? 0 : levels.first[level] - levels.first[1];
    int32_t rows[count];
    unrolled<count>([&](int k) { rows[k] = offset + texels[k]; });
    const Table<const T> table = level == 0 ? base : mipmaps;
    table.template known<known_channels>().load(rows, first, values);
  }
};

/// sRGB bytes with alpha, in a quarter of the memory of floats. They read as linear RGB, and 255 less alpha.
struct SrgbTexels {
  using Scalar = float;

  Rgba8* bytes;
  /// `srgb_to_linear` of each of the 256 values.
  const float* table;

  template <int count>
  PENUMBRA_HD void load(const TextureLevels& levels, int level, const int32_t (&texels)[count], int /*first*/,
                        Vec4f (&values)[count]) const {
    unrolled<count>([&](int k) {
      const Rgba8 texel = bytes[levels.first[level] + texels[k]];
      values[k] = {table[texel.x], table[texel.y], table[texel.z], static_cast<float>(UINT8_MAX - texel.w)};
    });
  }
};

/// `build_mipmaps` for a texture atlas. `weights`, unless empty, says how much each texel of level 0 counts, and the
/// other levels keep their weights as alpha. Texels that count for nothing, and are too far from any that do to be read
/// with it, then take the color of the nearest that do.
void build_atlas_mipmaps(const Device& device, const TextureLevels& levels, SrgbTexels texels,
                         Span<const uint8_t> weights);

/// `build_mipmaps` for bytes that are numbers and not colors: their table is n / 255.
void build_data_mipmaps(const Device& device, const TextureLevels& levels, SrgbTexels texels);

/// Takes the sums of all levels' texels into `grad_texels`: the backward pass of `build_mipmaps`.
template <class T>
void flush_through_levels(Lease& lease, const TextureLevels& levels, const RowSums<T>& sums, Span<T> grad_texels,
                          Update how);

/// `sample_texture_backward`, which may also write its gradients.
template <class T>
void texture_gradients(const Device& device, const Texture<T>& texture, const TextureSamples<T>& samples,
                       In<T> grad_values, const TextureGradients<T>& gradients, Update how, Scratch& scratch);

}  // namespace penumbra::internal
