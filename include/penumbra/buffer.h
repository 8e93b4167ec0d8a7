// Arrays in a device's memory, and copies to and from them.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "penumbra/device.h"
#include "penumbra/error.h"
#include "penumbra/span.h"

namespace penumbra {

/// Owns an array on a device. The elements start undefined: see `zeros` and `upload`.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  Buffer(const Device& device, int64_t size)
      : device_(device), elements_(static_cast<T*>(device.allocate(bytes_of(size))), size) {}
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() {
    if (device_) device_->release(data(), size() * sizeof(T));
  }

  [[nodiscard]] T* data() const { return elements_.data(); }
  [[nodiscard]] int64_t size() const { return elements_.size(); }
  [[nodiscard]] bool empty() const { return elements_.empty(); }
  [[nodiscard]] Span<T> span() const { return elements_; }
  /// An empty buffer gives empty images.
  [[nodiscard]] Images<T> images(Extent extent) const {
    if (!empty() && extent.pixels() > size())
      throw ArgumentError("extent", "has more pixels than the buffer has elements");
    return {data(), extent};
  }
  operator Span<T>() const { return elements_; }
  operator Span<const T>() const { return elements_; }

 private:
  static size_t bytes_of(int64_t size) {
    if (size < 0 || size > INT64_MAX / static_cast<int64_t>(sizeof(T))) throw ArgumentError("size", "is out of range");
    return size * sizeof(T);
  }

  void swap(Buffer& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(elements_, other.elements_);
  }

  std::optional<Device> device_;
  Span<T> elements_;
};

template <class T>
void clear(const Device& device, Span<T> span) {
  device.fill_bytes(span.data(), 0, span.size() * sizeof(T));
}

template <class T>
Buffer<T> zeros(const Device& device, int64_t size) {
  Buffer<T> buffer(device, size);
  clear(device, buffer.span());
  return buffer;
}

/// Copies all of `from` to the start of `to`.
template <class T>
void copy(const Device& device, std::type_identity_t<Span<const T>> from, Span<T> to) {
  if (to.size() < from.size()) throw ArgumentError("to", "is shorter than what is copied");
  device.copy(to.data(), from.data(), from.size() * sizeof(T));
}

/// Copies all of `values` to the start of `to`.
template <class T>
void upload(const Device& device, const std::vector<T>& values, Span<T> to) {
  if (to.size() < std::ssize(values)) throw ArgumentError("to", "is shorter than what is copied");
  device.copy_from_host(to.data(), values.data(), values.size() * sizeof(T));
}

template <class T>
Buffer<T> upload(const Device& device, const std::vector<T>& values) {
  Buffer<T> buffer(device, static_cast<int64_t>(values.size()));
  upload(device, values, buffer.span());
  return buffer;
}

/// Waits for the device.
template <class T>
std::vector<std::remove_const_t<T>> download(const Device& device, Span<T> span) {
  std::vector<std::remove_const_t<T>> values(span.size());
  device.copy_to_host(values.data(), span.data(), values.size() * sizeof(T));
  return values;
}

template <class T>
std::vector<T> download(const Device& device, const Buffer<T>& buffer) {
  return download(device, buffer.span());
}

}  // namespace penumbra
