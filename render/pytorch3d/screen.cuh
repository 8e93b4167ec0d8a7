// What faces and points share: the pixels' coordinates, and the views that they are packed into.
#pragma once

#include "compute/algorithm/scatter.cuh"
#include "render/layers/k_buffer.cuh"
#include "render/pytorch3d/fragments.h"

namespace penumbra::internal::pytorch3d {

struct Screen {
  Vec2i size;

  explicit Screen(Extent extent) : size{extent.width, extent.height} {}

  /// With one rounding, so that a wider image has the same centres in its middle.
  [[nodiscard]] PENUMBRA_HD Vec2f centre(int x, int y) const {
    return cast<float>(size - Vec2i{2 * x + 1, 2 * y + 1}) / static_cast<float>(min(size.x, size.y));
  }

  [[nodiscard]] PENUMBRA_HD Vec2f centre(int pixel) const { return centre(pixel % size.x, pixel / size.x); }

  [[nodiscard]] PENUMBRA_HD PixelBox box(Vec2f low, Vec2f high, float reach) const {
    const float scale = static_cast<float>(min(size.x, size.y)) / 2;
    const Vec2f middle = cast<float>(size - Vec2i{1, 1}) * 0.5F, margin{reach, reach};
    return pixels_between(middle - (high + margin) * scale, middle - (low - margin) * scale, size.x, size.y);
  }
};

struct PackedShapes {
  Packing packing;
  int64_t count;

  PackedShapes(const Packing& given, int64_t items, const Slots& slots) : packing(given), count(items) {
    require_layers(slots.extent, slots.layers);
    require_size("firsts", packing.firsts.size(), slots.extent.views);
    require_size("counts", packing.counts.size(), slots.extent.views);
  }

  [[nodiscard]] ItemRange items_in(int /*first_view*/, int /*end_view*/) const { return {0, count}; }

  [[nodiscard]] PENUMBRA_HD int view_of(int64_t item) const {
    int low = 0;
    for (auto high = static_cast<int>(packing.firsts.size()); high - low > 1;) {
      const int middle = low + (high - low) / 2;
      (packing.firsts[middle] <= item ? low : high) = middle;
    }
    // An empty view may begin where the one before it does.
    while (low > 0 && packing.counts[low] <= 0) --low;
    return item >= packing.firsts[low] && item - packing.firsts[low] < packing.counts[low] ? low : -1;
  }
};

/// `Rows` for 64 bits.
struct WideRows {
  int64_t count;
  Fault fault;

  WideRows(const Device& device, int64_t rows)
      : count(rows), fault(fault_of(device, "fragments: an index is out of range")) {}

  [[nodiscard]] PENUMBRA_HD bool has(int64_t row) const {
    if (row >= count) fault.raise();
    return row >= 0 && row < count;
  }
};

inline Items items_of(const Slots& slots) {
  require_layers(slots.extent, slots.layers);
  return {slots.extent.views, slots.extent.height * slots.extent.width * slots.layers};
}

template <class T>
void fill_with_none(const Device& device, Span<T> values) {
  fill_words(device, values.template as<uint32_t>(), std::is_integral_v<T> ? UINT32_MAX : bit_cast<uint32_t>(-1.0F));
}

}  // namespace penumbra::internal::pytorch3d
