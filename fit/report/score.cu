#include "fit/report/score.h"

#include "compute/kernel/atomic.h"
#include "compute/runtime/image_batch.h"
#include "render/raster/tile_pass.cuh"

namespace penumbra::internal {
namespace {

enum Truth : uint8_t { unknown, background, object };

/// Counts each view's drawn pixels by what the mask says of them.
struct CountDrawn {
  Images<const uint8_t> truths;
  /// Three to a row of pixels, so that few threads share a count.
  Span<int64_t> counts;

  PENUMBRA_HD void operator()(int view, int y, int x, uint64_t key) const {
    if (key == 0) return;
    int64_t* count = &counts[(int64_t{view} * truths.extent.height + y) * 3 + truths(view, y, x)];
#ifdef __CUDA_ARCH__
    atomic_add_contended(count, 1);
#else
    // One thread has the whole row.
    ++*count;
#endif
  }
};

/// Returns the number of the object's pixels.
int64_t write_truths(const ViewImages& images, uint8_t* truths, int stride) {
  int64_t area = 0;
  for (int y = 0; y < images.mask.height; ++y) {
    for (int x = 0; x < images.mask.width; ++x) {
      const Truth truth = is_ignored(images, y, x) ? unknown : images.mask(y, x) >= 128 ? object : background;
      truths[int64_t{y} * stride + x] = truth;
      area += truth == object ? 1 : 0;
    }
  }
  return area;
}

void score_group(const Capture& capture, MeshView<float> mesh, const std::vector<int>& views,
                 const std::vector<Camera>& cameras, std::vector<ViewScore>& scores) {
  const Device& device = capture.device;
  const Extent extent = extent_of(cameras);
  std::vector<int64_t> areas(views.size());
  const auto truths = make_images<uint8_t>(device, extent, [&](int k, uint8_t* pixels) {
    areas[k] = write_truths(capture.images[views[k]], pixels, extent.width);
  });
  const auto projected = upload(device, projections(cameras));
  Scratch scratch;
  Lease lease(device, scratch);
  const auto counts = zeros<int64_t>(device, int64_t{3} * extent.views * extent.height);
  const DepthKeys drawn = draw_depth(lease, source_of(own_drawing(mesh, projected)), extent);
  take_keys(device, "score views", drawn, CountDrawn{truths.images(extent), counts});
  const std::vector<int64_t> rows = download(device, counts);
  for (int k = 0; k < extent.views; ++k) {
    int64_t both = 0;
    int64_t either = areas[k];
    for (int64_t row = int64_t{k} * extent.height; row < int64_t{k + 1} * extent.height; ++row) {
      both += rows[3 * row + object];
      either += rows[3 * row + background];
    }
    scores[views[k]].iou = static_cast<double>(both) / static_cast<double>(max<int64_t>(either, 1));
  }
}

}  // namespace

std::vector<ViewScore> score_views(const Capture& capture, const Frame& frame, MeshView<float> mesh) {
  constexpr int64_t group_pixels = 8'000'000;
  std::vector<ViewScore> scores(capture.images.size());
  for (size_t view = 0; view < scores.size(); ++view) scores[view].held_out = capture.held_out[view];

  std::vector<int> views;
  std::vector<Camera> cameras;
  for (int view = 0; view < std::ssize(capture.images); ++view) {
    if (capture.images[view].mask.empty()) continue;
    views.push_back(view);
    cameras.push_back(in_frame(capture.scene.views[view].camera, frame));
    if (extent_of(cameras).pixels() >= group_pixels)
      score_group(capture, mesh, std::exchange(views, {}), std::exchange(cameras, {}), scores);
  }
  if (!views.empty()) score_group(capture, mesh, views, cameras, scores);
  return scores;
}

}  // namespace penumbra::internal
