#include "fit/pose/multistart/outline_images.h"

#include <numbers>

#include "compute/runtime/parallel.h"

namespace penumbra::internal {
namespace {

/// Distances stop growing at this many pixels, so that a blot or a gap in a mask has a bounded gradient.
constexpr int reach = 10;
constexpr float unknown = -1;

struct Window {
  PixelBox box;
  int reduce = 1;
};

Window window_for(const Camera& camera, const PixelBox& mask, float detail) {
  // A mask far larger than the mesh could look must not make large images.
  const double widest_mask = 3 / detail;
  const double side = max(mask.width(), mask.height());
  const int reduce = max(1, static_cast<int>(std::lround(max(pixels_per_unit(camera) * detail, side / widest_mask))));
  const int margin = max(reach * reduce, static_cast<int>(side / 4));
  return {{max(mask.left - margin, 0), max(mask.top - margin, 0), min(mask.right + margin, camera.width),
           min(mask.bottom + margin, camera.height)},
          reduce};
}

/// The share of each reduced pixel that the mask covers, or `unknown` where all of it is to be ignored.
Image<float> coverage_of(const ViewImages& images, const Window& window, const Camera& camera) {
  const auto [box, reduce] = window;
  Image<float> coverage(camera.width, camera.height);
  for (int row = 0; row < camera.height; ++row) {
    for (int column = 0; column < camera.width; ++column) {
      int64_t sum = 0;
      int64_t known = 0;
      for (int y = box.top + row * reduce; y < min(box.top + (row + 1) * reduce, box.bottom); ++y) {
        for (int x = box.left + column * reduce; x < min(box.left + (column + 1) * reduce, box.right); ++x) {
          if (is_ignored(images, y, x)) continue;
          sum += images.mask(y, x);
          ++known;
        }
      }
      coverage(row, column) = known > 0 ? static_cast<float>(sum) / static_cast<float>(255 * known) : unknown;
    }
  }
  return coverage;
}

/// About how far each pixel's centre is from the object, or from the background, by two chamfer sweeps. A pixel that
/// has some of it starts from where a straight outline would cross.
Image<float> distances_to(const Image<float>& coverage, bool object) {
  // Fainter than this is a photo's noise.
  constexpr float faintest = 0.1F;
  Image<float> distances = coverage;
  for (float& value : distances.values) {
    const float share = object ? value : 1 - value;
    value = value != unknown && share > faintest ? 0.5F - share : reach;
  }
  for (const int step : {1, -1}) {
    for (int y = step > 0 ? 0 : coverage.height - 1; y >= 0 && y < coverage.height; y += step) {
      for (int x = step > 0 ? 0 : coverage.width - 1; x >= 0 && x < coverage.width; x += step) {
        for (const Vec2i offset : {Vec2i{-step, 0}, Vec2i{-1, -step}, Vec2i{0, -step}, Vec2i{1, -step}}) {
          const Vec2i from = Vec2i{x, y} + offset;
          if (from.x < 0 || from.y < 0 || from.x >= coverage.width || from.y >= coverage.height) continue;
          const float apart = offset.x * offset.y == 0 ? 1 : std::numbers::sqrt2_v<float>;
          distances(y, x) = min(distances(y, x), distances(from.y, from.x) + apart);
        }
      }
    }
  }
  return distances;
}

/// In pixels, and at least that of one pixel.
double outline_length(const Image<float>& coverage) {
  double sum = 0;
  for (int y = 1; y < coverage.height; ++y) {
    for (int x = 1; x < coverage.width; ++x) {
      const Vec3f near{coverage(y, x), coverage(y, x - 1), coverage(y - 1, x)};
      if (min(near.x, min(near.y, near.z)) != unknown) sum += length(Vec2f{near.x - near.y, near.x - near.z});
    }
  }
  return max(sum, 4.0);
}

/// Returns the sum of the negative costs, negated.
int64_t write_costs(const Image<float>& coverage, int8_t* costs, int stride) {
  const Image<float> outside = distances_to(coverage, true);
  const Image<float> inside = distances_to(coverage, false);
  int64_t area = 0;
  for (int y = 0; y < coverage.height; ++y) {
    for (int x = 0; x < coverage.width; ++x) {
      const float distance = coverage(y, x) == unknown ? 0 : coverage(y, x) < 0.5F ? outside(y, x) : -inside(y, x);
      const auto cost = static_cast<int>(std::lround(distance * full_cost / reach));
      costs[int64_t{y} * stride + x] = static_cast<int8_t>(cost);
      area += max(-cost, 0);
    }
  }
  return area;
}

}  // namespace

OutlineImages::OutlineImages(int threads, const PoseTarget& target, float detail) : factors(target.views.size()) {
  std::vector<Window> windows;
  for (const SeenView& view : target.views) {
    const Camera camera = in_frame(*view.camera, target.frame);
    const auto [box, reduce] = windows.emplace_back(window_for(camera, target.boxes[cameras.size()], detail));
    cameras.push_back(scaled(cropped(camera, box.left, box.top, box.width(), box.height()), 1.0 / reduce));
  }
  extent = extent_of(cameras);
  extent.width = divide_up(extent.width, 32) * 32;
  costs.resize(extent.pixels());
  parallel_for(threads, extent.views, [&](int64_t view) {
    const Image<float> coverage = coverage_of(*target.views[view].images, windows[view], cameras[view]);
    const double hessian = 1 / (square(pixels_per_unit(cameras[view])) * extent.views);
    factors[view] = {static_cast<float>(hessian * reach / outline_length(coverage)), static_cast<float>(hessian),
                     write_costs(coverage, &costs[extent.index(static_cast<int>(view), 0, 0)], extent.width)};
  });
}

}  // namespace penumbra::internal
