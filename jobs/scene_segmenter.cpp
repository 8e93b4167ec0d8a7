#include "jobs/scene_segmenter.h"

#include "image/blocks.h"

namespace penumbra::internal {

namespace {

/// Whether both have found the same thing.
bool agree(const ViewSegmenter& by_color, const ObjectMasks& by_geometry, int64_t views) {
  // Geometry may also have kept a stand.
  constexpr double least_iou = 0.7;
  double both = 0, either = 0;
  for (int view = 0; view < views; ++view) {
    const Image8 &one = by_color.reduced_mask(view), other = by_geometry.mask(view, by_color.reduced_camera(view));
    for (size_t pixel = 0; pixel < min(one.values.size(), other.values.size()); ++pixel) {
      both += min(one.values[pixel], other.values[pixel]);
      either += max(one.values[pixel], other.values[pixel]);
    }
  }
  return both > least_iou * either;
}

}  // namespace

SceneSegmenter::SceneSegmenter(const std::vector<Camera>& cameras, const SegmentOptions& options)
    : by_color_(cameras, options),
      cameras_(cameras),
      reduced_{.images = std::vector<ViewImages>(cameras.size())},
      learns_features_(options.learn_features) {
  // In a view, and in all.
  constexpr double most_pixels = 2.5e6, pixel_budget = 150e6;
  for (const Camera& camera : cameras) reduced_.scene.views.push_back({camera});
  const Extent extent = extent_of(cameras);
  const double excess = 1.0 * extent.width * extent.height / min(most_pixels, pixel_budget / extent.views);
  reduced_.reduction = max(1, static_cast<int>(std::ceil(std::sqrt(excess))));
}

void SceneSegmenter::add(int view, const ViewImages& images, const Image<Mark>& marks) {
  by_color_.add(view, images.image, marks, images.ignore);
  if (std::ranges::any_of(marks.values, [](Mark mark) { return mark != Mark::unknown; })) return;
  reduced_.images[view] = {.ignore = block_means(images.ignore, reduced_.reduction),
                           .image = block_means(images.image, reduced_.reduction)};
}

bool SceneSegmenter::solve(const Device& device, Warnings& warnings, bool with_labels) {
  if (!learns_features_ &&
      std::ranges::none_of(reduced_.images, [](const ViewImages& images) { return images.image.empty(); })) {
    const Capture capture = observe(device, std::move(reduced_), {.use = {.image = true}}, warnings);
    const std::optional<Survey> survey = may_go_around(capture) ? survey_photos(capture, {}) : std::nullopt;
    if (survey) by_geometry_ = find_object(capture, *survey, {}, {});
  }
  if (!by_geometry_) return by_color_.solve(device, warnings);
  if (by_geometry_->has_plain_backdrop()) {
    // The graph cut follows edges, and so leaves out more of the shadows.
    Warnings unneeded;
    if (by_color_.solve(device, unneeded) && agree(by_color_, *by_geometry_, std::ssize(cameras_)))
      by_geometry_.reset();
  } else if (with_labels) {
    by_color_.divide(device, default_feature_weights);
  }
  return true;
}

Segmentation SceneSegmenter::finish(int view, const Image8& photo, Image<Mark> marks, bool with_labels) const {
  if (!by_geometry_) return by_color_.finish(view, photo, std::move(marks), with_labels);
  Image8 mask = by_geometry_->mask(view, cameras_[view]);
  if (mask.empty()) mask = Image8(photo.width, photo.height);
  for (uint8_t& value : mask.values) value = value > UINT8_MAX / 2 ? UINT8_MAX : 0;
  return {std::move(mask), with_labels ? by_color_.labels(view, photo) : Labels{}};
}

}  // namespace penumbra::internal
