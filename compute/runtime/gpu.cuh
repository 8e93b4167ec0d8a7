// An open GPU, for device.cu: what the devices that are made from one `Device::cuda` share.
#pragma once

#include <atomic>
#include <cstddef>

struct CUctx_st;
struct CUstream_st;
struct CUmemPoolHandle_st;

namespace penumbra::internal {

/// The calling thread's context, which may be null. Going through the driver leaves the runtime of the host program
/// as it was, and starts no context on a GPU that nobody uses.
CUctx_st* current_context();
void set_current_context(CUctx_st* context);

/// Whether the calling thread's launches go to a Graph.
bool is_recording_graph();

class Gpu {
 public:
  /// Throws Error if the GPU is not usable, with the reason.
  explicit Gpu(int number);
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu();

  /// From the pool. Null if memory has run out.
  [[nodiscard]] void* allocate(size_t bytes, CUstream_st* queue) const;
  /// The word of the host's memory to which kernels write faults. Pinning it takes a while, so it waits for first use.
  const char** fault_slot();

  int ordinal;
  int multiprocessors = 0;
  bool overlaps_launches = false;
  CUctx_st* context = nullptr;
  CUstream_st* stream = nullptr;
  /// Null until `fault_slot` is called.
  std::atomic<const char**> faults = nullptr;

 private:
  void open();
  void close() noexcept;

  CUmemPoolHandle_st* pool_ = nullptr;
};

}  // namespace penumbra::internal
