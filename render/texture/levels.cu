// Each mip level is the box filter of the one before it, by area where a side is odd. The backward pass is the
// transpose of that filter.
#include "render/texture/levels.h"

#include <bit>

#include "compute/kernel/for_each.cuh"
#include "compute/runtime/arguments.h"

namespace penumbra::internal {
namespace {

/// The cells of a finer and a coarser axis that span the same length: those of `other` that meet `cell` of `own`.
struct AxisOverlap {
  int cell, own, other;

  [[nodiscard]] PENUMBRA_HD int first() const { return static_cast<int>(int64_t{cell} * other / own); }
  [[nodiscard]] PENUMBRA_HD int last() const { return static_cast<int>((int64_t{cell + 1} * other - 1) / own); }

  /// The part of the coarser of the two cells that the finer takes up.
  template <class T>
  [[nodiscard]] PENUMBRA_HD T share(int other_cell) const {
    const int64_t start = max(int64_t{cell} * other, int64_t{other_cell} * own);
    const int64_t end = min(int64_t{cell + 1} * other, int64_t{other_cell + 1} * own);
    return static_cast<T>(end - start) / static_cast<T>(max(own, other));
  }
};

/// The sum of the texels of level `from` that meet one of `level`, each times the share of the finer in the coarser.
/// `halves` says that both sides of the finer are even.
template <bool halves, class Texels, class T = typename Texels::Scalar>
PENUMBRA_HD Vec4<T> box_filter(const TextureLevels& levels, const Texels& texels, int level, int32_t texel, int from,
                               int first) {
  const Vec2i own = levels.size(level);
  const Vec2i size = levels.size(from);
  const int line = texel / own.x;
  const int column = texel - line * own.x;
  if (size == own * 2) {
    const int32_t corner = 2 * (line * size.x + column);
    const int32_t numbers[4]{corner, corner + 1, corner + size.x, corner + size.x + 1};
    Vec4<T> values[4];
    texels.load(levels, from, numbers, first, values);
    return (values[0] + values[1] + values[2] + values[3]) * T(0.25);
  }
  const auto load = [&](int32_t number) {
    const int32_t numbers[1]{number};
    Vec4<T> values[1];
    texels.load(levels, from, numbers, first, values);
    return values[0];
  };
  if (halves || own == size * 2) return load(line / 2 * size.x + column / 2) * T(0.25);
  const int image = line / own.y;
  const AxisOverlap rows{line - image * own.y, own.y, size.y};
  const AxisOverlap columns{column, own.x, size.x};
  Vec4<T> sum{};
  for (int y = rows.first(); y <= rows.last(); ++y) {
    for (int x = columns.first(); x <= columns.last(); ++x)
      sum = scale_add(rows.share<T>(y) * columns.share<T>(x), load((image * size.y + y) * size.x + x), sum);
  }
  return sum;
}

/// Levels from 1 on that are being written.
template <class T>
struct WritableTexels : FloatTexels<T> {
  Table<T> out;

  WritableTexels(Span<const T> first_level, Span<T> others, int count)
      : FloatTexels<T>{{first_level, count}, {others, count}}, out(others, count) {}

  [[nodiscard]] PENUMBRA_HD int channels() const { return out.channels(); }
  PENUMBRA_HD void store(const TextureLevels& levels, int level, int32_t texel, int first, const Vec4<T>& value) const {
    out.store(levels.first[level] - levels.first[1] + texel, first, value);
  }
};

/// They read as their colors times their weights, and those weights, so that the box filter gives weighted means.
struct AtlasTexels : SrgbTexels {
  Span<const uint8_t> weights;

  PENUMBRA_HD static int channels() { return 4; }

  [[nodiscard]] PENUMBRA_HD int weight(const TextureLevels& levels, int level, int32_t texel) const {
    if (level > 0) return bytes[levels.first[level] + texel].w;
    return weights.empty() ? UINT8_MAX : weights[texel];
  }

  template <int count>
  PENUMBRA_HD void load(const TextureLevels& levels, int level, const int32_t (&texels)[count], int first,
                        Vec4f (&values)[count]) const {
    SrgbTexels::load(levels, level, texels, first, values);
    unrolled<count>([&](int k) {
      values[k] = padded(values[k].xyz(), 1) * (static_cast<float>(weight(levels, level, texels[k])) / UINT8_MAX);
    });
  }

  PENUMBRA_HD void store(const TextureLevels& levels, int level, int32_t texel, int /*first*/, const Vec4f& sum) const {
    bytes[levels.first[level] + texel] =
        sum.w > 0 ? to_srgb_bytes(sum.xyz() / sum.w, max(sum.w, 1.0F / UINT8_MAX)) : Rgba8{};
  }
};

struct DataTexels : SrgbTexels {
  PENUMBRA_HD static int channels() { return 4; }

  PENUMBRA_HD void store(const TextureLevels& levels, int level, int32_t texel, int /*first*/,
                         const Vec4f& mean) const {
    bytes[levels.first[level] + texel] = {to_byte(mean.x), to_byte(mean.y), to_byte(mean.z), UINT8_MAX};
  }
};

template <class Texels>
struct Downsample {
  TextureLevels levels;
  Texels texels;
  ChannelLanes lanes{};

  template <bool halves>
  PENUMBRA_HD void visit(int level, int32_t texel, ChannelLanes sharing, int start) const {
    for (int first = start; first < texels.channels(); first += sharing.step())
      texels.store(levels, level, texel, first, box_filter<halves>(levels, texels, level, texel, level - 1, first));
  }
};

template <class T>
struct DownsampleBackward {
  TextureLevels levels;
  WritableTexels<T> gradients;
  Table<T> grad_base;
  RowSums<T> sums;
  Update how;
  ChannelLanes lanes;

  template <bool halves>
  PENUMBRA_HD void visit(int level, int32_t texel, ChannelLanes sharing, int start) const {
    const auto coarse = [&](int first) {
      return level + 1 < levels.count ? box_filter<halves>(levels, gradients, level, texel, level + 1, first)
                                      : Vec4<T>{};
    };
    // Read ahead of the sums, so that the two waits overlap.
    const Vec4<T> first_coarse = coarse(start);
    sums.take(
        levels.first[level] + texel,
        [&](int first, const Vec4<T>& own) {
          const Vec4<T> sum = own + (first == start ? first_coarse : coarse(first));
          if (level == 0) return grad_base.update(how, texel, first, sum);
          gradients.store(levels, level, texel, first, sum);
        },
        sharing, start);
  }
};

/// The same for four RGB texels in a row, of a level whose sides are even. A thread then waits once for 48 bytes, and
/// writes them in three accesses, which nearly halves the time of a large texture.
template <class T>
struct DownsampleRgbBackward {
  DownsampleBackward<T> all;
  int level;
  /// The level's numbers, four to a row.
  Table<T> out;

  PENUMBRA_HD void operator()(int64_t thread) const {
    const auto texel = static_cast<int32_t>(4 * thread);
    const int32_t row = all.levels.first[level] + texel;
    const Vec4<uint32_t> bounds = *reinterpret_cast<const Vec4<uint32_t>*>(all.sums.bounds + row);
    const FloatTexels<T, 3> coarse{{}, all.gradients.mipmaps};
    const Vec4<T> left = box_filter<true>(all.levels, coarse, level, texel, level + 1, 0);
    const Vec4<T> right = box_filter<true>(all.levels, coarse, level, texel + 2, level + 1, 0);
    Vec4<T> sums[4]{left, left, right, right};
    unrolled<4>([&](int k) {
      if (bounds[k] != 0) all.sums.take(row + k, [&](int /*first*/, const Vec4<T>& own) { sums[k] += own; });
    });
    const Update how = level == 0 ? all.how : Update::write;
    out.update(how, 3 * thread, 0, {sums[0].x, sums[0].y, sums[0].z, sums[1].x});
    out.update(how, 3 * thread + 1, 0, {sums[1].y, sums[1].z, sums[2].x, sums[2].y});
    out.update(how, 3 * thread + 2, 0, {sums[2].z, sums[3].x, sums[3].y, sums[3].z});
  }
};

/// The second half of pull-push (Gortler et al., The Lumigraph, 1996). A texel that counts for nothing takes the color
/// of its weightiest neighbour, or else that of the next level. No alpha is written, and no color that is read.
struct FillGaps {
  TextureLevels levels;
  AtlasTexels texels;
  ChannelLanes lanes{};

  template <bool halves>
  PENUMBRA_HD void visit(int level, int32_t texel, ChannelLanes /*sharing*/, int /*start*/) const {
    if (texels.weight(levels, level, texel) > 0) return;
    const Vec2i size = levels.size(level);
    const Vec2i coarse = levels.size(level + 1);
    const Vec2i at{texel % size.x, texel / size.x};
    int32_t from = levels.first[level + 1] + at.y * coarse.y / size.y * coarse.x + at.x * coarse.x / size.x;
    int most = 0;
    for (int k = 0; k < 9; ++k) {
      const int32_t other = (at.y + size.y + k / 3 - 1) % size.y * size.x + (at.x + size.x + k % 3 - 1) % size.x;
      if (texels.weight(levels, level, other) <= most) continue;
      most = texels.weight(levels, level, other);
      from = levels.first[level] + other;
    }
    // Texels beside those that count stay as they are, since close-ups blend the two.
    if (most > 0 && level == 0) return;
    for (int k = 0; k < 3; ++k) texels.bytes[levels.first[level] + texel][k] = texels.bytes[from][k];
  }
};

/// Odd sides and shared rows take many registers, so the usual level has a kernel without them.
template <class Functor, bool halves, bool is_wide>
struct OneLevel {
  Functor functor;
  int level;
  PENUMBRA_HD void operator()(int64_t thread) const {
    const ChannelLanes lanes = is_wide ? functor.lanes : ChannelLanes{};
    functor.template visit<halves>(level, static_cast<int32_t>(lanes.row(thread)), lanes, lanes.first(thread));
  }
};

#ifdef __CUDACC__
constexpr int small_level = 1024;

/// One block takes the small levels in turn, which would each be no more than the cost of a launch.
template <class Functor>
__global__ void __launch_bounds__(small_level)
    small_levels_kernel(Predecessor predecessor, const __grid_constant__ Functor functor, int level, int end,
                        int step) {
  predecessor.wait();
  for (; level != end; level += step) {
    if (const int64_t texel = functor.lanes.row(threadIdx.x); texel < functor.levels.texels(level))
      functor.template visit<false>(level, static_cast<int32_t>(texel), functor.lanes,
                                    functor.lanes.first(threadIdx.x));
    __syncthreads();
  }
}
#endif

/// Calls `functor.visit(level, texel, lanes, first channel)` for every texel and each of the functor's `lanes`, level
/// after level.
template <class Functor>
void for_each_level(const Device& device, const char* name, int level, int end, int step, const Functor& functor) {
  while (level != end) {
#ifdef __CUDACC__
    int next = level;
    while (device.is_cuda() && next != end && functor.levels.texels(next) * functor.lanes.count <= small_level)
      next += step;
    if (next != level) {
      launch(device, name, {1, small_level}, small_levels_kernel<Functor>, functor, level, next, step);
      level = next;
      continue;
    }
#endif
    const int finer = min(level, level - step);
    const int64_t threads = functor.levels.texels(level) * functor.lanes.count;
    if (functor.levels.size(finer) != functor.levels.size(finer + 1) * 2) {
      for_each(device, name, threads, OneLevel<Functor, false, true>{functor, level});
    } else if (functor.lanes.count > 1) {
      for_each(device, name, threads, OneLevel<Functor, true, true>{functor, level});
    } else {
      for_each(device, name, threads, OneLevel<Functor, true, false>{functor, level});
    }
    level += step;
  }
}

}  // namespace

TextureLevels TextureLevels::of(int width, int height, int64_t images, std::optional<int> count) {
  const auto all = static_cast<int>(std::bit_width(static_cast<unsigned>(max(width, height))));
  require(all <= most, "texture", "a side is 2^25 or longer");
  TextureLevels levels{count.value_or(all), width, height, {}};
  require(levels.count >= 1 && levels.count <= all, "texture.levels",
          "must be at least 1, and may not go on past 1 x 1");
  for (int level = 0; level < levels.count; ++level) {
    const Vec2i size = levels.size(level);
    const double end = levels.first[level] + static_cast<double>(images) * size.x * size.y;
    require(end <= INT32_MAX, "texture", "has more than 2^31 texels");
    levels.first[level + 1] = static_cast<int32_t>(end);
  }
  return levels;
}

template <class T>
TextureLevels TextureLevels::of(const Texture<T>& texture) {
  const bool cube = texture.layout == TextureLayout::cube;
  require(std::min({texture.width, texture.height, texture.channels, texture.batches}) > 0, "texture",
          "every size must be at least 1");
  require(!cube || texture.width == texture.height, "texture", "the faces of a cube must be square");
  const TextureLevels levels =
      of(texture.width, texture.height, int64_t{texture.batches} * (cube ? cube_faces : 1), texture.levels);
  require_size("texture.texels", texture.texels.size(), levels.texels(0) * texture.channels);
  return levels;
}

void build_atlas_mipmaps(const Device& device, const TextureLevels& levels, SrgbTexels texels,
                         Span<const uint8_t> weights) {
  for_each_level(device, "mipmaps", 1, levels.count, 1, Downsample<AtlasTexels>{levels, {texels, weights}});
  if (!weights.empty())
    for_each_level(device, "fill gaps", levels.count - 2, -1, -1, FillGaps{levels, {texels, weights}});
}

void build_data_mipmaps(const Device& device, const TextureLevels& levels, SrgbTexels texels) {
  for_each_level(device, "mipmaps", 1, levels.count, 1, Downsample<DataTexels>{levels, {texels}});
}

template <class T>
void flush_through_levels(Lease& lease, const TextureLevels& levels, const RowSums<T>& sums, Span<T> grad_texels,
                          Update how) {
  constexpr int64_t large_level = 1 << 18;
  const Span<T> grad_mipmaps = lease.take<T>(levels.mipmap_texels() * sums.channels);
  const auto lanes = ChannelLanes::of(lease.device().is_cuda(), sums.channels);
  const DownsampleBackward<T> all{levels, {{}, grad_mipmaps, sums.channels}, {grad_texels, sums.channels}, sums, how,
                                  lanes};
  int rgb_levels = 0;
  while (sums.channels == 3 && rgb_levels + 1 < levels.count && levels.texels(rgb_levels) >= large_level &&
         levels.size(rgb_levels).x % 4 == 0 && levels.size(rgb_levels).y % 2 == 0)
    ++rgb_levels;
  for_each_level(lease.device(), "flush levels", levels.count - 1, rgb_levels - 1, -1, all);
  for (int level = rgb_levels - 1; level >= 0; --level) {
    const Span<T> out = level == 0 ? grad_texels
                                   : grad_mipmaps.subspan(int64_t{3} * (levels.first[level] - levels.first[1]),
                                                          3 * levels.texels(level));
    for_each(lease.device(), "flush levels", levels.texels(level) / 4, DownsampleRgbBackward<T>{all, level, {out, 4}});
  }
  if (lanes.count > 1) clear(lease.device(), Span<uint32_t>(sums.bounds, levels.first[levels.count]));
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
  for_each_level(
      device, "mipmaps", 1, levels.count, 1,
      Downsample<WritableTexels<T>>{
          levels, {texture.texels, mipmaps, texture.channels}, ChannelLanes::of(device.is_cuda(), texture.channels)});
}

template decltype(mipmap_size<float>) mipmap_size<float>;
template decltype(mipmap_size<double>) mipmap_size<double>;
template decltype(build_mipmaps<float>) build_mipmaps<float>;
template decltype(build_mipmaps<double>) build_mipmaps<double>;

}  // namespace penumbra
