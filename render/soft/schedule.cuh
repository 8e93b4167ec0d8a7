// Runs a pass over each face's padded box in each view. On the CPU a thread owns a band of pixels, or, where there are
// results, a run of faces.
#pragma once

#include "render/soft/schedule_cuda.cuh"

namespace penumbra::internal::soft {

/// Results are kept for this many (layer, face) pairs, or for one layer if that is more: enough threads to fill a GPU.
constexpr int64_t most_results = int64_t{1} << 20;

/// The most rows of a GPU's grid.
constexpr int most_slots = 65535;

/// How a launch is divided. It depends on the sizes alone, so sums are always taken in the same order.
struct Plan {
  /// The fewest faces that keep a warp's lanes busy.
  int least_batch = 1;
  /// View v is drawn in slot v % slots.
  int slots = 1;
  /// Blocks that share a large face.
  int parts = 1;

  Plan(const Device& device, Extent extent, int views, int64_t faces, bool has_results, bool views_apart) {
    constexpr int64_t most_parts = 64;
    // The pixels of an image that it takes, for each face, to pay for one more thread setting that face up.
    constexpr int64_t pixels_a_lane = 16;
    faces = max<int64_t>(faces, 1);
    // Far fewer keep any CPU's threads busy.
    const int64_t results = device.is_cuda() ? most_results : most_results / 64;
    const auto room = static_cast<int>(
        has_results ? clamp<int64_t>(results / faces, views_apart ? views : 1, most_slots) : most_slots);
    slots = max(divide_up(views, max(divide_up(views, room), 1)), 1);
    if (!device.is_cuda()) return;
    const int64_t share = int64_t{extent.width} * extent.height / faces / pixels_a_lane;
    for (least_batch = 8; least_batch > 1 && least_batch * share > 32;) least_batch /= 2;
    parts = static_cast<int>(clamp<int64_t>(share / 32, 1, min<int64_t>(most_parts, room / slots)));
  }

  [[nodiscard]] int layers() const { return slots * parts; }
};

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
          if (local.job.draws(view, face)) local.store(slot, face, visit_any(local, view, face, 0, INT32_MAX), false);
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
        if (local.job.draws(view, face)) visit_any(local, view, face, top, top + rows);
      }
    });
  }
}

template <class T>
Plan plan_for(const Device& device, const Job<T>& job, bool with_results) {
  return {device, job.canvas.extent, job.views(), job.faces(), with_results, job.views_apart};
}

/// `usual` is what `with_choices` gave.
template <bool usual, class Pass>
void visit_faces(const Device& device, const char* name, const Pass& pass) {
  if (pass.job.views() == 0) return;
  const Plan plan = plan_for(device, pass.job, has_results<Pass>);
#ifdef __CUDACC__
  if (device.is_cuda()) {
    // A warp takes as many faces as it can while that still leaves enough warps for a large GPU. The order of the sums
    // depends on this, so it is the same for every GPU.
    constexpr int enough_warps = 6336;
    const int64_t most = pass.job.faces() * plan.layers() / enough_warps;
    int batch = plan.least_batch;
    while (2 * batch <= min<int64_t>(most, largest_batch<typename Pass::Scalar>)) batch *= 2;
    const dim3 blocks(divide_up<int64_t>(pass.job.faces(), face_block_warps * batch), plan.slots, plan.parts);
    return launch(device, name, {blocks, face_block_size}, visit_faces_kernel<Pass>, pass, batch);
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

}  // namespace penumbra::internal::soft
