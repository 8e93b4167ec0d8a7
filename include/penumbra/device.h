#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

struct CUstream_st;

namespace penumbra {

namespace internal {
struct DeviceState;
}

/// A caller's source of memory for one device.
struct Allocator {
  /// Returns memory that is aligned to 64 bytes and ready for work on the device's stream, or null if there is none.
  std::function<void*(size_t bytes)> allocate;
  /// Work that uses the memory may still be queued on the device's stream. It may not throw.
  std::function<void(void* memory, size_t bytes)> release;
};

/// Where buffers live and operators run: some of the CPU's threads, or one stream of one GPU. Copies are handles to the
/// same device. Work on a GPU is queued in order, and only `synchronize` and `copy_to_host` wait for it.
///
/// A device is a guest in its process. It changes no environment variable, signal or CUDA default, and leaves the
/// calling thread's current GPU as it was. Several threads may use one at once. The CPU still works after `fork`;
/// a GPU does if the parent had opened none.
class Device {
 public:
  /// `threads` of 0 means OMP_NUM_THREADS if that is set, and otherwise all that the process may use.
  static Device cpu(int threads = 0);
  /// With a stream and a memory pool of its own. `threads` is for the host's share of the work. Throws Error if that
  /// GPU is not usable.
  static Device cuda(int ordinal = 0, int threads = 0);
  /// Opens "auto", "cpu", "cuda" or "cuda:N". "auto" is the first GPU if it is usable, else the CPU.
  static Device open(std::string_view name, int threads = 0);

  /// The same GPU, with its work queued on a stream that the caller owns and keeps alive. Null is the default stream.
  [[nodiscard]] Device on_stream(CUstream_st* stream) const;
  /// The same device, with all its memory taken from the caller.
  [[nodiscard]] Device with_allocator(Allocator allocator) const;

  [[nodiscard]] bool is_cuda() const;
  [[nodiscard]] int threads() const;
  /// "cpu" or "cuda:N".
  [[nodiscard]] std::string name() const;
  /// The GPU's product name, or the CPU's thread count.
  [[nodiscard]] std::string description() const;
  /// Null on the CPU.
  [[nodiscard]] CUstream_st* stream() const;

  /// Waits for the queued work. Throws ArgumentError if any of it met an index that was out of range.
  void synchronize() const;

  /// Throws Error when memory runs out. Prefer Buffer.
  [[nodiscard]] void* allocate(size_t bytes) const;
  void release(void* memory, size_t bytes) const noexcept;
  /// The most bytes held at once since the device was made or `reset_peak_bytes` was called.
  [[nodiscard]] size_t peak_bytes() const;
  void reset_peak_bytes() const;

  /// Unless the source is pinned memory, it may be reused as soon as this returns.
  void copy_from_host(void* to, const void* from, size_t bytes) const;
  void copy_to_host(void* to, const void* from, size_t bytes) const;
  void copy(void* to, const void* from, size_t bytes) const;
  void fill_bytes(void* to, uint8_t value, size_t bytes) const;

 private:
  friend struct internal::DeviceState;
  explicit Device(std::shared_ptr<internal::DeviceState> state) : state_(std::move(state)) {}
  std::shared_ptr<internal::DeviceState> state_;
};

}  // namespace penumbra
