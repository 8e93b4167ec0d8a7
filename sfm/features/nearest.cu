#include "compute/kernel/warp.cuh"
#include "sfm/features/nearest.h"

namespace penumbra::internal {

#ifdef __CUDACC__
namespace {

/// A quarter of a descriptor, which is what a lane holds of it. A dot product may take the bytes in any order.
struct alignas(16) Quarter {
  uint32_t words[8];
};

/// Adds 32 bytes' worth of the products of 16 queries, in two halves, and 8 targets.
__device__ inline void multiply_add(const uint32_t* upper, const uint32_t* lower, const uint32_t* targets, int* sums) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(upper[0]), "r"(lower[0]), "r"(upper[1]), "r"(lower[1]), "r"(targets[0]), "r"(targets[1]));
#else
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    asm("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+r"(sums[k / 2 * 2]), "+r"(sums[k / 2 * 2 + 1])
        : "r"((k < 2 ? upper : lower)[k % 2]), "r"(targets[k % 2]));
  }
#endif
}

constexpr int nearest_warps = 4;

/// A warp keeps a run of queries in its registers, and the tensor cores multiply them by 8 targets at a step.
__global__ void __launch_bounds__(nearest_warps* warp_size)
    nearest_kernel(Predecessor predecessor, const Descriptor* descriptors, const NearestSearch* searches, int stride,
                   uint32_t* nearest) {
  predecessor.wait();
  constexpr int rows = descriptor_run / 8;
  const NearestSearch search = searches[blockIdx.y];
  const int first = static_cast<int>(blockIdx.x * nearest_warps + threadIdx.x / warp_size) * descriptor_run;
  if (first >= search.queries) return;
  const int lane = lane_index();
  const auto* targets = reinterpret_cast<const Quarter*>(descriptors + search.first_target) + lane;
  Quarter queries[rows];
  uint32_t best[rows]{}, second[rows]{};
#pragma unroll
  for (int row = 0; row < rows; ++row)
    queries[row] = reinterpret_cast<const Quarter*>(descriptors + search.first_query + first + 8 * row)[lane];
#pragma unroll 2
  for (int target = 0; target < search.targets; target += 8) {
    const Quarter loaded = targets[4 * target];
#pragma unroll
    for (int row = 0; row < rows; row += 2) {
      int sums[4]{};
#pragma unroll
      for (int k = 0; k < 8; k += 2)
        multiply_add(queries[row].words + k, queries[row + 1].words + k, loaded.words + k, sums);
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        const uint32_t key = static_cast<uint32_t>(sums[k]) * 65536 + (target + lane % 4 * 2 + k % 2);
        second[row + k / 2] = max(second[row + k / 2], min(best[row + k / 2], key));
        best[row + k / 2] = max(best[row + k / 2], key);
      }
    }
  }
#pragma unroll
  for (int row = 0; row < rows; ++row) {
    for (int distance = 1; distance < 4; distance *= 2) {
      const uint32_t other = __shfl_xor_sync(whole_warp, best[row], distance);
      second[row] = max(max(second[row], __shfl_xor_sync(whole_warp, second[row], distance)), min(best[row], other));
      best[row] = max(best[row], other);
    }
    if (lane % 4 == 0) {
      nearest[int64_t{blockIdx.y} * stride + first + 8 * row + lane / 4] =
          distinct_nearest(best[row] >> 16, second[row] >> 16, best[row] & UINT16_MAX);
    }
  }
}

}  // namespace
#endif

void find_nearest(const Device& device, Span<const Descriptor> descriptors, Span<const NearestSearch> searches,
                  int stride, Span<uint32_t> nearest) {
#ifdef __CUDACC__
  if (device.is_cuda()) {
    const dim3 blocks(divide_up(stride, nearest_warps * descriptor_run), searches.size());
    return launch(device, "nearest descriptors", {blocks, nearest_warps * warp_size}, nearest_kernel,
                  descriptors.data(), searches.data(), stride, nearest.data());
  }
#endif
  for_each_task(device, "nearest descriptors", searches.size(),
                [&](int64_t k) { find_nearest_on_cpu(descriptors.data(), searches[k], &nearest[k * stride]); });
}

}  // namespace penumbra::internal
