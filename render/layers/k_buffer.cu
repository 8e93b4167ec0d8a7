#include "render/layers/k_buffer.cuh"

namespace penumbra::internal {
namespace {

struct PlaceWaiting {
  KBuffer buffer;

  PENUMBRA_HD void operator()(int64_t place) const {
    if (place < *buffer.waiting_count) buffer.place_late(buffer.waiting[place]);
  }
};

struct EraseCells {
  KBuffer buffer;
  int lane_bits;

  PENUMBRA_HD void operator()(int64_t thread) const {
    const int64_t pixel = thread >> lane_bits;
    const int count = buffer.filled(pixel), lanes = 1 << lane_bits;
    for (int k = static_cast<int>(thread) & (lanes - 1); k < count; k += lanes) buffer.cells_of(pixel)[k] = 0;
  }
};

struct EraseCounts {
  KBuffer buffer;
  uint32_t* queue_sizes;

  PENUMBRA_HD void operator()(int64_t pixel) const {
    if (pixel == 0) queue_sizes[0] = queue_sizes[1] = *buffer.waiting_count = 0;
    if (buffer.filled(pixel) > 0) buffer.tallies[pixel] = {};
  }
};

struct FillWords {
  Span<uint32_t> words;
  /// How many words lie between the last boundary of 16 bytes and the first.
  int lead;
  uint32_t word;

  PENUMBRA_HD void operator()(int64_t block) const {
    const int64_t first = 4 * block - lead;
    if (first >= 0 && first + 4 <= words.size()) {
      *reinterpret_cast<Vec4<uint32_t>*>(&words[first]) = {word, word, word, word};
    } else {
      for (int64_t k = max<int64_t>(first, 0); k < min(first + 4, words.size()); ++k) words[k] = word;
    }
  }
};

}  // namespace

void place_waiting(const Device& device, const KBuffer& buffer) {
  for_each(device, "layers: latecomers", buffer.waiting.size(), PlaceWaiting{buffer});
}

void erase(const Device& device, const KBuffer& buffer, const ShapeQueues& queues) {
  const int lane_bits = max(lane_bits_for(device, buffer.layers) - 1, 0);
  for_each(device, "layers: erase", buffer.extent.pixels() << lane_bits, EraseCells{buffer, lane_bits});
  for_each(device, "layers: erase", buffer.extent.pixels(), EraseCounts{buffer, queues.sizes});
}

void fill_words(const Device& device, Span<uint32_t> words, uint32_t word) {
  const auto lead = static_cast<int>(reinterpret_cast<size_t>(words.data()) / sizeof(word) % 4);
  for_each(device, "fill words", divide_up<int64_t>(words.size() + lead, 4), FillWords{words, lead, word});
}

}  // namespace penumbra::internal
