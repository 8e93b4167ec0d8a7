#include "fit/objects/portrait.h"

#include "fit/report/agreement.h"
#include "geometry/camera/undistort.h"

namespace penumbra::internal {
namespace {

template <class T>
Image<T> part_of(const Image<T>& image, const PixelBox& box) {
  if (image.empty()) return {};
  Image<T> part(box.width(), box.height());
  for (int y = box.top; y < box.bottom; ++y) std::copy_n(&image(y, box.left), box.width(), &part(y - box.top, 0));
  return part;
}

/// Around the label's pixels, with as much room again on each side. Empty if they are too few.
PixelBox window_of(const Image<uint16_t>& labels, int label) {
  constexpr int fewest_pixels = 24;
  PixelBox box{labels.width, labels.height, 0, 0};
  int64_t count = 0;
  for (int y = 0; y < labels.height; ++y) {
    for (int x = 0; x < labels.width; ++x) {
      if (labels(y, x) != label) continue;
      box = {min(box.left, x), min(box.top, y), max(box.right, x + 1), y + 1};
      ++count;
    }
  }
  if (count < fewest_pixels) return {};
  const int room = max(box.width(), box.height());
  return PixelBox{box.left - room, box.top - room, box.right + room, box.bottom + room}.clipped(labels.width,
                                                                                                labels.height);
}

ViewImages images_of(int label, double radius, const ObjectsView& view, const PixelBox& window) {
  const Image<uint16_t> labels = part_of(view.labels, window);
  ViewImages images{.mask = Image8(labels.width, labels.height),
                    .ignore = part_of(view.images.ignore, window),
                    .depth = part_of(view.images.depth, window)};
  if (images.ignore.empty()) images.ignore = images.mask;
  const auto depth_at = [&](size_t pixel) { return images.depth.empty() ? 0 : images.depth.values[pixel]; };
  double farthest = 0;
  for (size_t pixel = 0; pixel < labels.values.size(); ++pixel) {
    if (labels.values[pixel] != label) continue;
    images.mask.values[pixel] = UINT8_MAX;
    farthest = max<double>(farthest, depth_at(pixel));
  }
  for (size_t pixel = 0; pixel < labels.values.size(); ++pixel) {
    const bool is_behind = farthest > 0 && depth_at(pixel) > farthest + radius / 2;
    if (labels.values[pixel] != label && labels.values[pixel] != 0 && !is_behind)
      images.ignore.values[pixel] = UINT8_MAX;
  }
  return images;
}

struct Tally {
  double masked = 0, drawn = 0, both = 0, stray = 0, measured = 0, agreeing = 0, depth_cost = 0;

  void add(const ViewImages& images, const Image<float>& depths, double radius) {
    const double tolerance = images.depth.empty() ? 0 : depth_tolerance(images, 1, radius);
    for (size_t pixel = 0; pixel < depths.values.size(); ++pixel) {
      const double own = depths.values[pixel];
      const double seen = images.depth.empty() ? 0 : images.depth.values[pixel];
      const bool is_masked = images.mask.values[pixel] != 0;
      const bool is_ignored = images.ignore.values[pixel] != 0;
      if (is_masked && is_ignored) continue;
      masked += is_masked ? 1 : 0;
      drawn += own > 0 ? 1 : 0;
      if (own <= 0) continue;
      if (!is_masked) {
        stray += (seen > 0 ? seen > own + tolerance : !is_ignored) ? 1 : 0;
        continue;
      }
      ++both;
      if (seen <= 0) continue;
      ++measured;
      agreeing += std::fabs(own - seen) < 2 * tolerance ? 1 : 0;
      depth_cost += min(std::fabs(own - seen) / (2 * tolerance), 1.0);
    }
  }
};

}  // namespace

FitInput portrait_of(int32_t object, double radius, std::span<const ObjectsView> views) {
  FitInput portrait;
  for (const ObjectsView& view : views) {
    const bool is_there = std::ranges::binary_search(view.arrangement, object, {}, &Posed::object);
    const PixelBox window = is_there ? window_of(view.labels, object + 1) : PixelBox{};
    if (window.empty()) continue;
    const Camera camera = cropped(view.camera, window.left, window.top, window.width(), window.height());
    const Camera& pinhole = portrait.scene.views.emplace_back(View{covering_pinhole(camera)}).camera;
    ViewImages& images = portrait.images.emplace_back(images_of(object + 1, radius, view, window));
    if (has_distortion(camera)) {
      images = undistorted(images, camera, pinhole);
      for (uint8_t& value : images.mask.values) value = value > UINT8_MAX / 2 ? UINT8_MAX : 0;
    }
    if (!mask_box(images).empty()) continue;
    portrait.scene.views.pop_back();
    portrait.images.pop_back();
  }
  return portrait;
}

Likeness compare(Renderer& renderer, const Posed& posed, double radius, const FitInput& portrait) {
  std::vector<Camera> cameras(portrait.scene.views.size());
  std::ranges::transform(portrait.scene.views, cameras.begin(), &View::camera);
  Tally tally;
  renderer.draw(
      cameras, [&](size_t) { return Arrangement{posed}; }, {{.depth = true}},
      [&](size_t view, const Shot& shot) { tally.add(portrait.images[view], shot.depth, radius); });
  if (tally.both == 0) return {};
  return {.mismatch = (tally.masked - tally.both + tally.stray + tally.depth_cost) / tally.masked,
          .iou = tally.both / (tally.masked + tally.stray),
          .visible = tally.both / tally.drawn,
          .depth_agreement = tally.measured > 0 ? std::optional(tally.agreeing / tally.measured) : std::nullopt};
}

}  // namespace penumbra::internal
