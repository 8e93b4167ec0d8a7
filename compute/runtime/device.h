// What the library's own code may ask of a Device, beyond <penumbra/device.h>.
#pragma once

#include "penumbra/device.h"
#include "penumbra/host_device.h"

struct CUctx_st;

namespace penumbra::internal {

/// 0 on the CPU.
int multiprocessors(const Device& device);
/// Whether a kernel may be started before the one ahead of it has ended, which hides the gap between them.
bool overlaps_launches(const Device& device);
/// Whether the two are both the CPU, or one stream of one GPU.
bool same_queue(const Device& a, const Device& b);

/// Milliseconds that the device takes over the work that `enqueue` gives it, launches included. Waits.
double time_on(const Device& device, const std::function<void()>& enqueue);

/// Makes the device's GPU the calling thread's current one while it lives. Every call to CUDA needs one.
class CurrentGpu {
 public:
  explicit CurrentGpu(const Device& device);
  CurrentGpu(const CurrentGpu&) = delete;
  CurrentGpu& operator=(const CurrentGpu&) = delete;
  ~CurrentGpu();

  /// Where this thread's launches go: the device's stream, unless the thread is recording a Graph.
  [[nodiscard]] CUstream_st* stream() const { return stream_; }
  /// Sends the calling thread's launches to `stream`, or with null back to their devices' own.
  static void divert(CUstream_st* stream);

 private:
  CUctx_st* before_ = nullptr;
  bool changed_ = false;
  CUstream_st* stream_ = nullptr;
};

/// How a kernel reports a bad value in an argument, without anyone waiting for it.
struct Fault {
  /// In the host's memory.
  const char** slot;
  const char* message;

  PENUMBRA_HD void raise() const {
#ifdef __CUDA_ARCH__
    *static_cast<const char* volatile*>(slot) = message;
#else
    __atomic_store_n(slot, message, __ATOMIC_RELAXED);
#endif
  }
};

/// `message` is a string literal: the argument's name, a colon and a space, and what is wrong.
Fault fault_of(const Device& device, const char* message);
/// Throws ArgumentError, once, if a fault has been raised by the work that has run so far. Does not wait.
void throw_fault(const Device& device);

}  // namespace penumbra::internal
