// Sums that many threads add to, in 64-bit fixed point so that the order of the terms cannot matter.
#pragma once

#include "compute/kernel/atomic.h"
#include "compute/math/vec.h"
#include "compute/runtime/buffer.h"

namespace penumbra::internal {

/// What the sums of one FixedSums share, in the device's memory.
struct FixedScale {
  /// The bits of a float: the size of a large term. Non-negative floats order as their bits do.
  uint32_t bound;
  uint32_t overflow;
};

/// What a kernel adds through.
struct FixedAdder {
  /// A term as large as the bound keeps this many bits. That leaves room for 2^22 such terms in one sum.
  static constexpr int fraction_bits = 40;

  int64_t* cells = nullptr;
  FixedScale* scale = nullptr;
  /// Terms only raise the bound: the first pass of `accumulate`.
  bool measuring = false;

  /// Fixed-point units in 1: a power of two. A kernel with many terms may read it once and call `add_scaled`.
  [[nodiscard]] PENUMBRA_HD float units() const {
    const int exponent = static_cast<int>(scale->bound >> 23) - 127;
    return bit_cast<float>(static_cast<uint32_t>(min(fraction_bits - 1 - exponent + 127, 254)) << 23);
  }

  /// Rounds a term that has been multiplied by `units()`. One 4096 times the bound, or not finite, is an overflow.
  template <class T>
  [[nodiscard]] PENUMBRA_HD int64_t to_fixed(T scaled) const {
    if (std::fabs(scaled) < T(0x1p52)) return static_cast<int64_t>(std::rint(scaled));
    atomic_or(&scale->overflow, 1U);
    return 0;
  }

  template <class T>
  PENUMBRA_HD void add_scaled(int64_t index, T scaled) const {
    if (scaled != 0) atomic_add(cells + index, to_fixed(scaled));
  }

  /// Raises the bound to the size of `term`. No launch may both do this and add.
  template <class T>
  PENUMBRA_HD void measure(T term) const {
    atomic_max_contended(&scale->bound, bit_cast<uint32_t>(std::fabs(static_cast<float>(term))));
  }

  template <std::floating_point T>
  PENUMBRA_HD void add(int64_t index, T term) const {
    if (measuring) return measure(term);
    add_scaled(index, term * units());
  }

  /// Adds to element `index` of an array of such vectors.
  template <Vector V>
  PENUMBRA_HD void add(int64_t index, const V& term) const {
    for (int k = 0; k < V::size; ++k) add(index * V::size + k, term[k]);
  }

  /// `add` for a sum that most threads aim at, such as a loss.
  template <std::floating_point T>
  PENUMBRA_HD void add_contended(int64_t index, T term) const {
    if (measuring) return measure(term);
    atomic_add_contended(cells + index, to_fixed(term * units()));
  }

  /// Reads a finished sum and sets it to zero for the next round. After an overflow every sum is NaN.
  [[nodiscard]] PENUMBRA_HD double take(int64_t index) const {
    const int64_t sum = cells[index];
    if (sum != 0) cells[index] = 0;
    constexpr int64_t limit = int64_t{1} << 62;
    if (scale->overflow != 0 || sum > limit || sum < -limit) return NAN;
    return static_cast<double>(sum) * static_cast<double>(1 / units());
  }
};

/// An array of sums. A round is: choose the bound, add in one or more launches, flush. Only the constructor
/// allocates and nothing waits, so a round can be captured in a graph. Apply a mean's 1/N when flushing.
class FixedSums {
 public:
  FixedSums() = default;
  /// `bound` is the size of a large term, if it is known beforehand; it lasts until it is changed.
  FixedSums(const Device& device, int64_t count, float bound = 1);

  [[nodiscard]] int64_t size() const { return cells_.size(); }
  [[nodiscard]] FixedAdder adder() const { return {cells_.data(), scale_.data(), false}; }

  /// Sets the bound, and forgets any overflow.
  void set_bound(const Device& device, float bound) const;
  /// Sets the bound to `factor` times the largest size among `values`, and forgets any overflow. T is float or double.
  template <class T>
  void set_bound_from(const Device& device, Span<const T> values, float factor = 1) const;

  /// For terms of unknown size: calls `launch(FixedAdder)` twice, to measure the terms and then to add them.
  template <class Launch>
  void accumulate(const Device& device, const Launch& launch) const {
    clear(device, scale_.span());
    launch(FixedAdder{cells_.data(), scale_.data(), true});
    launch(adder());
  }

  /// Adds `factor` times the sums from `first` on into `out`, and sets them to zero. T is float or double.
  template <class T>
  void flush(const Device& device, Span<T> out, double factor = 1, int64_t first = 0) const;

 private:
  Buffer<int64_t> cells_;
  Buffer<FixedScale> scale_;
};

}  // namespace penumbra::internal
