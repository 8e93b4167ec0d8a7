// Threads on the host.
#pragma once

#include <cstdint>
#include <functional>

namespace penumbra::internal {

/// How many threads a Device gets by default. All other code takes its count from a Device.
int hardware_threads();

/// Calls `task(index)` for each index in [0, count) on up to `threads` threads, in any order. If tasks throw, the
/// exception of the lowest index is thrown here, so errors do not depend on timing. A nested call uses one thread.
void parallel_for(int threads, int64_t count, const std::function<void(int64_t)>& task);

/// Whether the processor has AVX2 and FMA.
bool has_wide_instructions();

#if defined(__x86_64__) && !defined(__CUDA_ARCH__)
template <class Body, class... Arguments>
__attribute__((target("avx2,fma,bmi,bmi2,popcnt"), flatten)) void run_with_wide_instructions(const Body& body,
                                                                                             Arguments... arguments) {
  body(arguments...);
}
#else
template <class Body, class... Arguments>
void run_with_wide_instructions(const Body& body, Arguments... arguments) {
  body(arguments...);
}
#endif

/// Calls `body(arguments...)`, with it and all that it inlines compiled for the best instructions that the processor
/// has. The results are the same either way, since the compiler neither fuses nor reorders arithmetic.
template <class Body, class... Arguments>
void run_vectorized(const Body& body, Arguments... arguments) {
  if (has_wide_instructions()) {
    run_with_wide_instructions(body, arguments...);
  } else {
    body(arguments...);
  }
}

}  // namespace penumbra::internal
