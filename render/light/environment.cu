#include "render/light/environment.h"

#include <bit>

#include "compute/algorithm/sorting.h"
#include "compute/kernel/for_each.cuh"
#include "compute/math/random.h"
#include "compute/runtime/arguments.h"

namespace penumbra::internal {
namespace {

/// A grey room, for a viewer at +z: a large key light from above left, a fill from the right, a rim from behind, a
/// light overhead and a reflector below. No matte surface gets much more than 1.
PENUMBRA_HD inline Vec3f studio_radiance(const Vec3f& direction) {
  const auto step = [](float from, float to, float value) {
    const float part = saturate((value - from) / (to - from));
    return square(part) * (3 - 2 * part);
  };
  const auto softbox = [&](const Vec3f& towards, const Vec2f& half_sides) {
    const Vec3f axis = normalized(towards), across = normalized(cross(Vec3f{0, 1, 0}, axis));
    const float depth = dot(direction, axis);
    if (depth <= 0) return 0.0F;
    return step(1.15F, 0.85F, std::fabs(dot(direction, across)) / (depth * half_sides.x)) *
           step(1.15F, 0.85F, std::fabs(dot(direction, cross(axis, across))) / (depth * half_sides.y));
  };
  return grey(0.3F + 0.08F * step(-0.2F, 0, direction.y) + 0.1F * direction.z) +
         Vec3f{4.2F, 4.1F, 3.9F} * softbox({-0.55F, 0.6F, 0.6F}, {0.36F, 0.3F}) +
         Vec3f{1.5F, 1.6F, 1.7F} * softbox({0.85F, -0.1F, 0.5F}, {0.2F, 0.7F}) +
         Vec3f{2.2F, 2.3F, 2.4F} * softbox({0.6F, 0.4F, -0.7F}, {0.2F, 0.4F}) +
         grey(1) * softbox({0, 1, -0.2F}, {0.4F, 0.25F}) + grey(0.7F) * softbox({-0.4F, -0.75F, 0.5F}, {0.6F, 0.35F});
}

struct ResampleEnvironment {
  Span<const Vec3f> picture;
  Vec2i size;
  Mat3f to_picture;
  float strength;
  /// A texel is the mean of this many samples a side.
  int side, samples;
  Span<Vec3f> out;

  PENUMBRA_HD void operator()(int64_t number) const {
    // Leaves a float room for the products along a path.
    constexpr float brightest = 1e18F;
    const CubeTexel texel = CubeTexel::of(static_cast<int32_t>(number), side);
    Vec3f sum{};
    for (int k = 0; k < samples * samples; ++k) {
      const Vec2f within =
          (cast<float>(Vec2i{k % samples, k / samples}) + Vec2f{0.5F, 0.5F}) / static_cast<float>(samples);
      sum += radiance(normalized(to_picture * texel.direction(side, within)));
    }
    out[number] = min(sum * (strength / static_cast<float>(samples * samples)), grey(brightest));
  }

  [[nodiscard]] PENUMBRA_HD Vec3f radiance(const Vec3f& direction) const {
    // The largest half float, which is what overflowed in most files that hold an infinity.
    constexpr float overflow = 65504;
    if (picture.empty()) return studio_radiance(direction);
    Taps<float> taps;
    if (size.y == cube_faces * size.x) {
      taps = cube_footprint(direction).taps({size.x, size.x}, false);
    } else {
      const Vec3f uv{0.5F + std::atan2(direction.z, direction.x) / (2 * half_turn),
                     std::atan2(length(Vec2f{direction.x, direction.z}), direction.y) / half_turn, 0};
      taps = UvFootprint<float>({uv, {}, {}}, 0, {Padding::repeat, Padding::border, false}).taps(size, false);
    }
    const auto cleaned = [](float value) { return value > FLT_MAX ? overflow : value > 0 ? value : 0; };
    Vec3f sum{};
    unrolled<4>([&](int k) { sum = scale_add(taps.weights[k], map(cleaned, picture[taps.texels[k]]), sum); });
    return sum;
  }
};

/// The cell that comes at a place of the Z-order curve, which runs through one face after another.
PENUMBRA_HD inline CubeTexel cell_on_curve(int32_t place, int side) {
  CubeTexel cell{place / (side * side), 0, 0};
  for (int bit = 0; 1 << bit < side; ++bit) {
    cell.x |= (place >> 2 * bit & 1) << bit;
    cell.y |= (place >> (2 * bit + 1) & 1) << bit;
  }
  return cell;
}

/// The corners of a cell's texels also see the light that filtering brings in from beside it.
struct WeighCells {
  Cube cube;
  int side;
  Span<float> weights;

  PENUMBRA_HD void operator()(int64_t place) const {
    const CubeTexel cell = cell_on_curve(static_cast<int32_t>(place), side);
    const int steps = cube.side / side;
    float sum = 0;
    for (int k = 0; k < square(steps + 1); ++k) {
      const Vec2f within = cast<float>(Vec2i{k % (steps + 1), k / (steps + 1)}) / static_cast<float>(steps);
      sum += std::fabs(brightness(cube.radiance(cell.direction(side, within))));
    }
    weights[place] = sum < FLT_MAX ? sum * solid_angle_at(cell.direction(side)) : 0;
  }
};

/// Whole numbers add up the same in any order.
struct CountCells {
  Span<const float> weights, total;
  Span<uint32_t> counts;

  PENUMBRA_HD void operator()(int64_t place) const {
    const bool has_weight = place < weights.size() && total[0] > 0;
    counts[place] = 1 + (has_weight ? static_cast<uint32_t>(weights[place] / total[0] * 0x1p31F) : 0);
  }
};

struct NoteProbabilities {
  Span<const uint32_t> starts;
  int side;
  Span<float> probabilities;

  PENUMBRA_HD void operator()(int64_t place) const {
    const CubeTexel cell = cell_on_curve(static_cast<int32_t>(place), side);
    probabilities[(cell.face * side + cell.y) * side + cell.x] =
        static_cast<float>(starts[place + 1] - starts[place]) / static_cast<float>(starts[starts.size() - 1]);
  }
};

struct DrawDirections {
  Sources sources;
  EnvironmentSampler sampler;
  Span<const uint32_t> starts;
  uint32_t seed;
  Span<EnvironmentSample> out;

  PENUMBRA_HD void operator()(int64_t number) const {
    // Keeps a direction inside its cell through rounding.
    constexpr double margin = 1e-4;
    Random random(seed, number);
    const double target =
        (static_cast<double>(number) + random.uniform()) / static_cast<double>(out.size()) * starts[starts.size() - 1];
    int32_t place = 0;
    for (auto count = static_cast<int32_t>(starts.size() - 1); count > 1; count -= count / 2) {
      if (starts[place + count / 2] <= target) place += count / 2;
    }
    const Vec2d within{(target - starts[place]) / (starts[place + 1] - starts[place]), random.uniform()};
    const Vec3f direction =
        normalized(cell_on_curve(place, sampler.side)
                       .direction(sampler.side, cast<float>(within * (1 - 2 * margin) + Vec2d{margin, margin})));
    out[number] = {direction, sampler.density(direction), sources.radiance(direction)};
  }
};

}  // namespace

Buffer<Vec3f> resample_environment(const Device& device, const Image<float>* picture, const Mat3f& to_picture,
                                   float strength, const char* argument) {
  constexpr unsigned studio_side = 128, least_side = 16, longest_side = 1024;
  ResampleEnvironment job{.to_picture = to_picture, .strength = strength, .side = studio_side, .samples = 1};
  Buffer<Vec3f> texels;
  if (picture != nullptr) {
    job.size = {picture->width, picture->height};
    require(job.size.x > 0 && job.size.y > 0 && picture->channels == 3, argument, "must be an RGB picture");
    require_size(argument, std::ssize(picture->values), int64_t{3} * job.size.x * job.size.y);
    job.picture = texels = Buffer<Vec3f>(device, int64_t{job.size.x} * job.size.y);
    upload(device, picture->values, texels.span().as<float>());
    // At this side, the cube's largest texels are a little finer than the picture's.
    const unsigned fine = job.size.y == cube_faces * job.size.x ? job.size.x : max(job.size.x / 2, job.size.y);
    job.side = static_cast<int>(clamp(std::bit_ceil(fine), least_side, longest_side));
    job.samples = divide_up(static_cast<int>(fine), job.side);
  }
  Buffer<Vec3f> cube(device, int64_t{cube_faces} * job.side * job.side);
  job.out = cube;
  for_each(device, "resample environment", cube.size(), job);
  return cube;
}

EnvironmentSampler EnvironmentSampler::of(Lease& lease, const Sources& sources, int paths, uint32_t seed) {
  constexpr int finest_side = 128;
  constexpr uint32_t directions_a_path = 512, fewest = 1 << 13, most = 1 << 20;
  if (sources.cube.side == 0) return {};
  const Device& device = lease.device();
  const int side = min(sources.cube.side, finest_side);
  const int64_t cells = int64_t{cube_faces} * side * side;
  const Span<float> probabilities = lease.take<float>(cells), total = lease.take<float>(1);
  const Span<uint32_t> starts = lease.take<uint32_t>(cells + 1);
  const auto samples = lease.take<EnvironmentSample>(clamp(std::bit_ceil(paths * directions_a_path), fewest, most));
  const Span<float> weights = probabilities;
  for_each(device, "weigh environment", cells, WeighCells{sources.cube, side, weights});
  sum_up(device, weights, 1, total);
  for_each(device, "count environment", starts.size(), CountCells{weights, total, starts});
  exclusive_sum(device, starts, starts, lease.scratch());
  for_each(device, "environment's probabilities", cells, NoteProbabilities{starts, side, probabilities});
  const EnvironmentSampler sampler{samples, probabilities.data(), side};
  for_each(device, "draw directions", samples.size(), DrawDirections{sources, sampler, starts, seed, samples});
  return sampler;
}

}  // namespace penumbra::internal

namespace penumbra {

Buffer<Vec3f> environment_cube(const Device& device, const Image<float>& panorama) {
  return internal::resample_environment(device, &panorama, Mat3f::identity(), 1, "panorama");
}

}  // namespace penumbra
