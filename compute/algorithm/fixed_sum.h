// Sums that many threads add to, in 64-bit fixed point so that the order of the terms cannot matter.
#pragma once

#include "compute/kernel/atomic.h"
#include "compute/math/vec.h"
#include "compute/runtime/lease.h"

namespace penumbra::internal {

/// What a kernel adds through.
struct FixedAdder {
  /// A term as large as the bound keeps this many bits. That leaves room for 2^22 such terms in one sum.
  static constexpr int fraction_bits = 40;

  int64_t* cells = nullptr;
  /// The size of a large term, as the bits of a float, which order as such floats do. It lies in the device's memory
  /// if it is measured, and otherwise this is null.
  uint32_t* measured_bound = nullptr;
  uint32_t known_bound = 0;
  /// Terms only raise the bound: the first pass of `accumulate`.
  bool measuring = false;

  /// Fixed-point units in 1: a power of two. A kernel with many terms may read it once and call `add_scaled`.
  [[nodiscard]] PENUMBRA_HD float units() const {
    const int exponent = static_cast<int>(bound() >> 23) - 127;
    return bit_cast<float>(static_cast<uint32_t>(min(fraction_bits - 1 - exponent + 127, 254)) << 23);
  }

  /// Adds a term that has been multiplied by `units()`.
  template <class T>
  PENUMBRA_HD void add_scaled(int64_t index, T scaled) const {
    if (scaled != 0) atomic_add(cells + index, to_fixed(index, scaled));
  }

  /// Raises the bound to the size of `term`. No launch may both do this and add.
  template <class T>
  PENUMBRA_HD void measure(T term) const {
    atomic_max_contended(measured_bound, bit_cast<uint32_t>(std::fabs(static_cast<float>(term))));
  }

  /// `measure` for a launch whose threads nearly all do: a cached read spares most of them the trip to the one cell.
  PENUMBRA_HD void measure_often(float size) const {
    if (bit_cast<uint32_t>(size) > *measured_bound) measure(size);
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
    atomic_add_contended(cells + index, to_fixed(index, term * units()));
  }

  /// Reads a finished sum and sets it to zero for the next round. One that has overflowed is NaN, and so are all if the
  /// bound is not finite.
  [[nodiscard]] PENUMBRA_HD double take(int64_t index) const {
    const int64_t sum = cells[index];
    if (sum != 0) cells[index] = 0;
    constexpr int64_t limit = int64_t{1} << 62;
    if (!std::isfinite(bit_cast<float>(bound())) || sum > limit || sum < -limit) return NAN;
    return static_cast<double>(sum) * static_cast<double>(1 / units());
  }

 private:
  [[nodiscard]] PENUMBRA_HD uint32_t bound() const { return measured_bound != nullptr ? *measured_bound : known_bound; }

  /// A term 4096 times the bound, or not finite, moves its sum as far from 0 as can be. Later terms cannot bring it
  /// back, so the order still does not matter.
  template <class T>
  [[nodiscard]] PENUMBRA_HD int64_t to_fixed(int64_t index, T scaled) const {
    if (std::fabs(scaled) < T(0x1p52)) return static_cast<int64_t>(std::rint(scaled));
    atomic_min(cells + index, INT64_MIN);
    return 0;
  }
};

/// An array of sums. A round is: measure the bound unless it is known, add in one or more launches, flush. Nothing
/// waits, so a round can be captured in a graph. Apply a mean's 1/N when flushing.
class FixedSums {
 public:
  FixedSums() = default;
  /// In an operator's scratch: every sum that is added to must be flushed. `bound` is the size of a large term, if that
  /// is known beforehand.
  FixedSums(Lease& lease, int64_t count, std::optional<float> bound = {});
  /// In memory of their own.
  FixedSums(const Device& device, int64_t count, std::optional<float> bound = {});

  [[nodiscard]] int64_t size() const { return size_; }
  /// Without cells if there are no sums.
  [[nodiscard]] FixedAdder adder() const { return adder_; }

  /// Sets a measured bound to 0.
  void begin_measuring(const Device& device) const;

  /// For terms of unknown size: calls `launch(FixedAdder)` twice, to measure the terms and then to add them.
  template <class Launch>
  void accumulate(const Device& device, const Launch& launch) const {
    begin_measuring(device);
    launch(FixedAdder{.cells = adder_.cells, .measured_bound = adder_.measured_bound, .measuring = true});
    launch(adder_);
  }

  /// Adds `factor` times the sums from `first` on into `out`, and sets them to zero. T is float or double.
  template <class T>
  void flush(const Device& device, Span<T> out, double factor = 1, int64_t first = 0) const;

 private:
  void take_from(Lease& lease, std::optional<float> bound);

  Scratch own_memory_;
  int64_t size_ = 0;
  FixedAdder adder_;
};

}  // namespace penumbra::internal
