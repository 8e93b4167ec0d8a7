#include "sfm/features/features.h"

#include "compute/algorithm/sorting.h"
#include "sfm/features/describe.cuh"

namespace penumbra::internal {
namespace {

constexpr int tile_lanes = 256, patch_lanes = 64;
/// No octave is narrower.
constexpr int least_side = 24;

struct Enlarge {
  Images<const uint8_t> from;
  Images<float> to;
  float step;

  PENUMBRA_HD void operator()(int /*view*/, int row, int column) const {
    const auto source = [&](int pixel, int size) {
      return clamp((static_cast<float>(pixel) + 0.5F) * step - 0.5F, 0.F, static_cast<float>(size) - 1.01F);
    };
    const float x = source(column, from.extent.width), y = source(row, from.extent.height);
    const int left = static_cast<int>(x), top = static_cast<int>(y);
    const auto along = [&](int at) {
      const float first = from(0, at, left), second = from(0, at, left + 1);
      return first + (second - first) * (x - static_cast<float>(left));
    };
    to(0, row, column) = along(top) + (along(top + 1) - along(top)) * (y - static_cast<float>(top));
  }
};

struct Decimate {
  Images<float> from, to;
  PENUMBRA_HD void operator()(int /*view*/, int y, int x) const { to(0, y, x) = from(levels_per_octave, 2 * y, 2 * x); }
};

/// Blurs the level `from` into `to`, by what takes the level `step - 1` to the level `step`.
template <int radius>
void blur(const Device& device, Images<float> levels, int from, int to, int step) {
  const double ratio = std::exp2(1.0 / levels_per_octave);
  const double sigma = first_sigma * std::pow(ratio, step - 1) * std::sqrt(ratio * ratio - 1);
  const auto [count, height, width] = levels.extent;
  GaussianBlur<radius> functor{&levels(from, 0, 0), &levels(to, 0, 0), width, height, {}};
  const auto gaussian = [&](int k) { return std::exp(-square(k / sigma) / 2); };
  double sum = 0;
  for (int k = -radius; k <= radius; ++k) sum += gaussian(k);
  for (int k = 0; k <= radius; ++k) functor.weights[k] = static_cast<float>(gaussian(k) / sum);
  for_each_group<tile_lanes>(device, "gaussian blur", divide_up(width, functor.side) * divide_up(height, functor.side),
                             functor);
}

void blur_octave(const Device& device, Images<float> levels) {
  blur<5>(device, levels, 0, 1, 1);
  blur<5>(device, levels, 1, 2, 2);
  blur<7>(device, levels, 2, 3, 3);
  blur<9>(device, levels, 3, 4, 4);
  blur<9>(device, levels, 4, 5, 5);
}

int extremum_tiles(const Extent& extent) {
  return divide_up(extent.width, FindExtrema::columns) * divide_up(extent.height, FindExtrema::rows);
}

}  // namespace

double GreyPhoto::enlargement() const {
  return min(2.0, std::sqrt(searched_pixels / static_cast<double>(pixels.values.size())));
}

double GreyPhoto::detail() const { return 2 / enlargement() * reduction * photo_side / max(width, height); }

void find_features(const Device& device, const GreyPhoto& photo, Span<Keypoint> keypoints, Span<Descriptor> descriptors,
                   Scratch& scratch) {
  clear(device, keypoints);
  clear(device, descriptors);
  if (min(photo.pixels.width, photo.pixels.height) < least_side) return;
  Lease lease(device, scratch);
  const double enlargement = photo.enlargement(), unit = photo.detail() / 2;
  const Vec2d centre = Vec2d{1.0 * photo.width, 1.0 * photo.height} * (photo_side / 2 / max(photo.width, photo.height));
  Describe describe{.origin = cast<float>(Vec2d{unit, unit} / 2.0 - centre),
                    .unit = static_cast<float>(unit),
                    .keypoints = keypoints,
                    .descriptors = descriptors};
  Extent extent{gaussian_levels, static_cast<int>(photo.pixels.height * enlargement),
                static_cast<int>(photo.pixels.width * enlargement)};
  int octaves = 0;
  int64_t cells = 0;
  for (; octaves < Describe::most_octaves && min(extent.width, extent.height) >= least_side; ++octaves) {
    describe.octaves[octaves].levels = lease.take<float>(extent);
    cells += int64_t{extremum_tiles(extent)} * FindExtrema::cells_per_tile;
    extent = {gaussian_levels, extent.height / 2, extent.width / 2};
  }
  const Span<uint64_t> candidates = lease.take<uint64_t>(cells), sorted = lease.take<uint64_t>(cells);
  const Images<uint8_t> given = lease.take<uint8_t>({1, photo.pixels.height, photo.pixels.width});
  upload(device, photo.pixels.values, given.span());

  uint64_t* next = candidates.data();
  for (int number = 0; number < octaves; ++number) {
    const Images<float> levels = describe.octaves[number].levels;
    const Extent plane{1, levels.extent.height, levels.extent.width};
    if (number == 0) {
      const Enlarge enlarge{given, {&levels(1, 0, 0), plane}, static_cast<float>(1 / enlargement)};
      for_each_pixel(device, "enlarge", plane, enlarge);
      // The enlarged photo has a blur of about a pixel already.
      blur<5>(device, levels, 1, 0, 1);
    } else {
      for_each_pixel(device, "decimate", plane, Decimate{describe.octaves[number - 1].levels, levels});
    }
    blur_octave(device, levels);
    const int tiles = extremum_tiles(plane);
    for_each_group<tile_lanes>(device, "find extrema", tiles, FindExtrema{describe.octaves[number], number, next});
    next += int64_t{tiles} * FindExtrema::cells_per_tile;
  }
  sort_pairs(device, candidates, lease.take_zeros<uint32_t>(cells), sorted, lease.take<uint32_t>(cells), scratch,
             Candidate::strength_bits);
  describe.candidates = sorted.data();
  for_each_group<patch_lanes>(device, "describe", static_cast<int>(min<int64_t>(cells, most_features)), describe);
}

}  // namespace penumbra::internal
