// Each level is the environment, averaged down to that level's side, and convolved with K, which is the BRDF's D V
// (n.l) for v = n, or for the irradiance n.l:
//
//   P_o = sum_i K(o, i) w_i E_i / sum_i K(o, i) w_i,
//
// where w is a texel's solid angle. The sums are over all texels, so a sun gives no noise. K is symmetric, so the
// backward pass is the same gather.
#include "compute/kernel/group.cuh"
#include "compute/runtime/arguments.h"
#include "render/light/split_sum.h"

namespace penumbra::internal {
namespace {

constexpr int last_level = PrefilteredLevels::last;

static_assert(PrefilteredLevels::last % 4 == 0, "with six faces a level, the texels then come in eights");

struct LevelTexel {
  int level, side;
  int32_t first;
  CubeTexel texel;

  PENUMBRA_HD static LevelTexel of(const PrefilteredLevels& levels, int32_t number) {
    int level = 1;
    while (number >= levels.first(level + 1)) ++level;
    return {level, levels.side(level), levels.first(level),
            CubeTexel::of(number - levels.first(level), levels.side(level))};
  }
};

/// The mean of the texels of a finer cube that lie in one of a coarser.
template <class Texel>
PENUMBRA_HD Vec3f block_mean(const Texel* fine, int fine_side, const CubeTexel& coarse, int side) {
  const int step = fine_side / side;
  Vec3f sum{};
  for (int y = coarse.y * step; y < (coarse.y + 1) * step; ++y) {
    const Texel* row = fine + (coarse.face * fine_side + y) * fine_side + coarse.x * step;
    for (int x = 0; x < step; ++x) sum += Vec3f{row[x].x, row[x].y, row[x].z};
  }
  return sum / static_cast<float>(step * step);
}

struct ReduceEnvironment {
  Cube cube;
  Span<Vec3f> finest;

  PENUMBRA_HD void operator()(int64_t number) const {
    const int side = PrefilteredLevels{cube.side}.side(1);
    finest[number] = block_mean(cube.texels, cube.side, CubeTexel::of(static_cast<int32_t>(number), side), side);
  }
};

/// Eight texels in a row as the convolution reads them, number by number for the CPU's vector instructions.
struct alignas(32) Emitters {
  static constexpr int width = 8;

  /// The direction and then the solid angle; and the value.
  float place[4][width], value[4][width];
};

/// Forward, the value is (w E, w). Backward, it is the gradient over the sum of weights.
struct MakeEmitters {
  PrefilteredLevels levels;
  Span<const Vec3f> finest;
  Span<const Vec4f> prefiltered, gradients;
  Span<Emitters> out;

  PENUMBRA_HD void operator()(int64_t number) const {
    const LevelTexel at = LevelTexel::of(levels, static_cast<int32_t>(number));
    const Vec3f direction = at.texel.direction(at.side);
    const float weight = solid_angle_at(direction);
    const Vec4f place = padded(normalized(direction), weight);
    const Vec4f value = finest.empty()
                            ? padded(gradients[number].xyz() * prefiltered[number].w)
                            : padded(block_mean(finest.data(), levels.side(1), at.texel, at.side), 1) * weight;
    unrolled<4>([&](int k) {
      out[number / Emitters::width].place[k][number % Emitters::width] = place[k];
      out[number / Emitters::width].value[k][number % Emitters::width] = value[k];
    });
  }
};

/// K, lowered so that it ends where 98.5% of D lies within, or at a right angle.
struct LobeKernel {
  float alpha_squared;
  /// V is one over a line in n.l, as Hammon (2017) approximates it.
  Vec2f line;
  float floor, sine;

  static LobeKernel of(int level) {
    constexpr float reach = 8;
    if (level == last_level) return {1, {0, 1}, 0, 1};
    const float alpha = square(static_cast<float>(level) / PrefilteredLevels::roughest);
    const float angle = min(2 * std::atan(reach * alpha), half_turn / 2);
    LobeKernel kernel{square(alpha), {2 - alpha, alpha}, 0, std::sin(angle)};
    kernel.floor = kernel(std::cos(angle));
    return kernel;
  }

  PENUMBRA_HD float operator()(float cosine) const {
    cosine = saturate(cosine);
    const float spread = std::fma(cosine, alpha_squared - 1, alpha_squared + 1);
    return greater(std::fma(cosine, quick_inverse(square(spread) * std::fma(cosine, line.x, line.y)), -floor), 0.0F);
  }

  /// The first and the end of the rows or columns of a face that the cone around (`along`, ., `outward`) meets.
  [[nodiscard]] PENUMBRA_HD Vec2i range(float along, float outward, int side) const {
    const float room = square(along) + square(outward) - square(sine);
    if (room <= 0) return {0, side};
    const float cosine = quick_root(room), middle = static_cast<float>(side) / 2;
    const auto edge = [&](float sign) {
      const float depth = outward * cosine - sign * along * sine;
      return depth > 0 ? clamp((along * cosine + sign * outward * sine) * quick_inverse(depth), -1.0F, 1.0F) : sign;
    };
    if (outward * cosine + std::fabs(along) * sine <= 0) return {};
    return {static_cast<int>((edge(-1) + 1) * middle), static_cast<int>(std::ceil((edge(1) + 1) * middle))};
  }
};

/// A group sums for one texel. On a GPU a lane takes one of each eight emitters, in every fourth row.
struct Convolve {
  PrefilteredLevels levels;
  LobeKernel kernels[last_level];
  Span<const Emitters> emitters;
  Span<Vec4f> out;
  bool is_backward;

  PENUMBRA_HD void operator()(int number, int lane, int lanes) const {
    constexpr int width = Emitters::width;
#ifdef __CUDA_ARCH__
    constexpr int taken = 1;
#else
    constexpr int taken = width;
#endif
    const LevelTexel at = LevelTexel::of(levels, number);
    const LobeKernel kernel = kernels[at.level - 1];
    const auto& own = emitters[number / width].place;
    const Vec3f axis{own[0][number % width], own[1][number % width], own[2][number % width]};
    float sums[4][taken] = {};
    for (int face = 0; face < cube_faces; ++face) {
      const Vec3f local = CubeFace{face}.from_world(axis);
      const Vec2i across = kernel.range(local.x, local.z, at.side);
      if (across.x >= across.y) continue;
      const Vec2i down = kernel.range(local.y, local.z, at.side);
      for (int y = down.x + lane / width; y < down.y; y += divide_up(lanes, width)) {
        const int32_t row = at.first + (face * at.side + y) * at.side, begin = row + across.x, end = row + across.y;
        for (int32_t block = begin / width; block * width < end; ++block) {
          const Emitters& from = emitters[block];
#pragma omp simd
          for (int k = 0; k < taken; ++k) {
            const int own_k = lane % width + k, texel = block * width + own_k;
            const float cosine = std::fma(axis.z, from.place[2][own_k],
                                          std::fma(axis.y, from.place[1][own_k], axis.x * from.place[0][own_k]));
            const float reached = kernel(cosine),
                        weight =
                            static_cast<unsigned>(texel - begin) < static_cast<unsigned>(end - begin) ? reached : 0;
            const auto add = [&](float& sum, float value) { sum = std::fma(weight, value, sum); };
            add(sums[0][k], from.value[0][own_k]);
            add(sums[1][k], from.value[1][own_k]);
            add(sums[2][k], from.value[2][own_k]);
            add(sums[3][k], from.value[3][own_k]);
          }
        }
      }
    }
    Vec4f sum{};
    for (int k = 0; k < taken; ++k) sum += Vec4f{sums[0][k], sums[1][k], sums[2][k], sums[3][k]};
    sum = map([](float part) { return group_reduce(part, [](float a, float b) { return a + b; }); }, sum);
    if (lane == 0) out[number] = is_backward ? sum * own[3][number % width] : padded(sum.xyz(), 1) / sum.w;
  }
};

void convolve(Lease& lease, MakeEmitters emitters, Span<Vec4f> out) {
  emitters.out = lease.take<Emitters>(out.size() / Emitters::width);
  for_each(lease.device(), "prefilter: emitters", out.size(), emitters);
  Convolve job{emitters.levels, {}, emitters.out, out, emitters.finest.empty()};
  for (int level = 1; level <= last_level; ++level) job.kernels[level - 1] = LobeKernel::of(level);
  for_each_group<32>(lease.device(), "prefilter: convolve", static_cast<int>(out.size()), job);
}

struct ReduceEnvironmentBackward {
  PrefilteredLevels levels;
  Span<const Vec4f> grad_levels;
  Span<Vec3f> out;
  Update how;

  PENUMBRA_HD void operator()(int64_t number) const {
    const CubeTexel texel = CubeTexel::of(static_cast<int32_t>(number), levels.environment_side);
    Vec3f sum = how == Update::add ? out[number] : Vec3f{};
    unrolled<last_level>([&](int k) {
      const int side = levels.side(k + 1), step = levels.environment_side / side;
      const int32_t coarse = (texel.face * side + texel.y / step) * side + texel.x / step;
      sum = scale_add(quick_inverse(static_cast<float>(step * step)), grad_levels[levels.first(k + 1) + coarse].xyz(),
                      sum);
    });
    out[number] = sum;
  }
};

}  // namespace

void prefilter_gradients(const Device& device, Span<const Vec4f> prefiltered, Span<const Vec4f> grad_prefiltered,
                         Span<Vec3f> grad_environment, Update how, Scratch& scratch) {
  const PrefilteredLevels levels{Cube::side_of(grad_environment.size(), "grad_environment")};
  require_size("prefiltered", prefiltered.size(), levels.size());
  require_size("grad_prefiltered", grad_prefiltered.size(), levels.size());
  Lease lease(device, scratch);
  const Span<Vec4f> grad_levels = lease.take<Vec4f>(levels.size());
  convolve(lease, {levels, {}, prefiltered, grad_prefiltered}, grad_levels);
  for_each(device, "prefilter: spread", grad_environment.size(),
           ReduceEnvironmentBackward{levels, grad_levels, grad_environment, how});
}

}  // namespace penumbra::internal

namespace penumbra {

using namespace internal;

int64_t prefiltered_size(int64_t texels) { return PrefilteredLevels{Cube::side_of(texels, "texels")}.size(); }

void prefilter_environment(const Device& device, In<Vec3f> environment, Out<Vec4f> prefiltered, Scratch& scratch) {
  const Cube cube = Cube::of(environment, "environment");
  const PrefilteredLevels levels{cube.side};
  require_size("prefiltered", prefiltered.size(), levels.size());
  Lease lease(device, scratch);
  const Span<Vec3f> finest = lease.take<Vec3f>(levels.first(2));
  for_each(device, "prefilter: reduce", finest.size(), ReduceEnvironment{cube, finest});
  convolve(lease, {levels, finest}, prefiltered);
}

void prefilter_environment_backward(const Device& device, In<Vec4f> prefiltered, In<Vec4f> grad_prefiltered,
                                    Out<Vec3f> grad_environment, Scratch& scratch) {
  prefilter_gradients(device, prefiltered, grad_prefiltered, grad_environment, Update::add, scratch);
}

}  // namespace penumbra
