#pragma once

#include "compute/math/random.h"
#include "compute/runtime/buffer.h"

namespace penumbra::internal::bench {

/// Uniform random floats in [-1, 1] on the device, which differ from round to round.
class Noise {
 public:
  Noise(const Device& device, int64_t count, uint64_t seed)
      : device_(device), host_(count + shifts), live_(device, count) {
    Random random(seed);
    for (float& value : host_) value = static_cast<float>(random.uniform(-1, 1));
    source_ = upload(device, host_);
    move(0);
  }

  void move(int round) const { copy(device_, source_.span().subspan(round % shifts, live_.size()), live_.span()); }
  [[nodiscard]] Span<float> span() const { return live_; }
  /// The value in round 0.
  double operator[](int64_t index) const { return host_[index]; }

  /// The inner product of round 0's values with an array on the device.
  [[nodiscard]] double inner(Span<const float> other) const {
    const std::vector<float> values = download(device_, other);
    double sum = 0;
    for (int64_t index = 0; index < other.size(); ++index) sum += (*this)[index] * values[index];
    return sum;
  }

 private:
  static constexpr int shifts = 64;
  Device device_;
  std::vector<float> host_;
  Buffer<float> source_, live_;
};

}  // namespace penumbra::internal::bench
