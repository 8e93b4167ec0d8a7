#include "compute/parallel.h"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>

namespace penumbra {

int hardware_threads() { return std::max(1, omp_get_max_threads()); }

void parallel_for(int threads, int64_t count, const std::function<void(int64_t)>& task) {
  if (threads <= 1 || count <= 1 || omp_in_parallel() != 0) {
    for (int64_t index = 0; index < count; ++index) task(index);
    return;
  }
  std::mutex mutex;
  std::exception_ptr failure;
  std::atomic<int64_t> first_failed = count;
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (int64_t index = 0; index < count; ++index) {
    if (index > first_failed) continue;
    try {
      task(index);
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (index < first_failed) {
        first_failed = index;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

bool has_wide_instructions() {
#ifdef __x86_64__
  static const bool wide =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  return wide;
#else
  return false;
#endif
}

}  // namespace penumbra
