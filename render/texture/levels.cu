#include "render/texture/levels.h"

#include <bit>

#include "compute/kernel/for_each.cuh"
#include "compute/runtime/arguments.h"
#include "render/texture/shrinking.h"

namespace penumbra::internal {
namespace {

/// The arrays of all levels, or of their gradients. Element may be const.
template <class Element>
struct Pyramid {
  using T = std::remove_const_t<Element>;

  TextureLevels levels;
  Table<Element> base;
  Table<T> mipmaps;

  [[nodiscard]] PENUMBRA_HD int32_t row(int level, int32_t texel) const {
    return levels.first[level] - levels.first[1] + texel;
  }

  /// The sum of the texels of level `from` that meet one of `level`, each times the share of the finer in the coarser.
  /// `halves` says that both sides of the finer are even.
  template <bool halves>
  [[nodiscard]] PENUMBRA_HD Vec4<T> gather(int level, int32_t texel, int from, int first) const {
    const Vec2i own = levels.size(level);
    const Vec2i size = levels.size(from);
    const auto load = [&](auto& rows, auto& out) {
      if (from == 0) return base.load(rows, first, out);
      for (int32_t& number : rows) number = row(from, number);
      mipmaps.load(rows, first, out);
    };
    const int line = texel / own.x;
    const int column = texel - line * own.x;
    if (size == own * 2) {
      const int32_t corner = 2 * (line * size.x + column);
      int32_t rows[4]{corner, corner + 1, corner + size.x, corner + size.x + 1};
      Vec4<T> values[4];
      load(rows, values);
      return (values[0] + values[1] + values[2] + values[3]) * T(0.25);
    }
    Vec4<T> sum{};
    const auto add = [&](int32_t number, T share) {
      int32_t rows[1]{number};
      Vec4<T> values[1];
      load(rows, values);
      sum = scale_add(share, values[0], sum);
    };
    if (halves || own == size * 2) {
      add(line / 2 * size.x + column / 2, T(0.25));
    } else {
      const int image = line / own.y;
      for_each_overlap<T>(Vec2i{column, line - image * own.y}, own, size,
                          [&](const Vec2i& cell, T share) { add((image * size.y + cell.y) * size.x + cell.x, share); });
    }
    return sum;
  }
};

template <class T>
struct Shrink : Pyramid<const T> {
  template <bool halves>
  PENUMBRA_HD void visit(int level, int32_t texel) const {
    for (int first = 0; first < this->base.channels(); first += 4)
      this->mipmaps.store(this->row(level, texel), first,
                          this->template gather<halves>(level, texel, level - 1, first));
  }
};

template <class T>
struct FlushLevel : Pyramid<T> {
  RowSums<T> sums;
  Update how;

  template <bool halves>
  PENUMBRA_HD void visit(int level, int32_t texel) const {
    const auto coarse = [&](int first) {
      return level + 1 < this->levels.count ? this->template gather<halves>(level, texel, level + 1, first) : Vec4<T>{};
    };
    // Read ahead of the sums, so that the two waits overlap.
    const Vec4<T> first_coarse = coarse(0);
    sums.take(this->levels.first[level] + texel, [&](int first, const Vec4<T>& own) {
      const Vec4<T> sum = own + (first == 0 ? first_coarse : coarse(first));
      if (level == 0) return this->base.update(how, texel, first, sum);
      this->mipmaps.store(this->row(level, texel), first, sum);
    });
  }
};

/// Odd sides take many registers, so the usual level has a kernel without them.
template <class Functor, bool halves>
struct OneLevel {
  Functor functor;
  int level;
  PENUMBRA_HD void operator()(int64_t texel) const {
    functor.template visit<halves>(level, static_cast<int32_t>(texel));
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
    if (threadIdx.x < functor.levels.texels(level))
      functor.template visit<false>(level, static_cast<int32_t>(threadIdx.x));
    __syncthreads();
  }
}
#endif

/// Calls `functor.visit(level, texel)` for every texel, level after level.
template <class Functor>
void for_each_level(const Device& device, const char* name, int level, int end, int step, const Functor& functor) {
  while (level != end) {
#ifdef __CUDACC__
    int next = level;
    while (device.is_cuda() && next != end && functor.levels.texels(next) <= small_level) next += step;
    if (next != level) {
      launch(device, name, {1, small_level}, small_levels_kernel<Functor>, functor, level, next, step);
      level = next;
      continue;
    }
#endif
    const int finer = min(level, level - step);
    if (functor.levels.size(finer) == functor.levels.size(finer + 1) * 2) {
      for_each(device, name, functor.levels.texels(level), OneLevel<Functor, true>{functor, level});
    } else {
      for_each(device, name, functor.levels.texels(level), OneLevel<Functor, false>{functor, level});
    }
    level += step;
  }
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
  for_each_level(lease.device(), "flush levels", levels.count - 1, -1, -1,
                 FlushLevel<T>{{levels, {grad_texels, sums.channels}, {grad_mipmaps, sums.channels}}, sums, how});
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
  for_each_level(device, "mipmaps", 1, levels.count, 1,
                 Shrink<T>{{levels, {texture.texels, texture.channels}, {mipmaps, texture.channels}}});
}

template decltype(mipmap_size<float>) mipmap_size<float>;
template decltype(mipmap_size<double>) mipmap_size<double>;
template decltype(build_mipmaps<float>) build_mipmaps<float>;
template decltype(build_mipmaps<double>) build_mipmaps<double>;

}  // namespace penumbra
