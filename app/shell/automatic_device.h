// What `--device auto` means.
#pragma once

#include "penumbra/cause.h"
#include "penumbra/device.h"

namespace penumbra::internal {

/// The GPU that `open_gpu` gives, or else the CPU. Unless there is no GPU at all, a warning says why.
inline Device gpu_or_cpu(const std::function<Device()>& open_gpu, int threads, Warnings& warnings) {
  try {
    return open_gpu();
  } catch (const Error& error) {
    if (error.notice().cause != Cause::no_gpu) warnings.push_back({error.notice().text + "; going on with the CPU"});
    return Device::cpu(threads);
  }
}

}  // namespace penumbra::internal
