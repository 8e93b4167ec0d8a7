#pragma once

#include "fit/observations/region.h"
#include "render/losses/silhouette.h"

namespace penumbra::internal {

/// The fitted views' masks on the device: cropped to the working ball, and resampled by a whole factor where the object
/// has far more or fewer pixels than a fit can use.
class MaskViews {
 public:
  /// The views must outlive it.
  MaskViews(Device device, const std::vector<SeenView>& views, const Frame& frame);

  /// In the working frame.
  [[nodiscard]] const std::vector<Camera>& cameras() const { return cameras_; }
  [[nodiscard]] Span<const Projection<float>> projections() const { return projections_; }
  [[nodiscard]] Images<const int8_t> costs() const { return costs_.images(extent_); }
  /// The median over the views.
  [[nodiscard]] float pixels_per_unit() const { return pixels_per_unit_; }
  /// Each view's `Overlap::inside` when its whole mask is covered.
  [[nodiscard]] Span<const int64_t> areas() const { return areas_; }

  /// Each view's factor on a sum over its pixels, about 1 for most and near 0 for an outlier. Times `pixel_area()` it
  /// gives that view's part of a loss.
  [[nodiscard]] Span<const float> weights() const { return weights_; }
  [[nodiscard]] float pixel_area() const { return 1 / (square(pixels_per_unit_) * static_cast<float>(extent_.views)); }

  /// Whether `silhouette_loss` is enough to draw the working ball in every view.
  [[nodiscard]] bool unclipped() const;
  [[nodiscard]] Scratch& scratch() { return scratch_; }

  /// The shares of each view's mask that the mesh misses, and that it covers outside the mask.
  struct Misfit {
    double missed, spilled;
    [[nodiscard]] double error() const { return 1 - (1 - missed) / (1 + spilled); }
  };
  /// Allocates and waits.
  std::vector<Misfit> misfits(MeshView<float> mesh, Span<const Edge> edges);

  /// Finds the few views, if any, that fit the mesh far worse than the rest do, and weighs them down. Allocates and
  /// waits.
  void judge_views(MeshView<float> mesh, Span<const Edge> edges);
  [[nodiscard]] const std::vector<bool>& outliers() const { return outliers_; }

 private:
  void upload_weights() const;

  Device device_;
  std::vector<SeenView> views_;
  Frame frame_;
  std::vector<Camera> cameras_;
  Extent extent_;
  float pixels_per_unit_;
  std::vector<int64_t> host_areas_;
  std::vector<bool> outliers_;
  Buffer<Projection<float>> projections_;
  Buffer<int8_t> costs_;
  Buffer<int64_t> areas_;
  Buffer<float> weights_;
  Scratch scratch_;
};

}  // namespace penumbra::internal
