// A k-buffer (Bavoil et al., Multi-Fragment Effects on the GPU, 2007): the nearest few of the shapes that cover each
// pixel. Each shape visits its own box, so there are no bins to overflow.
//
// A set of shapes has
//   ItemRange items_in(int first_view, int end_view)   at least the items that those views see
//   int view_of(int64_t item)                          -1 for none
//   Shape shape(int view, int64_t item)                with a PixelBox `box`, and a `key(x, y)` as in coverage.h
#pragma once

#include "compute/kernel/atomic.h"
#include "compute/kernel/for_each.cuh"
#include "penumbra/layers.h"
#include "render/raster/coverage.h"

namespace penumbra::internal {

struct ItemRange {
  int64_t first, end;
};

/// A layer of a pixel.
struct LayerSlot {
  int view, y, x, layer;
  /// In an array of [views, height, width, layers].
  int64_t index;
};

/// At least the `layers` greatest keys of each pixel of a few views, in no order. A cell only ever rises, and a key is
/// dropped only once that many greater ones have been seen in the cells, so the order of the threads cannot matter.
struct KBuffer {
  struct alignas(8) Tally {
    uint32_t arrivals;
    /// The upper half of a key that has been dropped.
    uint32_t floor;
  };

  /// A key that found its pixel's cells taken. Reading them all is slow, and would hold up the shape's other pixels.
  struct alignas(16) Latecomer {
    uint64_t key;
    uint32_t pixel, arrival;
  };

  int first_view;
  Extent extent;
  int layers;
  Tally* tallies;
  uint64_t* cells;
  /// Those that do not fit here are placed at once.
  Span<Latecomer> waiting;
  uint32_t* waiting_count;

  /// Spare cells let the threads at a crowded pixel replace different keys at once.
  PENUMBRA_HD static int64_t cells_for(int layers) { return int64_t{layers} + layers / 2; }
  [[nodiscard]] PENUMBRA_HD uint32_t capacity() const { return static_cast<uint32_t>(cells_for(layers)); }
  [[nodiscard]] PENUMBRA_HD uint64_t* cells_of(int64_t pixel) const { return cells + pixel * capacity(); }

  /// Stores the greater of the two, and returns the other.
  PENUMBRA_HD static uint64_t raise(uint64_t* cell, uint64_t key) {
#ifdef __CUDA_ARCH__
    return min<uint64_t>(atomicMax(reinterpret_cast<CudaInteger<uint64_t>*>(cell), key), key);
#else
    uint64_t seen = atomic_load(cell);
    while (seen < key && !__atomic_compare_exchange_n(cell, &seen, key, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
    return min(seen, key);
#endif
  }

  PENUMBRA_HD void insert(int view, int y, int x, uint64_t key) const {
    const auto pixel = static_cast<uint32_t>(extent.index(view - first_view, y, x));
    const uint32_t arrival = atomic_add(&tallies[pixel].arrivals, 1);
    if (arrival < capacity()) {
      key = raise(cells_of(pixel) + arrival, key);
    } else if (!waiting.empty() && atomic_load(waiting_count) < waiting.size()) {
      if (const uint32_t place = atomic_add(waiting_count, 1); place < waiting.size()) {
        waiting[place] = {key, pixel, arrival};
        return;
      }
    }
    place_late({key, pixel, arrival});
  }

  PENUMBRA_HD void place_late(const Latecomer& late) const {
    Tally& tally = tallies[late.pixel];
    uint64_t* const own = cells_of(late.pixel);
    uint64_t key = late.key;
    while (key != 0 && key >> 32 >= atomic_load(&tally.floor)) {
      // It replaces the lesser key that lies closest before a place of this thread's own, going round.
      const uint32_t start = late.arrival % capacity();
      uint32_t lesser = UINT32_MAX;
      int greater = 0;
#pragma unroll 8
      for (uint32_t k = 0; k < capacity(); ++k) {
        const bool is_greater = atomic_load(own + k) > key;
        greater += is_greater ? 1 : 0;
        lesser = is_greater || (k > start && lesser <= start) ? lesser : k;
      }
      if (greater >= layers) return atomic_max(&tally.floor, static_cast<uint32_t>(key >> 32));
      key = raise(own + lesser, key);
    }
  }

  [[nodiscard]] PENUMBRA_HD int filled(int64_t pixel) const {
    return static_cast<int>(min(tallies[pixel].arrivals, capacity()));
  }
};

/// 2 to this power neighbouring threads share the cells of a pixel.
inline int lane_bits_for(const Device& device, int layers) {
  return !device.is_cuda() || layers < 4 ? 0 : layers < 32 ? 2 : 4;
}

void place_waiting(const Device& device, const KBuffer& buffer);

/// Shapes too large for one thread wait here: the middling from the front, and the large from the back.
struct ShapeQueues {
  Span<uint32_t> items;
  uint32_t* sizes;
  /// The most pixels in a box that is drawn at once, and in a middling one.
  int most_at_once, most_middling;
};

template <class Shapes>
struct DrawShapes {
  Shapes shapes;
  int64_t first_item;
  KBuffer buffer;
  ShapeQueues queues;

  /// Of a team that is laid over the box again and again, the member at `start`.
  template <class Shape>
  PENUMBRA_HD void draw(int view, const Shape& shape, Vec2i start, Vec2i team) const {
    for (int y = shape.box.top + start.y; y < shape.box.bottom; y += team.y) {
      for (int x = shape.box.left + start.x; x < shape.box.right; x += team.x) {
        if (const uint64_t key = shape.key(x, y); key != 0) buffer.insert(view, y, x, key);
      }
    }
  }

  PENUMBRA_HD void operator()(int64_t number) const {
    const int view = shapes.view_of(first_item + number);
    if (view < buffer.first_view || view >= buffer.first_view + buffer.extent.views) return;
    const auto shape = shapes.shape(view, first_item + number);
    if (shape.box.empty()) return;
    const int pixels = shape.box.width() * shape.box.height();
    if (pixels <= queues.most_at_once) return draw(view, shape, {0, 0}, {1, 1});
    const int64_t place = pixels <= queues.most_middling ? atomic_add(queues.sizes, 1)
                                                         : queues.items.size() - 1 - atomic_add(queues.sizes + 1, 1);
    queues.items[place] = static_cast<uint32_t>(number);
  }
};

/// A fixed number of teams share a queue, whose length only the device knows.
template <class Shapes>
struct DrawQueued {
  DrawShapes<Shapes> job;
  bool large;
  Vec2i team;
  int teams;

  PENUMBRA_HD void operator()(int64_t thread) const {
    const int members = team.x * team.y, member = static_cast<int>(thread) % members;
    const ShapeQueues& queues = job.queues;
    for (int64_t place = static_cast<int>(thread) / members; place < queues.sizes[large ? 1 : 0]; place += teams) {
      const int64_t item = job.first_item + queues.items[large ? queues.items.size() - 1 - place : place];
      const int view = job.shapes.view_of(item);
      job.draw(view, job.shapes.shape(view, item), {member % team.x, member / team.x}, team);
    }
  }
};

/// A key's layer is the number of greater ones.
template <class Resolve>
struct RankKeys {
  KBuffer buffer;
  Resolve resolve;
  int lane_bits;

  PENUMBRA_HD void operator()(int64_t thread) const {
    const auto pixel = static_cast<int>(thread >> lane_bits);
    const int count = buffer.filled(pixel), lanes = 1 << lane_bits;
    const uint64_t* const keys = buffer.cells_of(pixel);
    const Extent& extent = buffer.extent;
    for (int k = static_cast<int>(thread) & (lanes - 1); k < count; k += lanes) {
      const uint64_t key = keys[k];
      int layer = 0;
      for (int other = 0; other < count; ++other) layer += keys[other] > key ? 1 : 0;
      if (layer >= buffer.layers) continue;
      const int row = pixel / extent.width;
      const int64_t index = (extent.index(buffer.first_view, 0, 0) + pixel) * buffer.layers + layer;
      resolve(
          LayerSlot{buffer.first_view + row / extent.height, row % extent.height, pixel % extent.width, layer, index},
          face_of(key));
    }
  }
};

/// Sets the buffer and the sizes of the queues back to zero.
void erase(const Device& device, const KBuffer& buffer, const ShapeQueues& queues);

/// Writes `word` to every word, 16 bytes at a time.
void fill_words(const Device& device, Span<uint32_t> words, uint32_t word);

inline void require_layers(Extent extent, int layers) {
  require(layers >= 1, "count", "must be at least 1");
  require(layers <= most_layers(extent), "count", "gives an image 2^31 fragments or more");
}

/// Calls `resolve(LayerSlot, int32_t number)` for each layer that holds a shape, with the number in its key.
template <class Shapes, class Resolve>
void draw_layers(Lease& lease, const Shapes& shapes, Extent extent, int layers, const Resolve& resolve) {
  // Views are drawn in groups with this many keys, so that the buffer stays small beside the result.
  constexpr int64_t most_keys = int64_t{1} << 26;
  const Device& device = lease.device();
  if (extent.pixels() == 0) return;
  const int64_t pixels = int64_t{extent.height} * extent.width, keys = pixels * KBuffer::cells_for(layers);
  const auto group = static_cast<int>(clamp<int64_t>(most_keys / keys, 1, extent.views));
  const ItemRange most = shapes.items_in(0, group);
  require(most.end - most.first <= INT32_MAX, "drawing", "has too many faces or points for its number of views");
  const bool is_gpu = device.is_cuda();
  const ShapeQueues queues{lease.take<uint32_t>(most.end - most.first), lease.take_zeros<uint32_t>(2).data(),
                           is_gpu ? 16 : 4096, is_gpu ? 2048 : 0};
  auto* const tallies = lease.take_zeros<KBuffer::Tally>(group * pixels).data();
  auto* const cells = lease.take_zeros<uint64_t>(group * keys).data();
  constexpr int64_t most_waiting = 1 << 20;
  const auto waiting = lease.take<KBuffer::Latecomer>(layers > 8 ? min(group * keys / 16, most_waiting) : 0);
  uint32_t* const waiting_count = lease.take_zeros<uint32_t>(1).data();
  for (int first = 0; first < extent.views; first += group) {
    const KBuffer buffer{
        first,        {min(group, extent.views - first), extent.height, extent.width}, layers, tallies, cells, waiting,
        waiting_count};
    const ItemRange items = shapes.items_in(first, first + buffer.extent.views);
    const DrawShapes<Shapes> job{shapes, items.first, buffer, queues};
    for_each(device, "layers: small shapes", items.end - items.first, job);
    if (is_gpu) {
      const int threads = 4096 * multiprocessors(device);
      for_each(device, "layers: middling shapes", threads, DrawQueued<Shapes>{job, false, {8, 4}, threads / 32});
      for_each(device, "layers: large shapes", threads, DrawQueued<Shapes>{job, true, {32, 32}, threads / 1024});
    } else {
      for_each_task(device, "layers: large shapes", device.threads(),
                    DrawQueued<Shapes>{job, true, {1, device.threads()}, 1});
    }
    place_waiting(device, buffer);
    const int lane_bits = lane_bits_for(device, layers);
    for_each(device, "layers: rank", buffer.extent.pixels() << lane_bits,
             RankKeys<Resolve>{buffer, resolve, lane_bits});
    erase(device, buffer, queues);
  }
}

/// Shapes of which each view has as many.
struct ShapesInEveryView {
  int64_t each;

  [[nodiscard]] ItemRange items_in(int first_view, int end_view) const { return {first_view * each, end_view * each}; }
  [[nodiscard]] PENUMBRA_HD int view_of(int64_t item) const { return static_cast<int>(item / each); }
};

/// The pixels of an image whose centres may lie between two places, in pixels. Empty if either is NaN.
PENUMBRA_HD inline PixelBox pixels_between(Vec2f low, Vec2f high, int width, int height) {
  // More than the places' rounding.
  constexpr float margin = 1.0F / 16;
  if (!(low.x <= high.x && low.y <= high.y)) return {};
  const auto within = [](float place, int size) {
    return static_cast<int>(clamp(place, 0.0F, static_cast<float>(size)));
  };
  return {within(std::ceil(low.x - margin), width), within(std::ceil(low.y - margin), height),
          within(std::floor(high.x + margin) + 1, width), within(std::floor(high.y + margin) + 1, height)};
}

}  // namespace penumbra::internal
