// Runs a pass over each face's padded box in each view.
//
// A pass has a `Job<T> job`, a type `Result`, and
//   Result visit(const Visit<T>& where, const Shape& shape, const Walk& walk)   for a Triangle<T> and for a CutFace.
// If Result is not Nothing it is an array of T that adds up over pixels and views, and the pass also has
//   void store(int layer, int32_t face, const Result& result, bool first)       called by one thread at a time.
//
// On the GPU a few neighbouring lanes share a face and walk its box in row order, so their accesses coalesce. A face
// with far more pixels, or a cut one, is left to the whole block. On the CPU a thread owns a band of pixels, or, where
// there are results, a run of faces.
#pragma once

#include "compute/for_each.cuh"
#include "render/soft/rasterizer.h"

namespace penumbra::soft {

struct Nothing {};

template <class T>
struct Job {
  SoftScene<T> scene;
  Canvas<T> canvas;

  [[nodiscard]] PENUMBRA_HD int views() const { return static_cast<int>(scene.cameras.size()); }
  [[nodiscard]] PENUMBRA_HD int64_t faces() const { return scene.mesh.faces.size(); }
  [[nodiscard]] PENUMBRA_HD bool draws(int view, int32_t face) const {
    if (scene.chosen_faces.empty()) return true;
    return (scene.chosen_faces[view * ((faces() + 31) >> 5) + (face >> 5)] >> (face & 31) & 1) != 0;
  }
  [[nodiscard]] PENUMBRA_HD Corners<T> corners(Span<const Vec3<T>> values, int32_t face) const {
    const Face vertices = scene.mesh.faces[face];
    return {{values[vertices.x], values[vertices.y], values[vertices.z]}};
  }
  [[nodiscard]] PENUMBRA_HD Corners<T> corners(int32_t face) const { return corners(scene.mesh.positions, face); }
};

template <class T>
struct Visit {
  int view;
  int32_t face;
  Softness<T> softness;
};

/// The choices that the loops over pixels branch on.
struct Choices {
  SoftDistance distance;
  SoftAlpha alpha;
  SoftBlend blend;
  SoftTexture texture;
  bool perspective_correct;

  /// With `usual`, the defaults as constants: the compiler then drops the branches, and the registers that they hold.
  template <bool usual>
  PENUMBRA_HD static constexpr Choices of(const SoftOptions& options) {
    const SoftOptions from = usual ? SoftOptions{} : options;
    return {from.distance, from.alpha, from.blend, from.texture, from.perspective_correct};
  }
  bool operator==(const Choices&) const = default;
};

/// One thread's share of a box of pixels: every `lanes`th in row order, from the `lane`th.
struct Walk {
  int left, top, width, height;
  int lane, lanes;
  int row_length;
  int64_t first_pixel;

  /// The box that a shape reaches within rows [first_row, end_row) of a view.
  template <class T, class Shape>
  PENUMBRA_HD Walk(const Job<T>& job, const Visit<T>& where, const Shape& shape, int first_row, int end_row)
      : lane(0), lanes(1), row_length(job.canvas.extent.width) {
    using S = typename Shape::Scalar;
    const Projection<T>& camera = job.scene.cameras[where.view];
    const S reach = where.softness.reach + shape.slack;
    const auto from = [&](S low, int first) { return static_cast<int>(std::ceil(bounded(low - reach, first))); };
    const auto to = [&](S high, int end) { return min(static_cast<int>(bounded(high + reach + 1, 0)), end); };
    left = from(shape.outline.low.x, 0);
    top = from(shape.outline.low.y, first_row);
    width = max(to(shape.outline.high.x, camera.width) - left, 0);
    height = max(to(shape.outline.high.y, min(camera.height, end_row)) - top, 0);
    first_pixel = job.canvas.extent.index(where.view, top, left);
  }

  /// Calls `body(Vec2<S> position, int64_t pixel)`.
  template <class S, class Body>
  PENUMBRA_HD void each(const Body& body) const {
    if (width == 0) return;
#ifdef __CUDA_ARCH__
    const int rows_a_step = quotient(lanes);
    const int columns_a_step = lanes - rows_a_step * width;
    const int first_row = quotient(lane);
    const int first_column = lane - first_row * width;
    const Vec2<S> step = cast<S>(Vec2i{columns_a_step, rows_a_step});
    const Vec2<S> end = cast<S>(Vec2i{left + width, top + height});
    const int pixels_a_step = rows_a_step * row_length + columns_a_step;
    Vec2<S> at = cast<S>(Vec2i{left + first_column, top + first_row});
    int offset = first_row * row_length + first_column;
    while (at.y < end.y) {
      body(at, first_pixel + offset);
      at += step;
      offset += pixels_a_step;
      if (at.x >= end.x) {
        at += Vec2<S>{static_cast<S>(-width), 1};
        offset += row_length - width;
      }
    }
#else
    for (int y = 0; y < height; ++y) {
      const int64_t row = first_pixel + int64_t{y} * row_length;
      for (int x = 0; x < width; ++x) body(cast<S>(Vec2i{left + x, top + y}), row + x);
    }
#endif
  }

 private:
  /// Keeps a coordinate within what an int, and float's whole numbers, can hold.
  template <class S>
  PENUMBRA_HD static S bounded(S value, int least) {
    return lesser(greater(value, static_cast<S>(least)), S(0x1p24));
  }

  /// `count / width` for a count below 2^20, without an integer division.
  [[nodiscard]] PENUMBRA_HD int quotient(int count) const {
    return static_cast<int>((static_cast<float>(count) + 0.5F) * quick_inverse(static_cast<float>(width)));
  }
};

template <class T, int count>
struct Sums {
  Corners<T> parts[count];

  /// Calls `function(T& mine, T theirs)` for each number.
  template <class Function>
  PENUMBRA_HD void combine(const Sums& other, const Function& function) {
    for (int part = 0; part < count; ++part) {
      for (int k = 0; k < 9; ++k) function(parts[part].at[k / 3][k % 3], other.parts[part].at[k / 3][k % 3]);
    }
  }
  PENUMBRA_HD void operator+=(const Sums& other) {
    combine(other, [](T& mine, T theirs) { mine += theirs; });
  }
};

/// Results are kept for this many (layer, face) pairs, or for one layer if that is more: enough threads to fill a GPU.
constexpr int64_t most_results = int64_t{1} << 18;

/// How a launch is divided. It depends on the sizes alone, so sums are always taken in the same order.
struct Plan {
  /// Threads that share a face.
  int lanes = 1;
  /// View v is drawn in slot v % slots.
  int slots = 1;
  /// Blocks that share a large face.
  int parts = 1;
  int steps = 64;

  Plan(const Device& device, Extent extent, int views, int64_t faces, bool has_results) {
    constexpr int most_slots = 65535;
    constexpr int64_t most_parts = 64;
    // The pixels of an image that it takes, for each face, to pay for one more thread setting that face up.
    constexpr int64_t pixels_a_lane = 16;
    faces = max<int64_t>(faces, 1);
    // A sixteenth as many keep any CPU's threads busy.
    const int64_t results = device.is_cuda() ? most_results : most_results / 16;
    const auto room = static_cast<int>(has_results ? clamp<int64_t>(results / faces, 1, most_slots) : most_slots);
    slots = max(divide_up(views, max(divide_up(views, room), 1)), 1);
    if (!device.is_cuda()) return;
    const int64_t share = int64_t{extent.width} * extent.height / faces / pixels_a_lane;
    for (lanes = 4; lanes < 32 && lanes < share;) lanes *= 2;
    parts = static_cast<int>(clamp<int64_t>(share / lanes, 1, min<int64_t>(most_parts, room / slots)));
  }

  [[nodiscard]] int layers() const { return slots * parts; }
};

template <class Pass>
constexpr bool has_results = !std::is_same_v<typename Pass::Result, Nothing>;

/// Visits a face of either kind, within rows [first_row, end_row).
template <class Pass>
PENUMBRA_HD typename Pass::Result visit_any(const Pass& pass, int view, int32_t face, int first_row, int end_row,
                                            int lane, int lanes) {
  using T = typename Pass::Scalar;
  const Visit<T> where{view, face, pass.job.canvas.softness[view]};
  const Projection<T>& camera = pass.job.scene.cameras[view];
  const Corners<T> corners = pass.job.corners(face);
  const auto visit = [&](const auto& shape) {
    Walk walk(pass.job, where, shape, first_row, end_row);
    walk.lane = lane;
    walk.lanes = lanes;
    return walk.width > 0 && walk.height > 0 ? pass.visit(where, shape, walk) : typename Pass::Result{};
  };
  Triangle<T> triangle;
  const Projected kind = triangle.project(camera, corners);
  if (kind == Projected::triangle) return visit(triangle);
  CutFace cut;
  return kind == Projected::cut && cut.project(camera, corners) ? visit(cut) : typename Pass::Result{};
}

#ifdef __CUDACC__
constexpr int face_block_size = 128;
constexpr int face_block_warps = face_block_size / warp_size;

template <class Result>
__device__ void add_across_lanes(Result& result, int lanes) {
  for (int distance = 1; distance < lanes; distance *= 2) {
    result.combine(result, [&](auto& mine, auto) { mine += __shfl_xor_sync(whole_warp, mine, distance); });
  }
}

/// The whole block visits the faces whose first lanes have `deferred` set. Kept out of line, so that the doubles of a
/// CutFace cost the usual path no registers.
template <class Pass>
__device__ __noinline__ void visit_together(const Pass& pass, int view, int lanes, bool deferred) {
  __shared__ unsigned waiting[face_block_warps];
  const unsigned warp = threadIdx.x / warp_size;
  waiting[warp] = __ballot_sync(whole_warp, deferred && threadIdx.x % lanes == 0);
  __syncthreads();
  for (int owner = 0; owner < face_block_warps; ++owner) {
    for (unsigned bits = waiting[owner]; bits != 0; bits &= bits - 1) {
      const int thread = owner * warp_size + __ffs(static_cast<int>(bits)) - 1;
      const auto face = static_cast<int32_t>((int64_t{blockIdx.x} * face_block_size + thread) / lanes);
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

/// The grid is (runs of faces, slots, parts).
template <class Pass>
__global__ void __launch_bounds__(face_block_size, Pass::resident_blocks)
    visit_faces_kernel(const __grid_constant__ Pass pass, int lane_bits, int steps) {
  using T = typename Pass::Scalar;
  const int lanes = 1 << lane_bits;
  const auto face = static_cast<int32_t>(blockIdx.x * (face_block_size >> lane_bits) + (threadIdx.x >> lane_bits));
  const auto lane = static_cast<int>(threadIdx.x) & (lanes - 1);
  for (int view = blockIdx.y; view < pass.job.views(); view += gridDim.y) {
    [[maybe_unused]] typename Pass::Result result{};
    bool deferred = false;
    if (face < pass.job.faces() && pass.job.draws(view, face)) {
      const Visit<T> where{view, face, pass.job.canvas.softness[view]};
      // Left undefined, it would count as live across the call below, and be kept on the stack.
      Triangle<T> triangle{};
      const Projected kind = triangle.project(pass.job.scene.cameras[view], pass.job.corners(face));
      deferred = kind == Projected::cut;
      if (kind == Projected::triangle) {
        Walk walk(pass.job, where, triangle, 0, INT32_MAX);
        walk.lane = lane;
        walk.lanes = lanes;
        // A wide blur makes every box large, and that load is even.
        deferred = walk.width * walk.height > steps * lanes + square(4 * where.softness.reach);
        if (!deferred && blockIdx.z == 0) result = pass.visit(where, triangle, walk);
      }
    }
    if constexpr (has_results<Pass>) {
      add_across_lanes(result, lanes);
      if (lane == 0 && face < pass.job.faces()) {
        pass.store(blockIdx.z * gridDim.y + blockIdx.y, face, result, view == static_cast<int>(blockIdx.y));
      }
    }
    if (__syncthreads_or(deferred) != 0) visit_together(pass, view, lanes, deferred);
  }
}
#endif

template <class Pass>
void visit_faces_on_cpu(const Device& device, const char* name, const Pass& pass, const Plan& plan) {
  const int views = pass.job.views();
  const int64_t faces = pass.job.faces();
  if constexpr (has_results<Pass>) {
    constexpr int64_t run_length = 256;
    const int64_t runs = divide_up(faces, run_length);
    for_each_task(device, name, runs * plan.slots, [&](int64_t task) {
      const Pass local = pass;
      const auto slot = static_cast<int>(task / runs);
      const int64_t first = task % runs * run_length;
      for (int view = slot; view < views; view += plan.slots) {
        for (auto face = static_cast<int32_t>(first); face < min(first + run_length, faces); ++face) {
          if (view == slot) local.store(slot, face, {}, true);
          if (local.job.draws(view, face))
            local.store(slot, face, visit_any(local, view, face, 0, INT32_MAX, 0, 1), false);
        }
      }
    });
  } else {
    // Each band sets every face up again, so there are no more than it takes to keep the threads busy.
    const int bands = divide_up(device.threads(), views);
    const int rows = divide_up(pass.job.canvas.extent.height, bands);
    for_each_task(device, name, int64_t{views} * bands, [&](int64_t task) {
      const Pass local = pass;
      const auto view = static_cast<int>(task / bands);
      const int top = static_cast<int>(task % bands) * rows;
      for (int32_t face = 0; face < faces; ++face) {
        if (local.job.draws(view, face)) visit_any(local, view, face, top, top + rows, 0, 1);
      }
    });
  }
}

template <class T>
Plan plan_for(const Device& device, const Job<T>& job, bool with_results) {
  return {device, job.canvas.extent, job.views(), job.faces(), with_results};
}

/// `usual` is what `with_choices` gave.
template <bool usual, class Pass>
void visit_faces(const Device& device, const char* name, const Pass& pass) {
  if (pass.job.views() == 0) return;
  const Plan plan = plan_for(device, pass.job, has_results<Pass>);
#ifdef __CUDACC__
  if (device.is_cuda()) {
    const dim3 blocks(divide_up<int64_t>(pass.job.faces() * plan.lanes, face_block_size), plan.slots, plan.parts);
    return launch(device, name, {blocks, face_block_size}, visit_faces_kernel<Pass>, pass, __builtin_ctz(plan.lanes),
                  plan.steps);
  }
#endif
  if constexpr (!usual) visit_faces_on_cpu(device, name, pass, plan);
}

/// Calls `run(std::bool_constant<usual>)`. Only float on the GPU has a version of its own for the usual choices.
template <class T, class Run>
void with_choices([[maybe_unused]] const Device& device, [[maybe_unused]] const SoftOptions& options, const Run& run) {
#ifdef __CUDACC__
  if constexpr (std::is_same_v<T, float>) {
    if (device.is_cuda() && Choices::of<false>(options) == Choices::of<true>(options)) return run(std::true_type{});
  }
#endif
  run(std::false_type{});
}

}  // namespace penumbra::soft
