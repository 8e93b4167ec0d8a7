#include "compute/device.h"

#include <sys/mman.h>

#include <atomic>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <cstring>

#include "compute/cuda_check.cuh"
#include "compute/error.h"
#include "compute/for_each.cuh"

namespace penumbra {
namespace {

/// Large arrays are laid in huge pages, which take far fewer faults to touch.
void* allocate_on_host(size_t bytes) {
  constexpr size_t cache_line = 64;
  constexpr size_t huge_page = size_t{1} << 21;
  void* memory = nullptr;
  if (posix_memalign(&memory, bytes < huge_page ? cache_line : huge_page, bytes) != 0) return nullptr;
  if (bytes >= huge_page) madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

[[noreturn]] void out_of_memory(const std::string& device, size_t bytes) {
  throw Error("out of memory on " + device + " when asking for " + std::to_string((bytes >> 20) + 1) +
              " MiB: use smaller images, fewer views or a lighter mesh");
}

#ifdef __CUDACC__
/// Does nothing; whether it can be loaded tells whether the binary has code for the GPU.
__global__ void probe() {}
#endif

}  // namespace

struct Device::State {
  int threads = 1;
  int ordinal = -1;
  int multiprocessors = 0;
  bool overlaps_launches = false;
  CUstream_st* stream = nullptr;
  std::atomic<size_t> bytes = 0;
  std::atomic<size_t> peak_bytes = 0;

#ifdef __CUDACC__
  /// The current GPU belongs to the calling thread, and a device may be used by another thread than opened it.
  [[nodiscard]] cudaStream_t current_stream() const {
    cudaSetDevice(ordinal);
    return stream;
  }
  ~State() {
    if (stream != nullptr) cudaStreamDestroy(stream);
  }
#endif
};

Device Device::cpu(int threads) {
  auto state = std::make_shared<State>();
  state->threads = threads > 0 ? threads : hardware_threads();
  return Device(std::move(state));
}

Device Device::cuda([[maybe_unused]] int ordinal, [[maybe_unused]] int threads) {
#ifdef __CUDACC__
  // One stream needs one connection, and each further one lengthens the start of the context.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0) {
    cudaGetLastError();
    throw Error("no usable CUDA device: check the GPU and its driver, or use --device cpu");
  }
  if (ordinal >= count) {
    throw Error("no usable CUDA device " + std::to_string(ordinal) + ": this machine has " + std::to_string(count) +
                ", numbered from 0");
  }
  cuda_check(cudaSetDevice(ordinal), "opening the device");
  cudaFuncAttributes attributes{};
  if (cudaFuncGetAttributes(&attributes, probe) != cudaSuccess) {
    cudaGetLastError();
    throw Error("no usable CUDA device: this build has no code for the GPU; rebuild here, or use --device cpu");
  }
  Device device = cpu(threads);
  State& state = *device.state_;
  state.ordinal = ordinal;
  // Only code that was compiled for Hopper or later can wait for its predecessor.
  state.overlaps_launches = attributes.ptxVersion >= 90;
  cuda_check(cudaDeviceGetAttribute(&state.multiprocessors, cudaDevAttrMultiProcessorCount, ordinal), "a query");
  cuda_check(cudaStreamCreateWithFlags(&state.stream, cudaStreamNonBlocking), "making a stream");
  // Freed memory stays in the pool, so that later buffers cost microseconds.
  cudaMemPool_t pool = nullptr;
  uint64_t keep_all = UINT64_MAX;
  cuda_check(cudaDeviceGetDefaultMemPool(&pool, ordinal), "finding the memory pool");
  cuda_check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all), "setting up the memory pool");
  return device;
#else
  throw Error("no usable CUDA device: this build is for the CPU alone; use --device cpu");
#endif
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
  throw UsageError("--device: '" + std::string(name) + "' is not auto, cpu, cuda or cuda:N");
}

bool Device::is_cuda() const { return state_->ordinal >= 0; }
int Device::threads() const { return state_->threads; }
int Device::multiprocessors() const { return state_->multiprocessors; }
bool Device::overlaps_launches() const { return state_->overlaps_launches; }
std::string Device::name() const { return is_cuda() ? "cuda:" + std::to_string(state_->ordinal) : "cpu"; }
size_t Device::peak_bytes() const { return state_->peak_bytes; }
void Device::reset_peak_bytes() const { state_->peak_bytes = state_->bytes.load(); }

CUstream_st* Device::stream() const {
#ifdef __CUDACC__
  if (is_cuda()) return state_->current_stream();
#endif
  return nullptr;
}

std::string Device::description() const {
#ifdef __CUDACC__
  if (is_cuda()) {
    cudaDeviceProp properties{};
    cuda_check(cudaGetDeviceProperties(&properties, state_->ordinal), "a query");
    return properties.name;
  }
#endif
  return "CPU, " + std::to_string(threads()) + (threads() == 1 ? " thread" : " threads");
}

void Device::synchronize() const {
#ifdef __CUDACC__
  if (is_cuda()) cuda_check(cudaStreamSynchronize(stream()), "a kernel");
#endif
}

double Device::time(const std::function<void()>& enqueue) const {
#ifdef __CUDACC__
  if (is_cuda()) {
    using Event = std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)>;
    const auto make_event = [] {
      cudaEvent_t event = nullptr;
      cuda_check(cudaEventCreate(&event), "timing");
      return Event(event, cudaEventDestroy);
    };
    const Event begin = make_event();
    const Event end = make_event();
    cuda_check(cudaEventRecord(begin.get(), stream()), "timing");
    enqueue();
    cuda_check(cudaEventRecord(end.get(), stream()), "timing");
    synchronize();
    float milliseconds = 0;
    cuda_check(cudaEventElapsedTime(&milliseconds, begin.get(), end.get()), "timing");
    return milliseconds;
  }
#endif
  const auto start = std::chrono::steady_clock::now();
  enqueue();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

void* Device::allocate(size_t bytes) const {
  if (bytes == 0) return nullptr;
  void* memory = nullptr;
#ifdef __CUDACC__
  if (is_cuda()) {
    const cudaError_t status = cudaMallocAsync(&memory, bytes, stream());
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      out_of_memory(name(), bytes);
    }
    cuda_check(status, "an allocation");
  }
#endif
  if (!is_cuda()) memory = allocate_on_host(bytes);
  if (memory == nullptr) out_of_memory(name(), bytes);
  const size_t held = state_->bytes += bytes;
  if (held > state_->peak_bytes) state_->peak_bytes = held;
  return memory;
}

void Device::release(void* memory, size_t bytes) const noexcept {
  if (memory == nullptr) return;
  state_->bytes -= bytes;
#ifdef __CUDACC__
  if (is_cuda()) cudaFreeAsync(memory, stream());
#endif
  if (!is_cuda()) std::free(memory);
}

void Device::copy(void* to, const void* from, size_t bytes) const {
  if (bytes == 0) return;
#ifdef __CUDACC__
  if (is_cuda()) cuda_check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()), "a copy");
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
  if (overlaps_launches() && bytes <= small_fill && (bytes | reinterpret_cast<size_t>(to)) % sizeof(uint32_t) == 0) {
    const Span<uint32_t> words(static_cast<uint32_t*>(to), static_cast<int64_t>(bytes / sizeof(uint32_t)));
    return fill(*this, words, value * 0x01010101U);
  }
  if (is_cuda()) cuda_check(cudaMemsetAsync(to, value, bytes, stream()), "a fill");
#endif
  if (!is_cuda()) std::memset(to, value, bytes);
}

}  // namespace penumbra
