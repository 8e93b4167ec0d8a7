// The GPU's schedule for drawing faces, in three tiers. A lane projects its own face, so no projected vertices pass
// through memory. Where a warp's faces are all tiny, each lane draws its own; otherwise the warp shares out their
// pixels evenly; and a large face is queued for a second kernel, which gives each of its tiles to a warp.
#pragma once

#include "compute/atomic.h"
#include "compute/warp.cuh"
#include "render/draw_input.h"

#ifdef __CUDACC__
#include <bit>

namespace penumbra {
namespace {

/// One atomic addition gives a queued face both its place and its first tile, so the tiles come out in order.
struct FaceQueue {
  static constexpr int tile_bits = 36;
  Span<DepthBuffer::QueuedFace> faces;
  /// Faces and tiles packed in one word; then the number of blocks that have read it.
  uint64_t* state;

  __device__ void push(int view, int32_t face, int tiles) const {
    const uint64_t before = atomic_add(state, (uint64_t{1} << tile_bits) + tiles);
    faces[static_cast<int64_t>(before >> tile_bits)] = {tiles_of(before), view, face};
  }
  __device__ static uint64_t tiles_of(uint64_t word) { return word & ((uint64_t{1} << tile_bits) - 1); }
};

/// A face's box may hold this many pixels before it is queued.
constexpr int most_shared_pixels = 1024;

struct SharedFace {
  SmallFace face;
  /// Its first pixel in the view, and its first item among the warp's.
  int32_t pixel, first_item;
  int16_t width, lane;
  float inverse_width;
};

__device__ inline void draw_alone(const SmallFace& face, int width, int count, uint64_t* keys, int stride,
                                  int32_t number) {
  Vec2i edges = face.origin;
  const Vec2i next_row = face.step_y - face.step_x * (width - 1);
  int offset = 0;
  for (int item = 0, column = 0; item < count; ++item) {
    if (face.covers(edges)) atomic_max(keys + offset, depth_key(face.nearness_at(edges), number));
    const bool wraps = ++column == width;
    edges += wraps ? next_row : face.step_x;
    offset += wraps ? stride - width + 1 : 1;
    column = wraps ? 0 : column;
  }
}

/// `shared` holds the warp's faces that have pixels, in lane order; `first_item` is -1 in a lane that has none.
__device__ inline void draw_together(const SharedFace* shared, int first_item, int items, uint64_t* keys, int stride,
                                     int32_t first_face) {
  const unsigned up_to_me = whole_warp >> (warp_size - 1 - lane_index());
  int begun = -1;
  for (int base = 0; base < items; base += warp_size) {
    const auto place = static_cast<unsigned>(first_item - base);
    const unsigned starts = warp_or(place < warp_size ? 1U << place : 0);
    const SharedFace owner = shared[begun + __popc(starts & up_to_me)];
    begun += __popc(starts);
    const int item = base + lane_index() - owner.first_item;
    const auto row = static_cast<int>((static_cast<float>(item) + 0.5F) * owner.inverse_width);
    const int column = item - row * owner.width;
    const Vec2i edges = owner.face.edges(column, row);
    if (base + lane_index() < items && owner.face.covers(edges)) {
      atomic_max(keys + (owner.pixel + row * stride + column),
                 depth_key(owner.face.nearness_at(edges), first_face + owner.lane));
    }
  }
}

struct DrawShape {
  /// Fewer than 32 where faces are expected to be large, so that no warp is left with a long task.
  int faces_per_warp;
  int first_view, end_view, views_per_block;
};

constexpr int draw_threads = 128;

__global__ void __launch_bounds__(draw_threads)
    draw_small_faces(const __grid_constant__ DrawInput input, FaceQueue queue, DrawShape shape) {
  __shared__ SharedFace shared_faces[draw_threads];
  SharedFace* shared = shared_faces + threadIdx.x / warp_size * warp_size;
  const int lane = lane_index();
  const auto first_face =
      static_cast<int32_t>((blockIdx.x * (draw_threads / warp_size) + threadIdx.x / warp_size) * shape.faces_per_warp);
  const int32_t number = first_face + lane;
  const bool has_face = lane < shape.faces_per_warp && number < input.mesh.faces.size();
  const Face ids = input.mesh.faces[has_face ? number : 0];
  const Vec3f corners[3]{input.mesh.positions[ids.x], input.mesh.positions[ids.y], input.mesh.positions[ids.z]};
  const int stride = input.out.keys.extent.width;
  const int first_view = shape.first_view + static_cast<int>(blockIdx.y) * shape.views_per_block;

  for (int view = first_view; view < min(first_view + shape.views_per_block, shape.end_view); ++view) {
    const Projection<float> camera = input.cameras[view];
    const ScreenFace face(camera, to_screen(camera, corners[0]), to_screen(camera, corners[1]),
                          to_screen(camera, corners[2]));
    const int width = face.box.width();
    int count = has_face && !face.box.empty() ? width * face.box.height() : 0;
    if (count > 0 && (!face.small || count > most_shared_pixels)) {
      const PixelBox tiles = tiles_under(face.box);
      if (!outside_view(camera, corners)) queue.push(view, number, tiles.width() * tiles.height());
      count = 0;
    }
    SmallFace small{};
    if (count > 0) small = SmallFace(face, camera, input.culling);
    if (small.total < 0) count = 0;
    if (count > 0) input.touch(view, face.box);

    uint64_t* keys = &input.out.keys(view, 0, 0);
    const int pixel = face.box.top * stride + face.box.left;
    const int items = warp_sum(count);
    // A shared round of 32 pixels costs about as much as three steps of the lanes alone.
    if (warp_max(count) * 10 <= items + warp_size) {
      draw_alone(small, width, count, keys + pixel, stride, number);
      continue;
    }
    const int first_item = warp_inclusive_sum(count) - count;
    const int slot = __popc(__ballot_sync(whole_warp, count > 0) & ((1U << lane) - 1));
    if (count > 0) {
      shared[slot] = {small,
                      pixel,
                      first_item,
                      static_cast<int16_t>(width),
                      static_cast<int16_t>(lane),
                      __fdividef(1, static_cast<float>(width))};
    }
    __syncwarp();
    draw_together(shared, count > 0 ? first_item : -1, items, keys, stride, first_face);
    __syncwarp();
  }
}

/// The last queued face whose first tile is at most `tile`, by a search with 32 probes a round.
__device__ inline DepthBuffer::QueuedFace find_queued(const FaceQueue& queue, int count, uint64_t tile) {
  int low = 0;
  while (count > 1) {
    const int step = divide_up(count, warp_size);
    const int probe = lane_index() * step;
    const int skipped =
        (__popc(__ballot_sync(whole_warp, probe < count && queue.faces[low + probe].first_tile <= tile)) - 1) * step;
    low += skipped;
    count = min(step, count - skipped);
  }
  return queue.faces[low];
}

__global__ void __launch_bounds__(block_size)
    draw_queued_faces(const __grid_constant__ DrawInput input, FaceQueue queue) {
  __shared__ uint64_t state;
  if (threadIdx.x == 0) {
    state = *queue.state;
    // The last block to read the queue's length empties it for the next draw.
    if (state != 0) {
      __threadfence();
      if (atomic_add(queue.state + 1, 1) + 1 == gridDim.x) queue.state[0] = queue.state[1] = 0;
    }
  }
  __syncthreads();
  const uint64_t warps = gridDim.x * (block_size / warp_size);
  for (uint64_t tile = blockIdx.x + gridDim.x * (threadIdx.x / warp_size); tile < FaceQueue::tiles_of(state);
       tile += warps) {
    const DepthBuffer::QueuedFace queued = find_queued(queue, static_cast<int>(state >> FaceQueue::tile_bits), tile);
    const Projection<float> camera = input.cameras[queued.view];
    const Face ids = input.mesh.faces[queued.face];
    const Vec3f corners[3]{input.mesh.positions[ids.x], input.mesh.positions[ids.y], input.mesh.positions[ids.z]};
    const ScreenFace screen(camera, to_screen(camera, corners[0]), to_screen(camera, corners[1]),
                            to_screen(camera, corners[2]));
    const PixelBox part = part_in_tile(screen.box, static_cast<int>(tile - queued.first_tile));
    const WideFace face(screen, camera, corners, input.culling);
    const int x = part.left + lane_index();
    if (!face.may_cover(part) || x >= part.right) continue;
    if (lane_index() == 0) input.touch(queued.view, part);
    for (int y = part.top; y < part.bottom; ++y) {
      if (const uint64_t key = face.key(x, y, queued.face); key != 0)
        atomic_max(&input.out.keys(queued.view, y, x), key);
    }
  }
}

inline void draw_on_gpu(const Device& device, const DrawInput& input, const FaceQueue& queue) {
  // A warp takes the faces of about this many pixels of image.
  constexpr int64_t pixels_per_warp = 512;
  // A lane keeps its face for several views, as long as there are still this many warps to fill the GPU.
  const int64_t enough_warps = int64_t{256} * device.multiprocessors();
  constexpr int64_t most_views_per_block = 8;
  constexpr int64_t most_grid_rows = 65535;

  const Extent extent = input.out.keys.extent;
  const int64_t faces = input.mesh.faces.size();
  const auto faces_per_warp = static_cast<int>(std::bit_floor<uint64_t>(
      clamp<int64_t>(pixels_per_warp * faces / (int64_t{extent.width} * extent.height), 4, warp_size)));
  const int64_t warps = divide_up<int64_t>(faces, faces_per_warp);
  const auto group = static_cast<int>(min(queue.faces.size() / faces, most_grid_rows));
  for (int first = 0; first < extent.views; first += group) {
    const int views = min(group, extent.views - first);
    const auto views_per_block =
        static_cast<int>(clamp<int64_t>(warps * views / enough_warps, 1, most_views_per_block));
    const dim3 blocks(divide_up<int64_t>(warps, draw_threads / warp_size), divide_up(views, views_per_block));
    launch(device, "draw small faces", {blocks, draw_threads}, draw_small_faces, input, queue,
           DrawShape{faces_per_warp, first, first + views, views_per_block});
    launch(device, "draw queued faces", {3U * device.multiprocessors()}, draw_queued_faces, input, queue);
  }
}

}  // namespace
}  // namespace penumbra
#endif
