// The GPU's schedule for silhouettes: face orientations, contour marks, row sums, contour gains.
#pragma once

#include "compute/kernel/warp.cuh"
#include "render/losses/contour.h"

namespace penumbra::internal {

/// A face's orientations in this many views fit one 16-bit word.
constexpr int views_per_group = 8;

#ifdef __CUDACC__
namespace {

struct ContourScratch {
  int32_t* steps;
  Vec4<uint32_t>* claims;
  uint8_t* marked;
  /// [groups, faces]: `facing` + 1 in two bits a view.
  uint16_t* facings;

  [[nodiscard]] __device__ ContourCells cells(const ContourJob& job, int view) const {
    const int64_t word = job.covered.extent.index(view, 0, 0);
    return {steps + word * word_pixels, claims + word * word_pixels,          marked + word,
            job.covered.data + word,    &job.costs(job.image_of(view), 0, 0), job.costs.extent.width};
  }
};

struct AtomicAccess {
  PENUMBRA_HD static void add(int32_t* cell, int32_t value) { atomic_add(cell, value); }
  PENUMBRA_HD static void raise(uint32_t* cell, uint32_t value) { atomic_max(cell, value); }
};

__global__ void __launch_bounds__(block_size)
    orient_faces(Predecessor predecessor, const __grid_constant__ ContourJob job, uint16_t* facings) {
  predecessor.wait();
  __shared__ Projection<float> cameras[views_per_group];
  const auto first_view = static_cast<int>(blockIdx.y * views_per_group);
  const int views = min(views_per_group, static_cast<int>(job.cameras.size()) - first_view);
  if (static_cast<int>(threadIdx.x) < views) {
    cameras[threadIdx.x] = job.cameras[first_view + threadIdx.x];
    if (blockIdx.x == 0) job.overlaps[first_view + threadIdx.x] = {};
  }
  const int64_t number = min(int64_t{blockIdx.x} * block_size + threadIdx.x, job.mesh.faces.size() - 1);
  const Face face = job.mesh.faces[number];
  const Vec3f a = job.mesh.positions[face.x];
  const Vec3f b = job.mesh.positions[face.y];
  const Vec3f c = job.mesh.positions[face.z];
  __syncthreads();
  unsigned bits = 0;
  for (int k = 0; k < views; ++k) {
    const Projection<float> camera = cameras[k];
    bits |= static_cast<unsigned>(facing(to_screen(camera, a).at, to_screen(camera, b).at, to_screen(camera, c).at) + 1)
            << (2 * k);
  }
  facings[blockIdx.y * job.mesh.faces.size() + number] = static_cast<uint16_t>(bits);
}

/// A block's contour edges in one group of views.
struct BlockContours {
  struct Item {
    uint16_t edge;
    uint8_t view;
    int8_t weight;
  };
  Vec2i ends[block_size];
  Item items[block_size * views_per_group];
  int count;

  __device__ void find(const ContourJob& job, const uint16_t* facings, int64_t first_edge, int edges) {
    if (threadIdx.x == 0) count = 0;
    __syncthreads();
    if (static_cast<int>(threadIdx.x) < edges && first_edge + threadIdx.x < job.edges.size()) {
      const Edge edge = job.edges[first_edge + threadIdx.x];
      const int direction = second_direction(edge, job.mesh.faces);
      const unsigned first = facings[edge.first / 3];
      const unsigned second = facings[max(edge.second, 0) / 3];
      const int views = min(views_per_group, static_cast<int>(job.cameras.size() - blockIdx.y * views_per_group));
      ends[threadIdx.x] = {edge.a, edge.b};
      for (int k = 0; k < views && (direction != -1 || first != second); ++k) {
        const int weight =
            static_cast<int>(first >> (2 * k) & 3) - 1 + direction * (static_cast<int>(second >> (2 * k) & 3) - 1);
        if (weight != 0)
          items[atomicAdd(&count, 1)] = {static_cast<uint16_t>(threadIdx.x), static_cast<uint8_t>(k),
                                         static_cast<int8_t>(weight)};
      }
    }
    __syncthreads();
  }
};

/// Each block finds the contours among its edges, and shares its threads out among them: even lanes walk rows and odd
/// lanes columns. Finding them again for the second pass costs less than keeping a list.
template <bool Gains>
__global__ void __launch_bounds__(block_size)
    walk_contours(Predecessor predecessor, const __grid_constant__ ContourJob job, ContourScratch scratch,
                  int edges_per_block) {
  predecessor.wait();
  __shared__ BlockContours contours;
  const int64_t first_edge = int64_t{blockIdx.x} * edges_per_block;
  contours.find(job, scratch.facings + blockIdx.y * job.mesh.faces.size(), first_edge, edges_per_block);
  if (contours.count == 0) return;
  const int lane_bits = clamp(31 - __clz(block_size / contours.count), 1, 5);
  const int lane = static_cast<int>(threadIdx.x) & ((1 << lane_bits) - 1);
  const int axis = lane % 2;
  for (int index = static_cast<int>(threadIdx.x) >> lane_bits; __any_sync(whole_warp, index < contours.count);
       index += block_size >> lane_bits) {
    const BlockContours::Item item = contours.items[min(index, contours.count - 1)];
    const int view = static_cast<int>(blockIdx.y) * views_per_group + item.view;
    const Vec2i ends = contours.ends[item.edge];
    const Projection<float> camera = job.cameras[view];
    const ContourCells cells = scratch.cells(job, view);
    const ContourWalk walk(camera, to_screen(camera, job.mesh.positions[ends.x]).at,
                           to_screen(camera, job.mesh.positions[ends.y]).at, item.weight, axis,
                           static_cast<int32_t>(first_edge + item.edge));
    Vec2i gain{};
    for (int line = walk.first_line + lane / 2; line < walk.end_line && index < contours.count;
         line += 1 << (lane_bits - 1)) {
      if constexpr (Gains) {
        gain += walk.gain(cells, line);
      } else {
        walk.mark(cells, line, AtomicAccess{});
      }
    }
    if constexpr (Gains) {
      for (int distance = 2; distance < 1 << lane_bits; distance *= 2) {
        gain += {__shfl_xor_sync(whole_warp, gain.x, distance), __shfl_xor_sync(whole_warp, gain.y, distance)};
      }
      // Lane 0 takes the start's gains, and lane 1 the end's.
      const int other = __shfl_xor_sync(whole_warp, axis == 0 ? gain.y : gain.x, 1);
      if (lane < 2) job.pull(view, ends[axis], axis == 0 ? Vec2i{gain.x, other} : Vec2i{other, gain.y});
    }
  }
}

/// The sums of the negative costs, negated, and of the positive ones, under a word's set bits.
__device__ inline Vec2i word_overlap(const int8_t* costs, uint32_t bits) {
  const Vec4i halves[2]{reinterpret_cast<const Vec4i*>(costs)[0], reinterpret_cast<const Vec4i*>(costs)[1]};
  Vec2i sums{};
#pragma unroll
  for (int k = 0; k < 8; ++k) {
    constexpr int low_bits = 0x01010101;
    const int four = halves[k / 4][k % 4];
    // The product spreads four bits over four bytes.
    const int chosen = static_cast<int>(bits >> (4 * k) & 15) * 0x00204081 & low_bits;
    sums = {__dp4a(four, chosen & (four >> 7), sums.x), __dp4a(four, chosen & ~(four >> 7), sums.y)};
  }
  return {-sums.x, sums.y};
}

/// The bits of one word from its steps. `count` is the number of faces over the pixel before it.
__device__ inline uint32_t word_from_steps(const Vec4i (&steps)[8], int count) {
  uint32_t bits = 0;
#pragma unroll
  for (int k = 0; k < word_pixels; ++k) {
    count += steps[k / 4][k % 4];
    bits |= (count != 0 ? 1U : 0U) << k;
  }
  return bits;
}

/// `lanes` threads, a power of two, share a row: each takes a word at a time.
__global__ void __launch_bounds__(block_size) sum_rows(Predecessor predecessor, const __grid_constant__ ContourJob job,
                                                       ContourScratch scratch, int lanes, int blocks_per_view) {
  predecessor.wait();
  __shared__ int totals[2];
  if (threadIdx.x < 2) totals[threadIdx.x] = 0;
  __syncthreads();
  const Extent words = job.covered.extent;
  const auto view = static_cast<int>(blockIdx.x / blocks_per_view);
  const auto row = static_cast<int>((blockIdx.x % blocks_per_view * block_size + threadIdx.x) / lanes);
  const int lane = static_cast<int>(threadIdx.x) & (lanes - 1);
  const ContourCells cells = scratch.cells(job, view);
  Vec2i overlap{};
  int before = 0;
  for (int column = lane; column - lane < words.width; column += lanes) {
    const bool inside = row < words.height && column < words.width;
    const int word = row * words.width + column;
    const bool marked = inside && cells.marked[word] != 0;
    Vec4i steps[8] = {};
    int sum = 0;
    if (marked) {
      auto* stored = reinterpret_cast<Vec4i*>(cells.steps + word * word_pixels);
#pragma unroll
      for (int k = 0; k < 8; ++k) steps[k] = stored[k];
#pragma unroll
      for (int k = 0; k < 8; ++k) {
        sum += steps[k].x + steps[k].y + steps[k].z + steps[k].w;
        if ((steps[k].x | steps[k].y | steps[k].z | steps[k].w) != 0) stored[k] = {};
      }
      cells.marked[word] = 0;
    }
    int through = sum;
    for (int distance = 1; distance < lanes; distance *= 2) {
      const int below = __shfl_up_sync(whole_warp, through, distance, lanes);
      if (lane >= distance) through += below;
    }
    const int count = before + through - sum;
    before += __shfl_sync(whole_warp, through, lanes - 1, lanes);
    if (!inside) continue;
    const uint32_t bits = marked ? word_from_steps(steps, count) : count != 0 ? ~0U : 0U;
    cells.covered[word] = bits;
    if (bits != 0) overlap += word_overlap(cells.costs + word * word_pixels, bits);
  }
  overlap = {warp_sum(overlap.x), warp_sum(overlap.y)};
  if (lane_index() < 2) atomicAdd(totals + lane_index(), overlap[lane_index()]);
  __syncthreads();
  if (threadIdx.x < 2 && totals[threadIdx.x] != 0) {
    atomic_add(threadIdx.x == 0 ? &job.overlaps[view].inside : &job.overlaps[view].outside, totals[threadIdx.x]);
  }
}

inline void compare_on_gpu(Lease& lease, const ContourJob& job) {
  const Device& device = lease.device();
  const Extent words = job.covered.extent;
  const int groups = divide_up(words.views, views_per_group);
  const ContourScratch scratch{lease.take_zeros<int32_t>(words.pixels() * word_pixels).data(),
                               lease.take_zeros<Vec4<uint32_t>>(words.pixels() * word_pixels).data(),
                               lease.take_zeros<uint8_t>(words.pixels()).data(),
                               lease.take<uint16_t>(job.mesh.faces.size() * groups).data()};
  // A small mesh has long edges, and needs many blocks to fill the GPU.
  const auto edges_per_block =
      static_cast<int>(clamp<int64_t>(job.edges.size() * groups / (4 * multiprocessors(device)), 1, block_size));
  const dim3 edge_blocks(divide_up<int64_t>(job.edges.size(), edges_per_block), groups);
  int lanes = 1;
  while (lanes < min(words.width, warp_size)) lanes *= 2;
  const int blocks_per_view = divide_up(words.height * lanes, block_size);

  launch(device, "orient faces", {dim3(blocks_for(job.mesh.faces.size()), groups)}, orient_faces, job, scratch.facings);
  launch(device, "mark contours", {edge_blocks}, walk_contours<false>, job, scratch, edges_per_block);
  launch(device, "sum rows", {dim3(blocks_per_view * words.views)}, sum_rows, job, scratch, lanes, blocks_per_view);
  // This pass also clears the claims, so it runs even when no gradient is wanted.
  launch(device, "contour gains", {edge_blocks}, walk_contours<true>, job, scratch, edges_per_block);
}

}  // namespace
#endif
}  // namespace penumbra::internal
