// Non-owning views of a device's memory. Only code that runs on that device may read through them.
#pragma once

#include <cstdint>
#include <type_traits>

#include "penumbra/host_device.h"

namespace penumbra {

template <class T>
class Span {
 public:
  Span() = default;
  PENUMBRA_HD Span(T* data, int64_t size) : data_(data), size_(size) {}
  template <class U>
    requires std::is_same_v<const U, T>
  PENUMBRA_HD Span(Span<U> other) : data_(other.data()), size_(other.size()) {}

  PENUMBRA_HD T& operator[](int64_t index) const { return data_[index]; }
  [[nodiscard]] PENUMBRA_HD T* data() const { return data_; }
  [[nodiscard]] PENUMBRA_HD int64_t size() const { return size_; }
  [[nodiscard]] PENUMBRA_HD bool empty() const { return size_ == 0; }
  [[nodiscard]] PENUMBRA_HD Span subspan(int64_t first, int64_t count) const { return {data_ + first, count}; }

  /// The same bytes as elements of another type: vectors as their scalars, say.
  template <class U>
  [[nodiscard]] PENUMBRA_HD Span<U> as() const {
    return {reinterpret_cast<U*>(data_), static_cast<int64_t>(size_ * sizeof(T) / sizeof(U))};
  }

 private:
  T* data_ = nullptr;
  int64_t size_ = 0;
};

/// The shape [views, height, width] of a batch of images. Row 0 is the top.
struct Extent {
  int views = 0;
  int height = 0;
  int width = 0;

  [[nodiscard]] PENUMBRA_HD int64_t pixels() const { return int64_t{views} * height * width; }
  [[nodiscard]] PENUMBRA_HD int64_t index(int view, int y, int x) const {
    return (int64_t{view} * height + y) * width + x;
  }
  bool operator==(const Extent&) const = default;
};

/// A batch of images. A camera smaller than the extent uses the top-left part of its image.
template <class T>
struct Images {
  T* data = nullptr;
  Extent extent;

  Images() = default;
  PENUMBRA_HD Images(T* pixels, Extent shape) : data(pixels), extent(shape) {}
  template <class U>
    requires std::is_same_v<const U, T>
  PENUMBRA_HD Images(Images<U> other) : data(other.data), extent(other.extent) {}

  PENUMBRA_HD T& operator()(int view, int y, int x) const { return data[extent.index(view, y, x)]; }
  PENUMBRA_HD T& operator[](int64_t index) const { return data[index]; }
  [[nodiscard]] PENUMBRA_HD bool empty() const { return data == nullptr; }
  [[nodiscard]] PENUMBRA_HD Span<T> span() const { return {data, extent.pixels()}; }
};

/// What operators read, and what they write or add to. A Buffer converts to these wherever they stand.
template <class T>
using In = std::type_identity_t<Span<const T>>;
template <class T>
using Out = std::type_identity_t<Span<T>>;
template <class T>
using ImagesIn = std::type_identity_t<Images<const T>>;
template <class T>
using ImagesOut = std::type_identity_t<Images<T>>;

}  // namespace penumbra
