#pragma once

/// Marks a function that both back ends run.
#ifdef __CUDACC__
#define PENUMBRA_HD __host__ __device__
#else
#define PENUMBRA_HD
#endif
