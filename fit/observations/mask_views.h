#pragma once

#include "fit/observations/region.h"
#include "render/losses/silhouette.h"

namespace penumbra::internal {

/// The fitted views' masks on the device: cropped to the working ball, and resampled by a whole factor where the object
/// has far more or fewer pixels than a fit can use.
class MaskViews {
 public:
  /// The views must outlive it. `coarseness` is as in Capture.
  MaskViews(Device device, const std::vector<SeenView>& views, const Frame& frame, int coarseness = 1);

  /// In the working frame.
  [[nodiscard]] const std::vector<Camera>& cameras() const { return cameras_; }
  [[nodiscard]] Span<const Projection<float>> projections() const { return projections_; }
  [[nodiscard]] Images<const int8_t> costs() const { return costs_.images(extent_); }
  /// The median over the views.
  [[nodiscard]] float pixels_per_unit() const { return pixels_per_unit_; }
  /// Each view's `Overlap::inside` when its whole mask is covered.
  [[nodiscard]] Span<const int64_t> areas() const { return areas_; }

  /// Times a view's weight, it turns a sum over that view's pixels into its part of a loss.
  [[nodiscard]] float pixel_area() const { return 1 / (square(pixels_per_unit_) * static_cast<float>(extent_.views)); }

  /// Whether `silhouette_loss` is enough to draw the working ball in every view.
  [[nodiscard]] bool unclipped() const;

  /// The shares of each view's mask that the mesh misses, and that it covers outside the mask.
  struct Misfit {
    double uncovered, spilled;
    [[nodiscard]] double error() const { return 1 - (1 - uncovered) / (1 + spilled); }
  };
  /// `drawing` has these views' cameras, moved or not. Allocates and waits.
  std::vector<Misfit> misfits(const Drawing<float>& drawing, Span<const Edge> edges, Scratch& scratch) const;
  /// The same for a mesh alone, and the cameras as given.
  std::vector<Misfit> misfits(MeshView<float> mesh, Scratch& scratch) const;

  /// Marks the few views, if any, that fit the mesh far worse than the rest do. Allocates and waits.
  std::vector<bool> find_outliers(const Drawing<float>& drawing, Span<const Edge> edges, Scratch& scratch) const;

 private:
  Device device_;
  std::vector<SeenView> views_;
  Frame frame_;
  std::vector<Camera> cameras_;
  Extent extent_;
  float pixels_per_unit_;
  std::vector<int64_t> host_areas_;
  Buffer<Projection<float>> projections_;
  Buffer<int8_t> costs_;
  Buffer<int64_t> areas_;
};

}  // namespace penumbra::internal
