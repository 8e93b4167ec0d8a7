#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace penumbra {

/// A picture on the host, [height, width, channels]. Row 0 is the top.
template <class T>
struct Image {
  int width = 0;
  int height = 0;
  int channels = 1;
  std::vector<T> values;

  Image() = default;
  Image(int columns, int rows, int depth = 1, T value = {})
      : width(columns), height(rows), channels(depth), values(size_t{1} * columns * rows * depth, value) {}

  T& operator()(int y, int x, int channel = 0) { return values[(size_t{1} * y * width + x) * channels + channel]; }
  const T& operator()(int y, int x, int channel = 0) const {
    return values[(size_t{1} * y * width + x) * channels + channel];
  }
  [[nodiscard]] bool empty() const { return values.empty(); }
  bool operator==(const Image&) const = default;
};

using Image8 = Image<uint8_t>;

}  // namespace penumbra
