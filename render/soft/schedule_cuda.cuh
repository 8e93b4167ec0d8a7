// The GPU's schedule for a pass. A warp sets a batch of faces up, one a thread, and sorts them by size. Then a few
// neighbouring lanes share each face and walk its box in row order, so that their accesses coalesce and the warp's
// walks end together. A face with far more pixels, or a cut one, is left to the whole block.
#pragma once

#include "compute/bits.h"
#include "render/soft/pass.cuh"

namespace penumbra::soft {

/// The most faces that a warp sets up at once; shared memory holds half as many in double.
template <class T>
constexpr int largest_batch = 128 / sizeof(T);

#ifdef __CUDACC__
constexpr int face_block_size = 128;
constexpr int face_block_warps = face_block_size / warp_size;

template <class Result>
__device__ void add_across_lanes(Result& result, int lanes) {
  for (int distance = 1; distance < lanes; distance *= 2) {
    result.combine(result, [&](auto& mine, auto) { mine += __shfl_xor_sync(whole_warp, mine, distance); });
  }
}

__device__ inline int32_t first_face(int warp, int batch) {
  return static_cast<int32_t>(blockIdx.x * face_block_warps + warp) * batch;
}

/// The whole block visits the faces whose threads have `deferred` set. Kept out of line, so that the doubles of a
/// CutFace cost the usual path no registers.
template <class Pass>
__device__ __noinline__ void visit_together(const Pass& pass, int view, int batch, bool deferred) {
  __shared__ unsigned waiting[face_block_warps];
  const unsigned warp = threadIdx.x / warp_size;
  waiting[warp] = __ballot_sync(whole_warp, deferred);
  __syncthreads();
  for (int owner = 0; owner < face_block_warps; ++owner) {
    for (unsigned bits = waiting[owner]; bits != 0; bits &= bits - 1) {
      const int32_t face = first_face(owner, batch) + lowest_bit(bits);
      [[maybe_unused]] auto result = visit_any(pass, view, face, 0, INT32_MAX,
                                               blockIdx.z * face_block_size + threadIdx.x, gridDim.z * face_block_size);
      if constexpr (has_results<Pass>) {
        __shared__ typename Pass::Result partial[face_block_warps];
        add_across_lanes(result, warp_size);
        if (threadIdx.x % warp_size == 0) partial[warp] = result;
        __syncthreads();
        if (threadIdx.x == 0) {
          for (int other = 1; other < face_block_warps; ++other) result += partial[other];
          pass.store(blockIdx.z * gridDim.y + blockIdx.y, face, result, false);
        }
        __syncthreads();
      }
    }
  }
  __syncthreads();
}

template <class T>
struct ReadyFace {
  Triangle<T> triangle;
  Vec2i low, high;
  int32_t face;
};

/// A face's place in its warp's queue, which runs from the largest to the smallest, and the queue's length.
struct Place {
  int index, count;
  bool queued, deferred;
};

/// Each thread with `wanted` set makes its face ready, and queues it unless it is unseen or deferred.
template <class T>
__device__ Place queue_face(const Job<T>& job, const Visit<T>& where, bool wanted, int lanes, ReadyFace<T>* queue) {
  // A lane walks about this many pixels in the time that a block takes to turn to one face.
  constexpr int most_steps = 64;
  Triangle<T> triangle{};
  PixelBox box{};
  const Projected kind =
      wanted ? triangle.project(job.scene.cameras[where.view], job.corners(where.face)) : Projected::unseen;
  if (kind == Projected::triangle) box = reached_box(job, where, triangle);
  const int area = box.empty() ? 0 : box.width() * box.height();
  // A wide blur makes every box large, and that load is even.
  const bool large = area > most_steps * lanes + square(4 * where.softness.reach);
  const bool queued = area > 0 && !large && blockIdx.z == 0;
  const unsigned members = __ballot_sync(whole_warp, queued);
  Place place{0, count_bits(members), queued, large || kind == Projected::cut};
  const auto lane = static_cast<int>(threadIdx.x % warp_size);
  if (place.count * lanes <= warp_size) {
    place.index = count_bits(members & ((1U << lane) - 1));
  } else {
    const int key = queued ? min(area, INT32_MAX / warp_size - 1) * warp_size + lane : 0;
    for (int other = 0; other < warp_size; ++other) place.index += __shfl_sync(whole_warp, key, other) > key ? 1 : 0;
  }
  if (queued) queue[place.index] = {triangle, {box.left, box.top}, {box.right, box.bottom}, where.face};
  __syncwarp();
  return place;
}

/// The grid is (batches of faces, slots, parts).
template <class Pass>
__global__ void __launch_bounds__(face_block_size, Pass::resident_blocks)
    visit_faces_kernel(const __grid_constant__ Pass pass, int lane_bits, int batch) {
  using T = typename Pass::Scalar;
  using Result = typename Pass::Result;
  __shared__ ReadyFace<T> queues[face_block_warps][largest_batch<T>];
  [[maybe_unused]] __shared__ Result results[face_block_warps][largest_batch<T>];
  const int lanes = 1 << lane_bits;
  const auto warp = static_cast<int>(threadIdx.x / warp_size);
  const auto in_warp = static_cast<int>(threadIdx.x % warp_size);
  const int32_t face = first_face(warp, batch) + in_warp;
  const bool has_face = in_warp < batch && face < pass.job.faces();
  for (int view = blockIdx.y; view < pass.job.views(); view += gridDim.y) {
    const Softness<T> softness = pass.job.canvas.softness[view];
    const Place place =
        queue_face<T>(pass.job, {view, face, softness}, has_face && pass.job.draws(view, face), lanes, queues[warp]);
    for (int first = 0; first < place.count; first += warp_size >> lane_bits) {
      const int index = first + (in_warp >> lane_bits);
      [[maybe_unused]] Result result{};
      if (index < place.count) {
        const ReadyFace<T> ready = queues[warp][index];
        const PixelBox box{ready.low.x, ready.low.y, ready.high.x, ready.high.y};
        result = pass.visit(Visit<T>{view, ready.face, softness}, ready.triangle,
                            Walk(pass.job.canvas.extent, view, box, in_warp & (lanes - 1), lanes));
      }
      if constexpr (has_results<Pass>) {
        add_across_lanes(result, lanes);
        if (index < place.count && (in_warp & (lanes - 1)) == 0) results[warp][index] = result;
      }
    }
    if constexpr (has_results<Pass>) {
      __syncwarp();
      const bool is_first = view == static_cast<int>(blockIdx.y);
      if (place.queued || (has_face && is_first)) {
        pass.store(blockIdx.z * gridDim.y + blockIdx.y, face,
                   place.queued ? pass.finish(view, face, results[warp][place.index]) : Result{}, is_first);
      }
    }
    if (__syncthreads_or(place.deferred) != 0) visit_together(pass, view, batch, place.deferred);
  }
}
#endif

}  // namespace penumbra::soft
