#pragma once

#include <algorithm>

#include "compute/runtime/buffer.h"
#include "compute/runtime/parallel.h"

namespace penumbra::internal {

/// A batch of images on the device, made on the host's threads: `write(view, pixels)` fills in one view, which starts
/// as zeros. Each thread is the first to touch its own memory, which for a large batch costs more than filling it.
template <class T, class Write>
Buffer<T> make_images(const Device& device, Extent extent, const Write& write) {
  Buffer<T> host(device.is_cuda() ? Device::cpu() : device, extent.pixels());
  parallel_for(device.threads(), extent.views, [&](int64_t view) {
    T* pixels = host.data() + extent.index(static_cast<int>(view), 0, 0);
    std::fill_n(pixels, int64_t{extent.height} * extent.width, T{});
    write(static_cast<int>(view), pixels);
  });
  if (!device.is_cuda()) return host;
  Buffer<T> images(device, host.size());
  device.copy_from_host(images.data(), host.data(), host.size() * sizeof(T));
  return images;
}

}  // namespace penumbra::internal
