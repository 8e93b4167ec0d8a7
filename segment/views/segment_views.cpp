#include "segment/views/segment_views.h"

#include "compute/runtime/parallel.h"
#include "image/blocks.h"
#include "segment/views/possible_pixels.h"

namespace penumbra::internal {
namespace {

/// Fewer than for a lone photo, since the views help each other.
constexpr int working_pixels = 250'000;
/// The cameras have already vouched for every piece, so only crumbs go.
constexpr double least_piece_share = 0.01;

}  // namespace

ViewSegmenter::ViewSegmenter(const std::vector<Camera>& cameras, const SegmentOptions& options)
    : options_(options), cameras_(cameras), cutouts_(cameras.size()), hidden_(cameras.size()) {}

void ViewSegmenter::add(int view, const Image8& photo, const Image<Mark>& marks, const Image8& hidden) {
  cutouts_[view] = Cutout(photo, marks, working_pixels, options_.superpixels);
  if (!hidden.empty()) hidden_[view] = block_means(hidden, cutouts_[view].factor);
  cameras_[view] = scaled(cameras_[view], 1.0 / cutouts_[view].factor);
}

void ViewSegmenter::divide(const Device& device, const FeatureWeights& weights) {
  threads_ = device.threads();
  std::vector<Superpixels> found(cutouts_.size());
  // A GPU takes its work from the calling thread alone.
  parallel_for(device.is_cuda() ? 1 : threads_, std::ssize(cutouts_), [&](int64_t view) {
    found[view] = Superpixels(device, cutouts_[view].reduced, options_.superpixels, weights);
  });
  parallel_for(threads_, std::ssize(cutouts_), [&](int64_t view) { cutouts_[view].divide(std::move(found[view])); });
}

bool ViewSegmenter::constrain() {
  // Clutter may be most of a first guess, but cameras that rule out more than this are wrong.
  constexpr double least_kept_share = 0.25;
  std::vector<Image8> masks(cutouts_.size());
  for (size_t view = 0; view < masks.size(); ++view) {
    masks[view] = cutouts_[view].mask;
    for (size_t pixel = 0; pixel < hidden_[view].values.size(); ++pixel) {
      if (hidden_[view].values[pixel] != 0) masks[view].values[pixel] = UINT8_MAX;
    }
  }
  const std::optional<std::vector<Image8>> possible = possible_pixels(cameras_, masks, threads_);
  if (!possible) return false;
  int64_t set = 0, kept = 0;
  for (size_t view = 0; view < masks.size(); ++view) {
    for (size_t pixel = 0; pixel < cutouts_[view].mask.values.size(); ++pixel) {
      set += cutouts_[view].mask.values[pixel];
      kept += cutouts_[view].mask.values[pixel] & (*possible)[view].values[pixel];
    }
  }
  if (static_cast<double>(kept) < least_kept_share * static_cast<double>(set)) return false;
  parallel_for(threads_, std::ssize(cutouts_), [&](int64_t view) {
    Cutout& cutout = cutouts_[view];
    std::ranges::transform(
        cutout.marks.values, (*possible)[view].values, cutout.marks.values.begin(),
        [](Mark mark, uint8_t allowed) { return mark == Mark::unknown && allowed == 0 ? Mark::excluded : mark; });
    cutout.graph.set_marks(cutout.marks);
    std::ranges::transform(cutout.mask.values, (*possible)[view].values, cutout.mask.values.begin(), std::bit_and());
    cutout.labeling = cutout.graph.labeling(cutout.mask);
  });
  return true;
}

void ViewSegmenter::guess() {
  parallel_for(threads_, std::ssize(cutouts_),
               [&](int64_t view) { cutouts_[view].labeling = cutouts_[view].graph.initial_labelings().front(); });
  // Where some views have hints, their colors speak for all.
  const bool any_hinted = std::ranges::any_of(cutouts_, &Cutout::hinted);
  ColorCounts background, object;
  for (const Cutout& cutout : cutouts_) {
    if (any_hinted && !cutout.hinted) continue;
    cutout.graph.count_colors(cutout.labeling, false, background);
    cutout.graph.count_colors(cutout.labeling, true, object);
  }
  // Edges miss an object that leaves the picture, and the colors of all views together miss a part that looks like
  // some other view's background. So the guess is generous, and takes both: the cameras will trim it.
  const ColorModels pooled{ColorMixture(background), ColorMixture(object)};
  parallel_for(threads_, std::ssize(cutouts_), [&](int64_t view) {
    Cutout& cutout = cutouts_[view];
    const Labeling by_color = cutout.graph.cut(pooled);
    for (size_t region = 0; region < by_color.size(); ++region) {
      cutout.labeling[region] = by_color[region] != 0 || (cutout.labeling[region] != 0 && !any_hinted);
    }
    cutout.mask = cutout.graph.mask(cutout.labeling);
  });
}

bool ViewSegmenter::solve(const Device& device, Warnings& warnings) {
  divide(device, default_feature_weights);
  guess();
  const bool constrained = constrain();
  grab_cut(cutouts_, threads_);
  refine(cutouts_, threads_);
  if (2 * std::ranges::count_if(cutouts_, &Cutout::stands_out) < std::ssize(cutouts_)) return false;
  if (options_.learn_features) {
    std::vector<LabelledPhoto> examples;
    examples.reserve(cutouts_.size());
    for (const Cutout& cutout : cutouts_) examples.push_back({&cutout.reduced, &cutout.mask});
    divide(device, learn_feature_weights(device, examples, options_.superpixels));
    grab_cut(cutouts_, threads_);
    refine(cutouts_, threads_);
  }
  parallel_for(threads_, std::ssize(cutouts_),
               [&](int64_t view) { remove_specks(cutouts_[view].marks, least_piece_share, cutouts_[view].mask); });
  if (!constrained) {
    warnings.push_back(
        {"the cameras do not agree on where the object is, so only colours were used; check that there are three or "
         "more views from different sides, and that each pose takes the world to the camera"});
  }
  return true;
}

Labels ViewSegmenter::labels(int view, const Image8& photo) const {
  return cutouts_[view].superpixels.labels(photo, cutouts_[view].factor);
}

Segmentation ViewSegmenter::finish(int view, const Image8& photo, Image<Mark> marks, bool with_labels) const {
  const Cutout& cutout = cutouts_[view];
  for (int y = 0; y < marks.height; ++y) {
    for (int x = 0; x < marks.width; ++x) {
      const bool excluded = cutout.marks(y / cutout.factor, x / cutout.factor) == Mark::excluded;
      if (excluded && marks(y, x) == Mark::unknown) marks(y, x) = Mark::excluded;
    }
  }
  return {cutout.finish(photo, marks), with_labels ? labels(view, photo) : Labels{}};
}

}  // namespace penumbra::internal
