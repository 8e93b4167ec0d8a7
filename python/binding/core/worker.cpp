#include "python/binding/core/worker.h"

#include <Python.h>
#include <dlfcn.h>

#include <unordered_map>

#include "penumbra/error.h"
#include "python/binding/core/tensor.h"

namespace penumbra::internal::python {
namespace {

struct Workers {
  std::map<int, Device> gpus;
  /// By GPU and stream; or by -1 and the number of threads.
  std::map<std::pair<int, intptr_t>, Worker::Idle> idle;
  /// The memory that the library has taken from PyTorch.
  std::unordered_map<void*, Object> borrowed;
};

/// Never destroyed: at exit, Python and CUDA may have gone first.
Workers& workers() {
  static Workers& all = *new Workers;
  return all;
}

/// From PyTorch's stable C interface. Its Python function takes longer than a launch.
CUstream_st* current_stream(int gpu) {
  using Getter = int32_t (*)(int32_t, CUstream_st**);
  static const auto get = [] {
    void* library = dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_NOLOAD);
    return library != nullptr ? reinterpret_cast<Getter>(dlsym(library, "aoti_torch_get_current_cuda_stream"))
                              : nullptr;
  }();
  CUstream_st* stream = nullptr;
  if (get == nullptr || get(gpu, &stream) != 0) throw Error("this PyTorch has no CUDA stream for the tensors' GPU");
  return stream;
}

/// PyTorch ties a block to the current stream, which is the worker's.
Allocator torch_allocator(int gpu) {
  const auto allocate = [gpu](size_t bytes) -> void* {
    const Locked locked;
    try {
      Object block = empty_tensor(gpu, {static_cast<int64_t>(bytes)}, Type::uint8);
      void* address = address_of(block);
      workers().borrowed.emplace(address, std::move(block));
      return address;
    } catch (const PythonError&) {
      // The library words this one itself, on whichever thread it is.
      if (PyErr_ExceptionMatches(torch()["OutOfMemoryError"].get()) == 0) throw;
      PyErr_Clear();
      return nullptr;
    }
  };
  const auto release = [](void* memory, size_t /*bytes*/) {
    const Locked locked;
    // Freeing a tensor lets other threads run, so it leaves the table first.
    const auto block = workers().borrowed.extract(memory);
  };
  return {allocate, release};
}

Device open_gpu(int gpu, CUstream_st* stream) {
  auto& open = workers().gpus;
  if (!open.contains(gpu)) open.emplace(gpu, Device::cuda(gpu));
  return open.at(gpu).on_stream(stream).with_allocator(torch_allocator(gpu));
}

}  // namespace

Worker::Worker(int gpu, bool compiled) {
  CUstream_st* const stream = gpu >= 0 ? current_stream(gpu) : nullptr;
  // The default stream cannot be captured.
  capturing_ = stream != nullptr && torch()["cuda"].call("is_current_stream_capturing").is_true();
  keeps_scratch_ = gpu < 0 || !(compiled || capturing_);
  const int threads = gpu < 0 ? static_cast<int>(torch().call("get_num_threads").to_whole()) : 0;
  idle_ = &workers().idle[{gpu, gpu < 0 ? threads : reinterpret_cast<intptr_t>(stream)}];
  if (idle_->empty()) {
    kept_ = std::make_unique<Kept>(gpu < 0 ? Device::cpu(threads) : open_gpu(gpu, stream));
  } else {
    kept_ = std::move(idle_->back());
    idle_->pop_back();
  }
}

Worker::~Worker() { idle_->push_back(std::move(kept_)); }

void Worker::run(const std::function<void()>& enqueue) {
  if (capturing_) return enqueue();
  kept_->batcher.run(enqueue);
}

void Worker::empty_cache() {
  for (auto& [queue, idle] : workers().idle) std::exchange(idle, {});
}

std::vector<int> Worker::gpus() {
  std::vector<int> ordinals;
  for (const auto& [ordinal, device] : workers().gpus) ordinals.push_back(ordinal);
  return ordinals;
}

}  // namespace penumbra::internal::python
