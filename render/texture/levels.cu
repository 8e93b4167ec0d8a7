#include "render/texture/levels.h"

#include <bit>

#include "compute/kernel/for_each.cuh"
#include "compute/runtime/arguments.h"
#include "render/texture/shrinking.h"

namespace penumbra::internal {
namespace {

/// The level before or after another, as the texels of that one see it.
template <class T>
struct Adjacent {
  Vec2i own_size, size;
  /// Empty counts as 0.
  Table<const T> texels;

  /// The sum of the texels that meet `texel`, each times the share of the finer in the coarser.
  [[nodiscard]] PENUMBRA_HD Vec4<T> gather(int32_t texel, int first) const {
    Vec4<T> sum{};
    if (texels.empty()) return sum;
    const int row = texel / own_size.x;
    const int image = row / own_size.y;
    for_each_overlap<T>({texel - row * own_size.x, row - image * own_size.y}, own_size, size,
                        [&](const Vec2i& cell, T share) {
                          sum = scale_add(share, texels.load((image * size.y + cell.y) * size.x + cell.x, first), sum);
                        });
    return sum;
  }
};

template <class T>
struct Shrink {
  Adjacent<T> fine;
  Table<T> out;

  PENUMBRA_HD void operator()(int64_t texel) const {
    for (int first = 0; first < out.channels(); first += 4)
      out.store(texel, first, fine.gather(static_cast<int32_t>(texel), first));
  }
};

template <class T>
struct FlushLevel {
  Adjacent<T> coarse;
  RowSums<T> sums;
  int64_t first_row;
  Table<T> out;
  Update how;

  PENUMBRA_HD void operator()(int64_t texel) const {
    sums.take(first_row + texel, [&](int first, const Vec4<T>& sum) {
      out.update(how, texel, first, sum + coarse.gather(static_cast<int32_t>(texel), first));
    });
  }
};

/// One level, from 1 on, of an array like a Texture's mip-maps.
template <class T>
Span<T> level_of(Span<T> mipmaps, const TextureLevels& levels, int level, int channels) {
  return mipmaps.subspan(int64_t{levels.first[level] - levels.first[1]} * channels, levels.texels(level) * channels);
}

}  // namespace

template <class T>
TextureLevels TextureLevels::of(const Texture<T>& texture) {
  const bool cube = texture.layout == TextureLayout::cube;
  const int side = max(texture.width, texture.height);
  require(std::min({texture.width, texture.height, texture.channels, texture.batches}) > 0, "texture",
          "every size must be at least 1");
  require(side < 1 << most, "texture", "a side is 2^25 or longer");
  require(!cube || texture.width == texture.height, "texture", "the faces of a cube must be square");
  require(texture.levels >= 1 && texture.levels <= static_cast<int>(std::bit_width(static_cast<unsigned>(side))),
          "texture.levels", "must be at least 1, and may not go on past 1 x 1");
  TextureLevels levels{texture.levels, texture.width, texture.height, {}};
  for (int level = 0; level < levels.count; ++level) {
    const Vec2i size = levels.size(level);
    const double end = levels.first[level] + 1.0 * texture.batches * (cube ? cube_faces : 1) * size.x * size.y;
    require(end <= INT32_MAX, "texture", "has more than 2^31 texels");
    levels.first[level + 1] = static_cast<int32_t>(end);
  }
  require_size("texture.texels", texture.texels.size(), levels.texels(0) * texture.channels);
  return levels;
}

template <class T>
void flush_through_levels(Lease& lease, const TextureLevels& levels, const RowSums<T>& sums, Span<T> grad_texels,
                          Update how) {
  const Span<T> grad_mipmaps = lease.take<T>(levels.mipmap_texels() * sums.channels);
  Span<T> coarse;
  for (int level = levels.count - 1; level >= 0; --level) {
    const Span<T> out = level > 0 ? level_of(grad_mipmaps, levels, level, sums.channels) : grad_texels;
    for_each(lease.device(), "flush level", levels.texels(level),
             FlushLevel<T>{{levels.size(level), levels.size(level + 1), {coarse, sums.channels}},
                           sums,
                           levels.first[level],
                           {out, sums.channels},
                           level > 0 ? Update::write : how});
    coarse = out;
  }
}

template TextureLevels TextureLevels::of(const Texture<float>&);
template TextureLevels TextureLevels::of(const Texture<double>&);
template decltype(flush_through_levels<float>) flush_through_levels<float>;
template decltype(flush_through_levels<double>) flush_through_levels<double>;

}  // namespace penumbra::internal

namespace penumbra {

using namespace internal;

template <class T>
int64_t mipmap_size(const Texture<T>& texture) {
  return TextureLevels::of(texture).mipmap_texels() * texture.channels;
}

template <class T>
void build_mipmaps(const Device& device, const Texture<T>& texture, Out<T> mipmaps, Scratch& /*scratch*/) {
  const TextureLevels levels = TextureLevels::of(texture);
  require_size("mipmaps", mipmaps.size(), mipmap_size(texture));
  Span<const T> fine = texture.texels;
  for (int level = 1; level < levels.count; ++level) {
    const Span<T> out = level_of(mipmaps, levels, level, texture.channels);
    for_each(
        device, "mipmaps", levels.texels(level),
        Shrink<T>{{levels.size(level), levels.size(level - 1), {fine, texture.channels}}, {out, texture.channels}});
    fine = out;
  }
}

template decltype(mipmap_size<float>) mipmap_size<float>;
template decltype(mipmap_size<double>) mipmap_size<double>;
template decltype(build_mipmaps<float>) build_mipmaps<float>;
template decltype(build_mipmaps<double>) build_mipmaps<double>;

}  // namespace penumbra
