#pragma once

#if defined(__SSE__) && !defined(__CUDA_ARCH__)
#include <xmmintrin.h>
#endif

#include "compute/math/vec.h"

namespace penumbra::internal {

/// Stores a part of a large result so that it pushes nothing else out of the cache.
template <class T>
  requires(sizeof(T) == sizeof(Vec4f) && alignof(T) == alignof(Vec4f))
PENUMBRA_HD void store_streaming(T* to, const T& value) {
  [[maybe_unused]] const auto words = bit_cast<Vec4f>(value);
#ifdef __CUDA_ARCH__
  __stcs(reinterpret_cast<float4*>(to), {words.x, words.y, words.z, words.w});
#elif defined(__SSE__)
  // The locked instructions that end a launch order these stores too.
  _mm_stream_ps(reinterpret_cast<float*>(to), _mm_setr_ps(words.x, words.y, words.z, words.w));
#else
  *to = value;
#endif
}

}  // namespace penumbra::internal
