// Where the texels of a Texture's levels lie. They are numbered on from level 0 through the mip-maps.
#pragma once

#include "compute/algorithm/row_sums.h"
#include "penumbra/texture.h"

namespace penumbra::internal {

constexpr int cube_faces = 6;

struct TextureLevels {
  /// Enough for sides of 2^24, past which a float cannot tell texels apart.
  static constexpr int most = 25;

  int count;
  int width, height;
  /// The first texel of each level, and the end of the last.
  int32_t first[most + 1];

  /// Checks the texture, apart from its mip-maps.
  template <class T>
  static TextureLevels of(const Texture<T>& texture);

  [[nodiscard]] PENUMBRA_HD Vec2i size(int level) const { return {max(width >> level, 1), max(height >> level, 1)}; }
  [[nodiscard]] PENUMBRA_HD int64_t texels(int level) const { return first[level + 1] - first[level]; }
  [[nodiscard]] int64_t mipmap_texels() const { return first[count] - first[1]; }
};

/// Takes the sums of all levels' texels into `grad_texels`, as the gradient through `build_mipmaps`.
template <class T>
void flush_through_levels(Lease& lease, const TextureLevels& levels, const RowSums<T>& sums, Span<T> grad_texels,
                          Update how);

/// `sample_texture_backward`, which may also write its gradients.
template <class T>
void texture_gradients(const Device& device, const Texture<T>& texture, const TextureSamples<T>& samples,
                       In<T> grad_values, const TextureGradients<T>& gradients, Update how, Scratch& scratch);

}  // namespace penumbra::internal
