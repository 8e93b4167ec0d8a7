#include "fit/observations/pinholes.h"

#include "compute/math/vec.h"
#include "compute/runtime/parallel.h"

namespace penumbra::internal {
namespace {

/// A hole about a tenth of the object's width across.
constexpr size_t largest_pinhole = 64;

void mark_pinholes(const float* costs, int height, int width, uint8_t* marks) {
  std::vector<uint8_t> open(size_t{1} * height * width);
  for (size_t pixel = 0; pixel < open.size(); ++pixel) open[pixel] = costs[pixel] > 0 ? 1 : 0;
  std::vector<Vec2i> region;
  const auto take = [&](int x, int y) {
    if (open[y * width + x] == 0) return;
    open[y * width + x] = 0;
    region.push_back({x, y});
  };
  for (int seed = 0; seed < height * width; ++seed) {
    region.clear();
    take(seed % width, seed / width);
    bool enclosed = true;
    size_t next = 0;
    while (next < region.size()) {
      const auto [x, y] = region[next++];
      enclosed = enclosed && x > 0 && y > 0 && x < width - 1 && y < height - 1;
      take(max(x - 1, 0), y);
      take(min(x + 1, width - 1), y);
      take(x, max(y - 1, 0));
      take(x, min(y + 1, height - 1));
    }
    if (!enclosed || region.size() > largest_pinhole) continue;
    for (const auto& [x, y] : region) {
      for (int row = y - 1; row <= y + 1; ++row) std::fill_n(marks + row * width + x - 1, 3, 1);
    }
  }
}

}  // namespace

std::vector<uint8_t> find_pinholes(const std::vector<float>& costs, Extent extent, int threads) {
  std::vector<uint8_t> marks(costs.size());
  parallel_for(threads, extent.views, [&](int64_t view) {
    const int64_t first = extent.index(static_cast<int>(view), 0, 0);
    mark_pinholes(&costs[first], extent.height, extent.width, &marks[first]);
  });
  return marks;
}

}  // namespace penumbra::internal
