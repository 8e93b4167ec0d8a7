// The library's devices and scratch, on PyTorch's streams, threads and memory. Everything here needs the interpreter's
// lock, which also guards the idle workers.
#pragma once

#include "compute/runtime/launch.h"
#include "penumbra/scratch.h"
#include "python/binding/core/object.h"

namespace penumbra::internal::python {

/// The current stream of a GPU, or the CPU's threads, for as long as one call lasts.
class Worker {
 public:
  /// `gpu` is -1 for the CPU. `compiled` is for a call from a compiled graph.
  Worker(int gpu, bool compiled);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  [[nodiscard]] const Device& device() const { return kept_->device; }
  [[nodiscard]] Scratch& scratch() { return keeps_scratch_ ? kept_->scratch : passing_; }
  /// Whether the stream is being captured in a CUDA graph.
  [[nodiscard]] bool capturing() const { return capturing_; }

  /// Calls `enqueue`, and makes its launches as one batch. This does not need the lock.
  void run(const std::function<void()>& enqueue);

  /// Frees the scratch that no call is using.
  static void empty_cache();
  /// Those that calls have used.
  static std::vector<int> gpus();

  /// What outlives a call.
  struct Kept {
    explicit Kept(Device opened) : device(std::move(opened)) {}

    Device device;
    Scratch scratch;
    LaunchBatcher batcher{device};
  };
  using Idle = std::vector<std::unique_ptr<Kept>>;

 private:
  bool capturing_ = false;
  /// A CUDA graph must own all the memory that it uses, and a compiled graph may become one.
  bool keeps_scratch_ = true;
  Idle* idle_ = nullptr;
  std::unique_ptr<Kept> kept_;
  Scratch passing_;
};

}  // namespace penumbra::internal::python
