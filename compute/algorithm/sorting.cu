// The only user of CUB, which is slow to compile.
#include "compute/algorithm/sorting.h"

#include <array>
#include <numeric>

#ifdef __CUDACC__
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#endif

#include "compute/math/vec.h"
#include "compute/runtime/cuda_check.cuh"
#include "compute/runtime/profile.h"
#include "penumbra/error.h"

namespace penumbra::internal {
namespace {

void check_capacity(int64_t capacity) {
  if (capacity > INT32_MAX)
    throw Error("cannot sort or scan " + std::to_string(capacity) + " elements: the limit is 2^31 - 1");
}

template <class Key>
struct Pairs {
  Key* keys;
  uint32_t* values;
};

/// Least significant digit first, alternating between `out` and `spare` so as to end in `out`.
template <class Key>
void radix_sort(const Key* keys, const uint32_t* values, int64_t count, int key_bits, Pairs<Key> out,
                Pairs<Key> spare) {
  constexpr int digit_bits = 11;
  const int passes = max(1, divide_up(key_bits, digit_bits));
  if (passes % 2 == 0) std::swap(out, spare);
  for (int shift = 0; shift < passes * digit_bits; shift += digit_bits) {
    const Key mask = (Key{1} << min(digit_bits, key_bits - shift)) - 1;
    std::array<uint32_t, 1 << digit_bits> next{};
    for (int64_t i = 0; i < count; ++i) ++next[(keys[i] >> shift) & mask];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
    for (int64_t i = 0; i < count; ++i) {
      const uint32_t place = next[(keys[i] >> shift) & mask]++;
      out.keys[place] = keys[i];
      out.values[place] = values[i];
    }
    keys = out.keys;
    values = out.values;
    std::swap(out, spare);
  }
}

}  // namespace

PrefixSum::PrefixSum([[maybe_unused]] const Device& device, int64_t capacity) {
  check_capacity(capacity);
#ifdef __CUDACC__
  if (device.is_cuda()) {
    size_t bytes = 0;
    uint32_t* none = nullptr;
    cuda_check(cub::DeviceScan::ExclusiveSum(nullptr, bytes, static_cast<const uint32_t*>(none), none,
                                             static_cast<int>(capacity), CurrentGpu(device).stream()),
               "sizing a scan");
    scratch_ = Buffer<uint8_t>(device, static_cast<int64_t>(bytes));
  }
#endif
}

void PrefixSum::exclusive_sum(const Device& device, Span<const uint32_t> in, Span<uint32_t> out) const {
  if (in.empty()) return;
  named(device, "scan", [&] {
#ifdef __CUDACC__
    if (device.is_cuda()) {
      size_t bytes = scratch_.size();
      return cuda_check(cub::DeviceScan::ExclusiveSum(scratch_.data(), bytes, in.data(), out.data(),
                                                      static_cast<int>(in.size()), CurrentGpu(device).stream()),
                        "a scan");
    }
#endif
    uint32_t sum = 0;
    for (int64_t i = 0; i < in.size(); ++i) sum += std::exchange(out[i] = in[i], sum);
  });
}

template <class Key>
Sorter<Key>::Sorter(const Device& device, int64_t capacity) {
  check_capacity(capacity);
  size_t bytes = capacity * (sizeof(Key) + sizeof(uint32_t));
#ifdef __CUDACC__
  if (device.is_cuda()) {
    cuda_check(cub::DeviceRadixSort::SortPairs<Key, uint32_t>(nullptr, bytes, nullptr, nullptr, nullptr, nullptr,
                                                              static_cast<int>(capacity), 0, 8 * sizeof(Key),
                                                              CurrentGpu(device).stream()),
               "sizing a sort");
  }
#endif
  scratch_ = Buffer<uint8_t>(device, static_cast<int64_t>(bytes));
}

template <class Key>
void Sorter<Key>::sort(const Device& device, Span<const Key> keys, Span<const uint32_t> values, Span<Key> sorted_keys,
                       Span<uint32_t> sorted_values, int key_bits) const {
  if (keys.empty()) return;
  named(device, "sort", [&] {
#ifdef __CUDACC__
    if (device.is_cuda()) {
      size_t bytes = scratch_.size();
      return cuda_check(
          cub::DeviceRadixSort::SortPairs(scratch_.data(), bytes, keys.data(), sorted_keys.data(), values.data(),
                                          sorted_values.data(), static_cast<int>(keys.size()), 0, key_bits,
                                          CurrentGpu(device).stream()),
          "a sort");
    }
#endif
    Key* spare_keys = scratch_.span().template as<Key>().data();
    radix_sort<Key>(keys.data(), values.data(), keys.size(), key_bits, {sorted_keys.data(), sorted_values.data()},
                    {spare_keys, reinterpret_cast<uint32_t*>(spare_keys + keys.size())});
  });
}

template class Sorter<uint32_t>;
template class Sorter<uint64_t>;

}  // namespace penumbra::internal
