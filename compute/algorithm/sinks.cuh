// What the functors of scatter.cuh give their terms to. On a GPU a warp calls `add` and `any` together, so neither may
// stand under a condition that differs between items.
#pragma once

#include "compute/algorithm/row_sums.h"
#include "compute/kernel/atomic.h"
#include "compute/kernel/unrolled.h"
#include "compute/kernel/warp.cuh"

namespace penumbra::internal {

/// Four channels for each of a few rows, such as the corners of a face. A negative row is none.
template <class T, int count>
struct RowTerms {
  int32_t rows[count];
  Vec4<T> values[count];

  PENUMBRA_HD static RowTerms none() {
    RowTerms terms{};
    unrolled<count>([&](int k) { terms.rows[k] = -1; });
    return terms;
  }
};

/// `value` times each barycentric coordinate, for the corners of a face, whose rows are counted from `first_row`.
template <class T>
PENUMBRA_HD RowTerms<T, 3> corner_terms(int64_t first_row, const Vec3i& face, const Vec3<T>& barycentric,
                                        const Vec4<T>& value) {
  const auto first = static_cast<int32_t>(first_row);
  return {{first + face.x, first + face.y, first + face.z},
          {value * barycentric.x, value * barycentric.y, value * barycentric.z}};
}

template <class T>
struct ScatterSink {
  const RowSums<T>& sums;

  /// Whether `condition` holds for any of the items that move together with this one.
  PENUMBRA_HD static bool any(bool condition) {
#ifdef __CUDA_ARCH__
    return __any_sync(whole_warp, condition) != 0;
#else
    return condition;
#endif
  }
};

template <class T>
struct MeasuringSink : ScatterSink<T> {
  static constexpr bool measures = true;
  bool had_terms = false;

  /// The terms are for the channels from `first` on.
  template <int count>
  PENUMBRA_HD void add(const RowTerms<T, count>& terms, int /*first*/ = 0) {
    uint32_t* const bounds = this->sums.bounds;
    if (bounds == nullptr) return;
    uint32_t needed[count];
    unrolled<count>([&](int k) {
      needed[k] = terms.rows[k] >= 0 ? RowSums<T>::bound_of(terms.values[k]) : 0;
      had_terms = had_terms || needed[k] != 0;
    });
    // On a GPU a cached read, which at worst is too low, and the lane before spare most threads the atomic.
    uint32_t known[count] = {};
#ifdef __CUDA_ARCH__
    unrolled<count>([&](int k) { known[k] = needed[k] != 0 ? bounds[terms.rows[k]] : 0; });
    unrolled<count>([&](int k) {
      const int32_t row_before = __shfl_up_sync(whole_warp, terms.rows[k], 1);
      const uint32_t before = __shfl_up_sync(whole_warp, needed[k], 1);
      if (lane_index() > 0 && row_before == terms.rows[k]) known[k] = max(known[k], before);
    });
#endif
    unrolled<count>([&](int k) {
      if (needed[k] > known[k]) atomic_max(bounds + terms.rows[k], needed[k]);
    });
  }
};

/// A warp's terms, on their way to lanes that take a channel each: a row's additions then travel in one packet.
template <class T>
struct WarpTerms {
  Vec4<T> values[32];
  int32_t rows[32];

  /// Where a whole warp adds to the same rows, as on a large face or a texture's background, thousands of others do
  /// too, and atomics on one address queue up. Such sums wait here for the warp's next: [channel groups, rows,
  /// channels].
  struct Held {
    int64_t* cell;
    int64_t sum;
  } held[4 * 4 * 4];
  bool holds_any;

#ifdef __CUDACC__
  __device__ void begin_holding() {
    if (holds_any) return;
    for (int k = lane_index(); k < 4 * 4 * 4; k += warp_size) held[k] = {};
    __syncwarp();
    if (lane_index() == 0) holds_any = true;
  }
  __device__ void hold(int place, int64_t* cell, int64_t term) {
    Held own = held[place];
    if (own.cell != cell && own.sum != 0) atomic_add(own.cell, own.sum);
    held[place] = {cell, own.cell == cell ? own.sum + term : term};
  }
  __device__ void flush() const {
    __syncwarp();
    for (int k = lane_index(); k < 4 * 4 * 4 && holds_any; k += warp_size) {
      if (held[k].sum != 0) atomic_add(held[k].cell, held[k].sum);
    }
  }
#endif
};

/// A CPU thread's sums so far. Rows come back soon, so a direct-mapped cache saves most atomic additions.
class PendingSums {
 public:
  void add(int64_t* cells, int count, const Vec4<int64_t>& terms) {
    Slot& slot = slots_[reinterpret_cast<uint64_t>(cells) * 0x9e3779b97f4a7c15U >> (64 - slot_bits)];
    if (slot.cells != cells) {
      slot.flush();
      slot = {cells, count, {}};
    }
    slot.sums += terms;
  }
  void flush() const {
    for (const Slot& slot : slots_) slot.flush();
  }

 private:
  struct Slot {
    int64_t* cells = nullptr;
    int count = 0;
    Vec4<int64_t> sums{};

    void flush() const {
      for (int k = 0; k < count; ++k) {
        if (sums[k] != 0) atomic_add(cells + k, sums[k]);
      }
    }
  };
  static constexpr int slot_bits = 9;
  Slot slots_[1 << slot_bits];
};

template <class T>
struct AddingSink : ScatterSink<T> {
  static constexpr bool measures = false;
  WarpTerms<T>* on_gpu = nullptr;
  PendingSums* on_cpu = nullptr;

  template <int count>
  PENUMBRA_HD void add(RowTerms<T, count> terms, int first = 0) const {
    const RowSums<T>& into = this->sums;
    uint32_t bounds[count];
    unrolled<count>([&](int k) { bounds[k] = terms.rows[k] >= 0 ? into.bounds[terms.rows[k]] : 0; });
    unrolled<count>([&](int k) {
      const bool counts = bounds[k] != 0 && bounds[k] != RowSums<T>::not_finite;
      terms.values[k] = counts ? terms.values[k] * into.units(bounds[k]) : Vec4<T>{};
    });
#ifdef __CUDA_ARCH__
    add_runs(terms, first);
#else
    unrolled<count>([&](int k) {
      if (terms.values[k] == Vec4<T>{}) return;
      on_cpu->add(into.cells + int64_t{terms.rows[k]} * into.channels + first, min(into.channels - first, 4),
                  map([](T part) { return static_cast<int64_t>(std::rint(part)); }, terms.values[k]));
    });
#endif
  }

#ifdef __CUDACC__
  [[nodiscard]] __device__ int64_t* own_cells() const {
    return this->sums.cells + (blockIdx.x & (this->sums.copies - 1)) * this->sums.copy_stride;
  }

  /// For a warp whose lanes all have the same rows. A reduce-scatter by recursive halving leaves each lane with the sum
  /// of one channel of one row, in a fifth of the shuffles.
  template <int count>
  __device__ void add_one_run(const RowTerms<T, count>& terms, int first) const {
    static_assert(count <= 4);
    constexpr int size = count > 2 ? 16 : 4 * count;
    const int lane = lane_index();
    T values[size] = {};
    unrolled<4 * count>([&](int k) { values[k] = terms.values[k / 4][k % 4]; });
    unrolled<5>([&](int step) {
      const int distance = warp_size / 2 >> step;
      const int half = size / 2 >> step;
      const bool upper = (lane & distance) != 0;
      if (half == 0) values[0] += __shfl_xor_sync(whole_warp, values[0], distance);
      unrolled<size / 2>([&](int k) {
        if (k >= half) return;
        const T low = values[k], high = values[k + half];
        values[k] = (upper ? high : low) + __shfl_xor_sync(whole_warp, upper ? low : high, distance);
      });
    });
    const int place = lane / (warp_size / size);
    const int channel = first + place % 4;
    int32_t row = 0;
    unrolled<count>([&](int k) { row = place / 4 == k ? terms.rows[k] : row; });
    on_gpu->begin_holding();
    __syncwarp();
    if (lane % (warp_size / size) == 0 && channel < this->sums.channels && values[0] != 0) {
      on_gpu->hold(first % 16 * 4 + place, own_cells() + int64_t{row} * this->sums.channels + channel,
                   llrint(values[0]));
    }
    __syncwarp();
  }

  /// A segmented reduction: each run of neighbouring lanes with the same rows adds up into its head lane first.
  template <int count>
  __device__ void add_runs(RowTerms<T, count>& terms, int first) const {
    const int lane = lane_index();
    bool is_head = lane == 0;
    bool is_empty = true;
#pragma unroll
    for (int k = 0; k < count; ++k) {
      is_head |= __shfl_up_sync(whole_warp, terms.rows[k], 1) != terms.rows[k];
      is_empty &= terms.rows[k] < 0;
    }
    const unsigned heads = __ballot_sync(whole_warp, is_head);
    if (heads == 1) {
      if (!is_empty) add_one_run(terms, first);
      return;
    }
    const unsigned later = heads & (~1U << lane);
    const int after = is_empty ? 0 : (later != 0 ? __ffs(static_cast<int>(later)) - 1 : warp_size) - 1 - lane;
    for (int distance = 1; this->any(distance <= after); distance *= 2) {
#pragma unroll
      for (int k = 0; k < 4 * count; ++k) {
        const T other = __shfl_down_sync(whole_warp, terms.values[k / 4][k % 4], distance);
        if (distance <= after) terms.values[k / 4][k % 4] += other;
      }
    }
    const unsigned leaders = __ballot_sync(whole_warp, is_head && !is_empty);
    const int slot = count_before(leaders);
    const int channels = this->sums.channels;
    const int places = first + lane % 4 < channels ? 4 * __popc(leaders) : 0;
    int64_t* const cells = own_cells() + (first + lane % 4);

#pragma unroll
    for (int k = 0; k < count; ++k) {
      if (is_head && !is_empty) {
        on_gpu->values[slot] = terms.values[k];
        on_gpu->rows[slot] = terms.rows[k];
      }
      __syncwarp();
#pragma unroll
      for (int place = lane; place < lane + 4 * warp_size; place += warp_size) {
        const T sum = place < places ? reinterpret_cast<const T*>(on_gpu->values)[place] : 0;
        if (sum != 0) atomic_add(cells + int64_t{on_gpu->rows[place / 4]} * channels, llrint(sum));
      }
      __syncwarp();
    }
  }
#endif
};

}  // namespace penumbra::internal
