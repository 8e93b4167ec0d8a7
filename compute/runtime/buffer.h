// What the library adds to <penumbra/buffer.h> for its own use.
#pragma once

#include "compute/runtime/device.h"
#include "penumbra/buffer.h"

namespace penumbra::internal {

template <class T>
Buffer<std::remove_const_t<T>> clone(const Device& device, Span<T> from) {
  Buffer<std::remove_const_t<T>> buffer(device, from.size());
  copy(device, from, buffer.span());
  return buffer;
}

/// One element. Waits for the device.
template <class T>
std::remove_const_t<T> download_value(const Device& device, T* element) {
  std::remove_const_t<T> value{};
  device.copy_to_host(&value, element, sizeof(T));
  return value;
}

}  // namespace penumbra::internal
