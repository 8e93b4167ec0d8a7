// Kernel launches, one by one or in batches.
//
// A launch costs the host 3 us, which is more than a small kernel runs for. A CUDA graph of any length costs half that,
// and a fifth for each kernel whose arguments have changed. So a batch holds its launches back, and gives them to the
// GPU as the graph that an earlier batch of the same kernels left.
#pragma once

#include <memory>
#include <span>

#include "penumbra/device.h"
#include "penumbra/vec.h"

namespace penumbra::internal {

struct KernelCall {
  const char* name;
  const void* kernel;
  Vec3<unsigned> blocks, threads;
};
using KernelArgument = std::span<const std::byte>;

void launch_kernel(const Device& device, const KernelCall& call, std::span<const KernelArgument> arguments);

/// The graphs of one stream, for one thread at a time. Does nothing on the CPU.
class LaunchBatcher {
 public:
  explicit LaunchBatcher(const Device& device);
  LaunchBatcher(const LaunchBatcher&) = delete;
  LaunchBatcher& operator=(const LaunchBatcher&) = delete;
  ~LaunchBatcher();

  /// Calls `enqueue`, whose launches have all been made when this returns. The library's other calls to CUDA keep their
  /// places among them; anyone else's may come first. The stream may not be capturing.
  void run(const std::function<void()>& enqueue);

  struct State;

 private:
  std::unique_ptr<State> state_;
};

/// Makes the launches that the calling thread is holding back. A failure is thrown by `run`.
void flush_launches() noexcept;

}  // namespace penumbra::internal
