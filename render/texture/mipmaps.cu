#include "render/texture/mipmaps.h"

#include <vector>

#include "compute/kernel/for_each.cuh"
#include "render/texture/shrinking.h"

namespace penumbra::internal {
namespace {

/// A level, and how much its texels count.
struct Weighted {
  MipLevel level;
  SrgbTexels texels;
  /// The first level's, where it has any.
  Span<const uint8_t> weights;
  bool is_first;

  [[nodiscard]] PENUMBRA_HD float weight(int y, int x) const {
    if (!is_first) return texels.bytes[level.index(y, x)].w;
    return weights.empty() ? UINT8_MAX : weights[level.index(y, x) - level.first];
  }
  [[nodiscard]] Weighted next() const { return {level.next(), texels, {}, false}; }
  [[nodiscard]] Extent extent() const { return {1, level.height, level.width}; }
};

struct ShrinkColors {
  Weighted fine;
  MipLevel coarse;

  PENUMBRA_HD void operator()(int /*view*/, int y, int x) const {
    Vec3f sum{};
    float total = 0;
    for_each_overlap<float>({x, y}, {coarse.width, coarse.height}, {fine.level.width, fine.level.height},
                            [&](const Vec2i& cell, float share) {
                              const float weight = share * (fine.weight(cell.y, cell.x) / UINT8_MAX);
                              sum += fine.texels[fine.level.index(cell.y, cell.x)] * weight;
                              total += weight;
                            });
    fine.texels.bytes[coarse.index(y, x)] =
        total > 0 ? to_srgb_bytes(sum / total, max(total, 1.0F / UINT8_MAX)) : Rgba8{};
  }
};

/// A texel that counts for nothing takes the color of its weightiest neighbour, or else that of the next level. No
/// alpha is written, and no color that is read.
struct SpreadColors {
  Weighted fine;
  MipLevel coarse;
  /// Texels beside those that count stay as they are, since close-ups blend the two.
  bool keeps_rim;

  PENUMBRA_HD void operator()(int /*view*/, int y, int x) const {
    if (fine.weight(y, x) > 0) return;
    const MipLevel& level = fine.level;
    int64_t from = coarse.index(y * coarse.height / level.height, x * coarse.width / level.width);
    float most = 0;
    for (int k = 0; k < 9; ++k) {
      const auto around = [](int place, int size) { return place < 0 ? size - 1 : place == size ? 0 : place; };
      const int row = around(y + k / 3 - 1, level.height);
      const int column = around(x + k % 3 - 1, level.width);
      if (fine.weight(row, column) <= most) continue;
      most = fine.weight(row, column);
      from = level.index(row, column);
    }
    if (most > 0 && keeps_rim) return;
    for (int k = 0; k < 3; ++k) fine.texels.bytes[level.index(y, x)][k] = fine.texels.bytes[from][k];
  }
};

}  // namespace

void build_mipmaps(const Device& device, MipLevel texture, SrgbTexels texels, Span<const uint8_t> weights) {
  std::vector<Weighted> levels;
  for (Weighted fine{texture, texels, weights, true}; !fine.level.is_last(); fine = fine.next()) {
    for_each_pixel(device, "mipmaps", fine.next().extent(), ShrinkColors{fine, fine.level.next()});
    levels.push_back(fine);
  }
  for (auto fine = levels.rbegin(); fine != levels.rend() && !weights.empty(); ++fine)
    for_each_pixel(device, "spread texels", fine->extent(), SpreadColors{*fine, fine->level.next(), fine->is_first});
}

}  // namespace penumbra::internal
