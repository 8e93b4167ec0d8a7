// The C interface that Python loads. It knows neither Python nor PyTorch, so one build serves every version of both.
#include "python/binding/call.h"

#include <cstring>
#include <map>
#include <mutex>
#include <string_view>

#include "penumbra/cause.h"

namespace penumbra::internal::python {
namespace {

std::map<std::string_view, Entry>& entries() {
  static std::map<std::string_view, Entry> all;
  return all;
}

/// A device, and the scratch of one call at a time.
struct Worker {
  std::unique_ptr<Host> host;
  Device device;
  Scratch scratch;
};

/// GPUs are never closed: at exit, CUDA may have gone first.
Device gpu(int ordinal, int threads) {
  static std::mutex lock;
  static auto& open = *new std::map<int, Device>;
  const std::scoped_lock held(lock);
  if (!open.contains(ordinal)) open.emplace(ordinal, Device::cuda(ordinal, threads));
  return open.at(ordinal);
}

/// Null if `action` succeeds. Otherwise three lines: the kind of failure, the argument at fault if any, and the text.
template <class Action>
const char* failure_of(const Action& action) {
  thread_local std::string failure;
  try {
    action();
    return nullptr;
  } catch (const ArgumentError& error) {
    failure = "argument\n" + error.notice().argument + "\n" + error.notice().text;
  } catch (const Error& error) {
    failure = (error.notice().cause == Cause::out_of_memory ? "memory\n\n" : "other\n\n") + error.notice().message();
  } catch (const std::bad_alloc&) {
    failure = "memory\n\nthe host is out of memory";
  } catch (const std::exception& error) {
    failure = std::string("other\n\n") + error.what();
  }
  return failure.c_str();
}

}  // namespace

Entries::Entries(std::initializer_list<Entry> entries) {
  for (const Entry& entry : entries) python::entries().emplace(entry.name, entry);
}

void* Host::ask(Errand errand, size_t bytes, void* address) {
  const std::scoped_lock held(lock_);
  *request_ = {errand, static_cast<int64_t>(bytes), address};
  serve_();
  return request_->address;
}

const Argument& Call::next(bool is_number) {
  if (finished() || (arguments_[used_].bytes < 0) != is_number)
    throw Error("internal: Python's argument " + std::to_string(used_) + " is missing, or of the wrong kind");
  return arguments_[used_++];
}

void Call::give(const void* data, size_t bytes, bool on_host) const {
  void* result = host_.ask(on_host ? Host::Errand::result_on_host : Host::Errand::result_on_device, bytes);
  if (bytes == 0) return;
  if (result == nullptr) throw Error("there is no room for the result", Cause::out_of_memory);
  if (!on_host) return device.copy(result, data, bytes);
  std::memcpy(result, data, bytes);
}

namespace {
const Entries own{{"synchronize", [](Call& call) { call.device.synchronize(); }}};
}  // namespace

extern "C" {

/// A negative `ordinal` is the CPU, which has no stream and takes its own memory.
const char* penumbra_open(void** worker, int ordinal, int threads, CUstream_st* stream, Host::Request* request,
                          void (*serve)()) {
  return failure_of([&] {
    auto host = std::make_unique<Host>(request, serve);
    Host* python = host.get();
    const Allocator borrowed{
        [python](size_t bytes) { return python->ask(Host::Errand::allocate, bytes); },
        [python](void* memory, size_t bytes) { python->ask(Host::Errand::release, bytes, memory); }};
    *worker = new Worker{
        std::move(host),
        ordinal < 0 ? Device::cpu(threads) : gpu(ordinal, threads).on_stream(stream).with_allocator(borrowed),
        {}};
  });
}

void penumbra_close(void* worker) { delete static_cast<Worker*>(worker); }

const char* penumbra_call(void* worker, const char* name, bool wide, bool keep_scratch, const Argument* arguments,
                          int count) {
  return failure_of([&] {
    auto& [host, device, kept] = *static_cast<Worker*>(worker);
    // A GPU reports a bad index once its kernel has run.
    throw_fault(device);
    const Entry& entry = entries().at(name);
    Scratch passing;
    Call call(device, keep_scratch ? kept : passing, {arguments, count}, *host);
    (wide && entry.wide != nullptr ? entry.wide : entry.single)(call);
    if (!call.finished()) throw Error(std::string("internal: Python passed too much to ") + name);
  });
}
}

}  // namespace penumbra::internal::python
