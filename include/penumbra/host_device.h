#pragma once

/// Marks a function that both back ends run. Clang would leave many of them out of a kernel, and so without the vector
/// instructions that the kernel is compiled for.
#ifdef __CUDACC__
#define PENUMBRA_HD __host__ __device__
#elif defined(__clang__)
#define PENUMBRA_HD __attribute__((always_inline))
#else
#define PENUMBRA_HD
#endif
