// Adds the terms of many items to the rows of RowSums. A functor is called twice: first to measure each row's terms,
// and then, only where there were any, to add them.
//
//   template <class Sink> PENUMBRA_HD void operator()(const Item& item, Sink& sink) const;
//
// On a GPU a warp calls `sink.add` and `sink.any` together, so neither may stand under a condition that differs between
// items. What the functor writes itself, it writes if `Sink::measures`.
#pragma once

#include "compute/algorithm/row_sums.h"
#include "compute/kernel/atomic.h"
#include "compute/kernel/warp.cuh"

namespace penumbra::internal {

struct Item {
  int view;
  /// Within the view, and among all items.
  int index;
  int64_t flat;
  /// False for a thread that only fills its warp up. Its indices are valid, but it may neither write nor give terms.
  bool live;
};

/// A pass skips or takes this many items together.
constexpr int group_items = 32;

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
  /// False if terms would go nowhere.
  [[nodiscard]] PENUMBRA_HD bool has_rows() const { return sums.bounds != nullptr; }
};

template <class T>
struct MeasuringSink : ScatterSink<T> {
  static constexpr bool measures = true;
  bool had_terms = false;

  /// Gives the four channels of `row` from `first` on. A negative row is none.
  PENUMBRA_HD void add(int32_t row, int /*first*/, const Vec4<T>& term) {
    if (!this->has_rows()) return;
    const uint32_t bound = row >= 0 ? RowSums<T>::bound_of(term) : 0;
    had_terms = had_terms || bound != 0;
#ifdef __CUDA_ARCH__
    const int32_t row_before = __shfl_up_sync(whole_warp, row, 1);
    const uint32_t bound_before = __shfl_up_sync(whole_warp, bound, 1);
    if (lane_index() > 0 && row_before == row && bound_before >= bound) return;
    // A cached read, which at worst is too low, spares most threads the atomic.
    if (bound == 0 || this->sums.bounds[row] >= bound) return;
#endif
    if (bound != 0) atomic_max(this->sums.bounds + row, bound);
  }
};

/// A warp's terms, on their way to lanes that take a channel each: a row's additions then travel in one packet.
template <class T>
struct WarpTerms {
  Vec4<T> terms[group_items];
  int32_t rows[group_items];
};

/// A CPU thread's sums so far. Rows come back soon, so a small table saves most atomic additions.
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

  PENUMBRA_HD void add(int32_t row, int first, Vec4<T> term) const {
    const RowSums<T>& into = this->sums;
    const bool gives = row >= 0 && RowSums<T>::bound_of(term) != 0;
    if (!this->any(gives)) return;
    const uint32_t bound = gives ? into.bounds[row] : RowSums<T>::not_finite;
    term = bound != RowSums<T>::not_finite ? term * into.units(bound) : Vec4<T>{};
#ifdef __CUDA_ARCH__
    add_runs(gives ? row : -1, first, term);
#else
    on_cpu->add(into.cells + int64_t{row} * into.channels + first, min(into.channels - first, 4),
                map([](T part) { return static_cast<int64_t>(std::rint(part)); }, term));
#endif
  }

#ifdef __CUDACC__
  /// Neighbouring lanes with the same row add up first.
  __device__ void add_runs(int32_t row, int first, Vec4<T> term) const {
    const int lane = lane_index();
    const bool begins = __shfl_up_sync(whole_warp, row, 1) != row || lane == 0;
    const unsigned later = __ballot_sync(whole_warp, begins) & (~1U << lane);
    const int after = row < 0 ? 0 : (later != 0 ? __ffs(static_cast<int>(later)) - 1 : warp_size) - 1 - lane;
    for (int distance = 1; this->any(distance <= after); distance *= 2) {
      const Vec4<T> theirs{
          __shfl_down_sync(whole_warp, term.x, distance), __shfl_down_sync(whole_warp, term.y, distance),
          __shfl_down_sync(whole_warp, term.z, distance), __shfl_down_sync(whole_warp, term.w, distance)};
      if (distance <= after) term += theirs;
    }
    const unsigned leaders = __ballot_sync(whole_warp, begins && row >= 0);
    if (begins && row >= 0) {
      on_gpu->terms[count_before(leaders)] = term;
      on_gpu->rows[count_before(leaders)] = row;
    }
    __syncwarp();
    const int channels = this->sums.channels;
    const int channel = first + lane % 4;
#pragma unroll 1
    for (int place = lane; place < 4 * __popc(leaders) && channel < channels; place += warp_size) {
      const T sum = reinterpret_cast<const T*>(on_gpu->terms)[place];
      if (sum != 0) atomic_add(this->sums.cells + int64_t{on_gpu->rows[place / 4]} * channels + channel, llrint(sum));
    }
    __syncwarp();
  }
#endif
};

template <class T, class Functor>
struct Scatter {
  static constexpr bool has_totals = !std::is_void_v<std::invoke_result_t<Functor, Item, MeasuringSink<T>&>>;

  RowSums<T> sums;
  Functor functor;
  /// A chunk is the work of a GPU's block, or a task of the CPU. None has items of two views.
  int chunk_items;
  unsigned chunks_a_view;
  /// Whether each group of items gave terms.
  uint8_t* busy;
  float* totals;

  [[nodiscard]] PENUMBRA_HD Item item(unsigned chunk, unsigned place) const {
    const unsigned view = chunk / chunks_a_view;
    const unsigned index = (chunk - view * chunks_a_view) * chunk_items + place;
    const auto size = static_cast<unsigned>(sums.items.size);
    const auto valid = static_cast<int>(min(index, size - 1));
    return {static_cast<int>(view), valid, int64_t{view} * size + valid, index < size};
  }

  PENUMBRA_HD float measure(const Item& at, MeasuringSink<T>& sink) const {
    if constexpr (has_totals) {
      return functor(at, sink);
    } else {
      functor(at, sink);
      return 0;
    }
  }

  void measure_on_cpu(int64_t chunk) const {
    double total = 0;
    for (int group = 0; group < chunk_items; group += group_items) {
      MeasuringSink<T> sink{{sums}};
      for (int place = group; place < group + group_items; ++place) {
        if (const Item at = item(chunk, place); at.live) total += measure(at, sink);
      }
      busy[(chunk * chunk_items + group) / group_items] = sink.had_terms ? 1 : 0;
    }
    if constexpr (has_totals) totals[chunk] = static_cast<float>(total);
  }

  void add_on_cpu(int64_t chunk) const {
    PendingSums pending;
    const AddingSink<T> sink{{sums}, nullptr, &pending};
    for (int group = 0; group < chunk_items; group += group_items) {
      if (busy[(chunk * chunk_items + group) / group_items] == 0) continue;
      for (int place = group; place < group + group_items; ++place) {
        if (const Item at = item(chunk, place); at.live) functor(at, sink);
      }
    }
    pending.flush();
  }
};

#ifdef __CUDACC__
constexpr int block_warps = block_size / warp_size;

template <class T, class Functor>
__global__ void __launch_bounds__(block_size)
    measure_kernel(Predecessor predecessor, const __grid_constant__ Scatter<T, Functor> job) {
  predecessor.wait();
  MeasuringSink<T> sink{{job.sums}};
  [[maybe_unused]] float total = job.measure(job.item(blockIdx.x, threadIdx.x), sink);
  const unsigned warp = threadIdx.x / warp_size;
  const bool busy = sink.any(sink.had_terms);
  if (lane_index() == 0) job.busy[int64_t{blockIdx.x} * block_warps + warp] = busy ? 1 : 0;
  if constexpr (Scatter<T, Functor>::has_totals) {
    __shared__ float partial[block_warps];
    total = warp_reduce(total, [](float a, float b) { return a + b; });
    if (lane_index() == 0) partial[warp] = total;
    __syncthreads();
    if (threadIdx.x != 0) return;
    for (int other = 1; other < block_warps; ++other) total += partial[other];
    job.totals[blockIdx.x] = total;
  }
}

/// A block takes up to 32 chunks from all over the items, of which most are idle.
template <class T, class Functor>
__global__ void __launch_bounds__(block_size)
    add_kernel(Predecessor predecessor, const __grid_constant__ Scatter<T, Functor> job, int64_t chunks) {
  predecessor.wait();
  __shared__ WarpTerms<T> terms[block_warps];
  const unsigned warp = threadIdx.x / warp_size;
  const AddingSink<T> sink{{job.sums}, terms + warp};
  const int64_t own = blockIdx.x + int64_t{gridDim.x} * lane_index();
  unsigned busy = __ballot_sync(whole_warp, own < chunks && job.busy[own * block_warps + warp] != 0);
  for (; busy != 0; busy &= busy - 1)
    job.functor(job.item(blockIdx.x + gridDim.x * (__ffs(static_cast<int>(busy)) - 1), threadIdx.x), sink);
}
#endif

/// If the functor returns a float, the result is some partial sums of those, for `sum_up`.
template <class T, class Functor>
Span<const float> scatter(Lease& lease, const char* name, const RowSums<T>& sums, const Functor& functor) {
  using Job = Scatter<T, Functor>;
  const Device& device = lease.device();
  const int chunk_items = device.is_cuda() ? 256 : 8192;
  const int64_t chunks_a_view = divide_up<int64_t>(sums.items.size, chunk_items);
  const int64_t chunks = chunks_a_view * sums.items.views;
  const Span<float> totals = lease.take<float>(Job::has_totals ? chunks : 0);
  uint8_t* busy = lease.take<uint8_t>(chunks * chunk_items / group_items).data();
  const Job job{sums, functor, chunk_items, static_cast<unsigned>(chunks_a_view), busy, totals.data()};
  if (chunks == 0) return totals;
#ifdef __CUDACC__
  if (device.is_cuda()) {
    launch(device, name, {static_cast<unsigned>(chunks)}, measure_kernel<T, Functor>, job);
    // Enough blocks to fill the GPU several times. An odd number keeps a block's chunks out of one column of an image.
    const int64_t blocks =
        max<int64_t>(min<int64_t>(chunks, 32 * multiprocessors(device)), divide_up<int64_t>(chunks, 8));
    if (sums.bounds != nullptr)
      launch(device, name, {static_cast<unsigned>(blocks | 1)}, add_kernel<T, Functor>, job, chunks);
    return totals;
  }
#endif
  for_each_task(device, name, chunks, [&](int64_t chunk) { Job(job).measure_on_cpu(chunk); });
  if (sums.bounds != nullptr) for_each_task(device, name, chunks, [&](int64_t chunk) { Job(job).add_on_cpu(chunk); });
  return totals;
}

}  // namespace penumbra::internal
