#include "compute/runtime/device.h"

#include <atomic>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <cstring>

#include "compute/kernel/for_each.cuh"
#include "compute/runtime/gpu.cuh"
#include "compute/runtime/system.h"
#include "penumbra/cause.h"

namespace penumbra {
namespace internal {
namespace {

thread_local CUstream_st* diverted_stream = nullptr;

}  // namespace

struct DeviceState {
  struct Setup {
    int threads = 1;
    /// Null on the CPU.
    std::shared_ptr<Gpu> gpu;
    CUstream_st* stream = nullptr;
    /// Empty for the device's own.
    Allocator allocator;
  };

  Setup setup;
  std::atomic<size_t> bytes = 0;
  std::atomic<size_t> peak_bytes = 0;
  const char* cpu_fault = nullptr;

  static DeviceState& of(const Device& device) { return *device.state_; }
  static Device make(Setup setup) {
    auto state = std::make_shared<DeviceState>();
    state->setup = std::move(setup);
    return Device(std::move(state));
  }
};

int multiprocessors(const Device& device) {
  return device.is_cuda() ? DeviceState::of(device).setup.gpu->multiprocessors : 0;
}

bool overlaps_launches(const Device& device) {
  return device.is_cuda() && DeviceState::of(device).setup.gpu->overlaps_launches;
}

bool same_queue(const Device& a, const Device& b) {
  if (!a.is_cuda() || !b.is_cuda()) return a.is_cuda() == b.is_cuda();
  return a.stream() == b.stream() && DeviceState::of(a).setup.gpu->ordinal == DeviceState::of(b).setup.gpu->ordinal;
}

double time_on([[maybe_unused]] const Device& device, const std::function<void()>& enqueue) {
#ifdef __CUDACC__
  if (device.is_cuda()) {
    const CurrentGpu gpu(device);
    using Event = std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)>;
    const auto make_event = [] {
      cudaEvent_t event = nullptr;
      cuda_check(cudaEventCreate(&event), "timing");
      return Event(event, cudaEventDestroy);
    };
    const Event begin = make_event();
    const Event end = make_event();
    cuda_check(cudaEventRecord(begin.get(), gpu.stream()), "timing");
    enqueue();
    cuda_check(cudaEventRecord(end.get(), gpu.stream()), "timing");
    device.synchronize();
    float milliseconds = 0;
    cuda_check(cudaEventElapsedTime(&milliseconds, begin.get(), end.get()), "timing");
    return milliseconds;
  }
#endif
  const auto start = std::chrono::steady_clock::now();
  enqueue();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

CurrentGpu::CurrentGpu(const Device& device) {
  if (!device.is_cuda()) return;
  flush_launches();
  CUctx_st* const context = DeviceState::of(device).setup.gpu->context;
  before_ = current_context();
  changed_ = before_ != context;
  if (changed_) set_current_context(context);
  stream_ = diverted_stream != nullptr ? diverted_stream : device.stream();
}

CurrentGpu::~CurrentGpu() {
  if (changed_) set_current_context(before_);
}

void CurrentGpu::divert(CUstream_st* stream) { diverted_stream = stream; }
bool is_recording_graph() { return diverted_stream != nullptr; }

Fault fault_of(const Device& device, const char* message) {
  DeviceState& state = DeviceState::of(device);
  return {device.is_cuda() ? state.setup.gpu->fault_slot() : &state.cpu_fault, message};
}

void throw_fault(const Device& device) {
  DeviceState& state = DeviceState::of(device);
  const char** slot = device.is_cuda() ? state.setup.gpu->faults.load() : &state.cpu_fault;
  const char* raised = slot != nullptr ? __atomic_exchange_n(slot, nullptr, __ATOMIC_RELAXED) : nullptr;
  if (raised == nullptr) return;
  const std::string message = raised;
  const size_t colon = message.find(": ");
  throw ArgumentError(message.substr(0, colon), message.substr(colon + 2));
}

}  // namespace internal

using namespace internal;

Device Device::cpu(int threads) {
  if (threads < 0) throw ArgumentError("threads", "must not be negative");
  return DeviceState::make({.threads = threads > 0 ? threads : hardware_threads()});
}

Device Device::cuda(int ordinal, int threads) {
  if (ordinal < 0) throw ArgumentError("ordinal", "must not be negative");
  const int host_threads = cpu(threads).threads();
  const auto gpu = std::make_shared<Gpu>(ordinal);
  return DeviceState::make({.threads = host_threads, .gpu = gpu, .stream = gpu->stream});
}

Device Device::open(std::string_view name, int threads) {
  if (name == "cpu") return cpu(threads);
  if (name == "cuda") return cuda(0, threads);
  if (name == "auto") {
    try {
      return cuda(0, threads);
    } catch (const Error&) {
      return cpu(threads);
    }
  }
  if (constexpr std::string_view prefix = "cuda:"; name.starts_with(prefix)) {
    int ordinal = -1;
    const char* end = name.data() + name.size();
    if (std::from_chars(name.data() + prefix.size(), end, ordinal).ptr == end && ordinal >= 0) {
      return cuda(ordinal, threads);
    }
  }
  throw ArgumentError("name", "'" + std::string(name) + "' is not auto, cpu, cuda or cuda:N");
}

Device Device::on_stream(CUstream_st* stream) const {
  if (!is_cuda()) throw ArgumentError("stream", "the CPU has no streams");
  DeviceState::Setup setup = state_->setup;
  setup.stream = stream;
  return DeviceState::make(std::move(setup));
}

Device Device::with_allocator(Allocator allocator) const {
  if (!allocator.allocate || !allocator.release) throw ArgumentError("allocator", "needs both of its functions");
  DeviceState::Setup setup = state_->setup;
  setup.allocator = std::move(allocator);
  return DeviceState::make(std::move(setup));
}

bool Device::is_cuda() const { return state_->setup.gpu != nullptr; }
int Device::threads() const { return state_->setup.threads; }
CUstream_st* Device::stream() const { return state_->setup.stream; }
std::string Device::name() const { return is_cuda() ? "cuda:" + std::to_string(state_->setup.gpu->ordinal) : "cpu"; }
size_t Device::peak_bytes() const { return state_->peak_bytes; }
void Device::reset_peak_bytes() const { state_->peak_bytes = state_->bytes.load(); }

std::string Device::description() const {
#ifdef __CUDACC__
  if (is_cuda()) {
    cudaDeviceProp properties{};
    cuda_check(cudaGetDeviceProperties(&properties, state_->setup.gpu->ordinal), "a query");
    return properties.name;
  }
#endif
  return "CPU, " + std::to_string(threads()) + (threads() == 1 ? " thread" : " threads");
}

void Device::synchronize() const {
#ifdef __CUDACC__
  if (is_cuda()) cuda_check(cudaStreamSynchronize(CurrentGpu(*this).stream()), "a kernel");
#endif
  throw_fault(*this);
}

void* Device::allocate(size_t bytes) const {
  if (bytes == 0) return nullptr;
  if (is_recording_graph()) throw Error("internal: memory was asked for while a graph was being recorded");
  const DeviceState::Setup& setup = state_->setup;
  const CurrentGpu gpu(*this);
  void* memory = setup.allocator.allocate ? setup.allocator.allocate(bytes)
                 : is_cuda()              ? setup.gpu->allocate(bytes, stream())
                                          : os::allocate_aligned(bytes);
  if (memory == nullptr) {
    throw Error("out of memory on " + name() + " when asking for " + std::to_string((bytes >> 20) + 1) +
                    " MiB: use smaller images, fewer views or a lighter mesh",
                Cause::out_of_memory);
  }
  const size_t held = state_->bytes += bytes;
  size_t peak = state_->peak_bytes;
  while (held > peak && !state_->peak_bytes.compare_exchange_weak(peak, held)) {
  }
  return memory;
}

void Device::release(void* memory, size_t bytes) const noexcept {
  if (memory == nullptr) return;
  state_->bytes -= bytes;
  const CurrentGpu gpu(*this);
  if (state_->setup.allocator.release) return state_->setup.allocator.release(memory, bytes);
#ifdef __CUDACC__
  if (is_cuda()) cudaFreeAsync(memory, stream());
#endif
  if (!is_cuda()) std::free(memory);
}

void Device::copy(void* to, const void* from, size_t bytes) const {
  if (bytes == 0) return;
#ifdef __CUDACC__
  if (is_cuda()) cuda_check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, CurrentGpu(*this).stream()), "a copy");
#endif
  if (!is_cuda()) std::memcpy(to, from, bytes);
}

// CUDA has staged pageable memory by the time that an asynchronous copy from it returns.
void Device::copy_from_host(void* to, const void* from, size_t bytes) const { copy(to, from, bytes); }

void Device::copy_to_host(void* to, const void* from, size_t bytes) const {
  copy(to, from, bytes);
  synchronize();
}

void Device::fill_bytes(void* to, uint8_t value, size_t bytes) const {
  if (bytes == 0) return;
#ifdef __CUDACC__
  // A small fill is mostly the gaps before and after it, which only a kernel can hide.
  constexpr size_t small_fill = size_t{1} << 20;
  if (overlaps_launches(*this) && bytes <= small_fill &&
      (bytes | reinterpret_cast<size_t>(to)) % sizeof(uint32_t) == 0) {
    const Span<uint32_t> words(static_cast<uint32_t*>(to), static_cast<int64_t>(bytes / sizeof(uint32_t)));
    return fill(*this, words, value * 0x01010101U);
  }
  if (is_cuda()) cuda_check(cudaMemsetAsync(to, value, bytes, CurrentGpu(*this).stream()), "a fill");
#endif
  if (!is_cuda()) std::memset(to, value, bytes);
}

}  // namespace penumbra
