#pragma once

#include <functional>
#include <memory>

#include "compute/runtime/device.h"

struct CUgraphExec_st;

namespace penumbra::internal {

/// A sequence of launches, recorded once and replayed with one call. On the CPU a replay calls the function again.
class Graph {
 public:
  /// Records `enqueue` without running it. It may not allocate, wait or read back, and must launch the same work
  /// each time: whatever changes between replays lives in the device's memory. If it uses a Scratch, run it once
  /// beforehand.
  Graph(Device device, std::function<void()> enqueue);

  void replay() const;

 private:
  Device device_;
  std::function<void()> enqueue_;
  std::shared_ptr<CUgraphExec_st> executable_;
};

}  // namespace penumbra::internal
