// Sums of terms of unknown magnitude, such as a caller's gradients, in block floating point. They are integers, so they
// repeat to the bit; and each row has an exponent of its own, so a huge term or a NaN spoils no other row. scatter.cuh
// fills them.
#pragma once

#include "compute/kernel/table.h"
#include "compute/runtime/lease.h"

namespace penumbra::internal {

/// The things that give terms, [views, size]: pixels, say.
struct Items {
  int views;
  int size;
  /// They are taken in tiles of a picture with rows this long. Any will do for items that are no picture.
  int width = 32;

  static Items of(Extent extent) { return {extent.views, extent.height * extent.width, extent.width}; }
};

/// T is float or double.
template <class T>
struct RowSums {
  /// An item may give one row this many terms in each channel.
  static constexpr int terms_an_item = 8;
  static constexpr uint32_t not_finite = 256;

  /// In an operator's scratch: every row must be flushed or taken.
  RowSums(Lease& lease, int64_t rows, int channel_count, Items sources);

  Items items;
  int channels;
  /// As many as leave room for all terms to fall in one cell.
  int fraction_bits;
  /// [rows, channels], and then `copies` - 1 more of the same, whose sum counts. Atomic additions to one address queue
  /// up, so where very many items share few rows, a GPU's blocks take turns among the copies.
  int64_t* cells;
  /// A power of two.
  int copies = 1;
  int64_t copy_stride = 0;
  /// For each row, the greatest `bound_of` its terms. Null if there are no rows.
  uint32_t* bounds;

  /// 0 for zeros, and otherwise one more than the greatest biased exponent.
  PENUMBRA_HD static uint32_t bound_of(const Vec4<T>& term) {
    const auto bits = map([](T part) { return bit_cast<uint32_t>(static_cast<float>(part)) & INT32_MAX; }, term);
    const uint32_t largest = max(max(bits.x, bits.y), max(bits.z, bits.w));
    return largest == 0 ? 0 : (largest >> 23) + 1;
  }

  /// Fixed-point units in 1: a power of two.
  [[nodiscard]] PENUMBRA_HD T units(uint32_t bound) const {
    return bit_cast<float>(min<uint32_t>(254 + fraction_bits - bound, 254) << 23);
  }

  /// Calls `use(int first_channel, Vec4<T> sums)` for each four channels of a row, and empties it. Where several
  /// `lanes` share the row, each takes its own from `start` on, and the caller then clears the bound.
  template <class Use>
  PENUMBRA_HD void take(int64_t row, const Use& use, ChannelLanes lanes = {}, int start = 0) const {
    const uint32_t bound = bounds[row];
    if (bound != 0 && lanes.count == 1) bounds[row] = 0;
    for (int first = start; first < channels; first += lanes.step()) {
      Vec4<T> sums{};
      if (bound != 0) {
        const T unit = bound == not_finite ? T(NAN) : 1 / units(bound);
        const int left = channels - first;
        Vec4<int64_t> total{};
        for (int copy = 0; copy < copies; ++copy) {
          const int64_t* at = cells + copy * copy_stride + row * channels + first;
          total += {at[0], left > 1 ? at[1] : 0, left > 2 ? at[2] : 0, left > 3 ? at[3] : 0};
        }
        for (int copy = 0; copy < copies; ++copy) {
          for (int k = 0; k < min(left, 4); ++k) cells[copy * copy_stride + row * channels + first + k] = 0;
        }
        sums = cast<T>(total) * unit;
      }
      use(first, sums);
    }
  }

  /// Takes the rows from `first_row` on into `out`, which has at most as many channels, times `factor`.
  void flush(const Device& device, Span<T> out, int out_channels, Update how, int64_t first_row = 0,
             T factor = 1) const;
};

/// Writes `factor` times the sum of `values` to `total[0]`, adding in an order that depends on their number alone.
void sum_up(const Device& device, Span<const float> values, double factor, Span<float> total);

}  // namespace penumbra::internal
