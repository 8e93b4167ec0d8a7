#include "compute/algorithm/row_sums.h"

#include <bit>

#include "compute/kernel/group.cuh"
#include "penumbra/error.h"

namespace penumbra::internal {
namespace {

template <class T>
struct FlushRows {
  RowSums<T> sums;
  Table<T> out;
  Update how;
  int64_t first_row;
  T factor;
  ChannelLanes lanes;

  PENUMBRA_HD void operator()(int64_t thread) const {
    const int64_t row = lanes.row(thread);
    sums.take(
        first_row + row, [&](int first, const Vec4<T>& sum) { out.update(how, row, first, sum * factor); }, lanes,
        lanes.first(thread));
  }
};

struct SumUp {
  Span<const float> values;
  double factor;
  float* total;

  PENUMBRA_HD void operator()(int /*group*/, int lane, int lanes) const {
    double sum = 0;
#pragma unroll 8
    for (int64_t index = lane; index < values.size(); index += lanes) sum += values[index];
    sum = group_sum(sum);
    if (lane == 0) *total = static_cast<float>(sum * factor);
  }
};

}  // namespace

template <class T>
RowSums<T>::RowSums(Lease& lease, int64_t rows, int channel_count, Items sources)
    : items(sources), channels(channel_count), cells(nullptr), bounds(nullptr) {
  if (rows > INT32_MAX) throw Error("cannot take a gradient with respect to more than 2^31 vertices or texels at once");
  const auto terms = static_cast<uint64_t>(int64_t{items.views} * items.size * terms_an_item);
  // A lone term must be a whole number that a double holds.
  fraction_bits = min(62 - static_cast<int>(std::bit_width(terms)), 52);
  if (rows == 0) return;
  constexpr int64_t items_a_row = 1024, most_copies = 8, cells_a_line = 16;
  if (lease.device().is_cuda())
    copies = static_cast<int>(std::bit_floor<uint64_t>(
        clamp<int64_t>(int64_t{items.views} * items.size / items_a_row / rows, 1, most_copies)));
  copy_stride = divide_up(rows * channels, cells_a_line) * cells_a_line;
  cells = lease.take_zeros<int64_t>(copies * copy_stride).data();
  bounds = lease.take_zeros<uint32_t>(rows).data();
}

template <class T>
void RowSums<T>::flush(const Device& device, Span<T> out, int out_channels, Update how, int64_t first_row,
                       T factor) const {
  if (out.empty()) return;
  const int64_t rows = out.size() / out_channels;
  const auto lanes = ChannelLanes::of(device.is_cuda(), channels);
  for_each(device, "flush rows", rows * lanes.count,
           FlushRows<T>{*this, {out, out_channels}, how, first_row, factor, lanes});
  if (lanes.count > 1) clear(device, Span<uint32_t>(bounds + first_row, rows));
}

template struct RowSums<float>;
template struct RowSums<double>;

void sum_up(const Device& device, Span<const float> values, double factor, Span<float> total) {
  for_each_group(device, "sum up", 1, SumUp{values, factor, total.data()});
}

}  // namespace penumbra::internal
