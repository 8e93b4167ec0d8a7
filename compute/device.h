#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

struct CUstream_st;

namespace penumbra {

/// Where buffers live and operators run: the CPU's threads, or one stream of one GPU. Copies are handles to the same
/// device. Work on a GPU is queued in order; only `synchronize`, `copy_to_host` and `time` wait for it.
class Device {
 public:
  /// `threads` of 0 means all that the process may use.
  static Device cpu(int threads = 0);
  /// Throws Error if that GPU is not usable. `threads` is for the host's share of the work.
  static Device cuda(int ordinal = 0, int threads = 0);
  /// Opens "auto", "cpu", "cuda" or "cuda:N". "auto" is the first GPU if it is usable, else the CPU.
  static Device open(std::string_view name, int threads = 0);

  [[nodiscard]] bool is_cuda() const;
  [[nodiscard]] int threads() const;
  /// "cpu" or "cuda:N".
  [[nodiscard]] std::string name() const;
  /// The GPU's product name, or the CPU's thread count.
  [[nodiscard]] std::string description() const;
  [[nodiscard]] int multiprocessors() const;
  /// Whether a kernel may be started before the one ahead of it has ended, which hides the gap between them.
  [[nodiscard]] bool overlaps_launches() const;
  [[nodiscard]] CUstream_st* stream() const;

  void synchronize() const;
  /// Milliseconds that the device takes over the work that `enqueue` gives it, launches included.
  [[nodiscard]] double time(const std::function<void()>& enqueue) const;

  /// Throws Error when memory runs out. Prefer Buffer.
  [[nodiscard]] void* allocate(size_t bytes) const;
  void release(void* memory, size_t bytes) const noexcept;
  /// The most bytes held at once since the device was opened or `reset_peak_bytes` was called.
  [[nodiscard]] size_t peak_bytes() const;
  void reset_peak_bytes() const;

  /// The source may be reused as soon as this returns.
  void copy_from_host(void* to, const void* from, size_t bytes) const;
  void copy_to_host(void* to, const void* from, size_t bytes) const;
  void copy(void* to, const void* from, size_t bytes) const;
  void fill_bytes(void* to, uint8_t value, size_t bytes) const;

 private:
  struct State;
  explicit Device(std::shared_ptr<State> state) : state_(std::move(state)) {}
  std::shared_ptr<State> state_;
};

}  // namespace penumbra
