#pragma once

#ifdef __CUDACC__
#include <cuda_runtime.h>

#include <string>

#include "penumbra/error.h"

namespace penumbra::internal {

/// Turns a CUDA status into an Error that names what was being done.
inline void cuda_check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  throw Error(std::string("CUDA failed in ") + action + ": " + cudaGetErrorString(status));
}

}  // namespace penumbra::internal
#endif
