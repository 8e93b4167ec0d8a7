// Cuts one object out of calibrated photos. The views share the object's color model, and check each other's masks.
#pragma once

#include "geometry/camera/camera.h"
#include "penumbra/error.h"
#include "segment/cut/segment.h"

namespace penumbra::internal {

/// Only reduced copies of the photos are kept, so each is asked for twice: by `add`, and at the end by `finish`.
class ViewSegmenter {
 public:
  ViewSegmenter(const std::vector<Camera>& cameras, const SegmentOptions& options);

  /// Takes a view's photo and marks, which have its camera's size. `hidden`, unless it is empty, is not 0 where
  /// something may stand in front of the object. Different views may be added at once.
  void add(int view, const Image8& photo, const Image<Mark>& marks, const Image8& hidden = {});

  /// Once every view is added. Returns false if no object stands out from the background.
  bool solve(const Device& device, Warnings& warnings);

  /// After `solve`. Different views may be finished at once.
  [[nodiscard]] Segmentation finish(int view, const Image8& photo, Image<Mark> marks, bool with_labels = false) const;

  /// The first step of `solve`: it finds the superpixels, whose `labels` a view's photo then has.
  void divide(const Device& device, const FeatureWeights& weights);
  [[nodiscard]] Labels labels(int view, const Image8& photo) const;

  /// After `solve`, a view's mask at the reduced size, and the camera of that.
  [[nodiscard]] const Image8& reduced_mask(int view) const { return cutouts_[view].mask; }
  [[nodiscard]] const Camera& reduced_camera(int view) const { return cameras_[view]; }

 private:
  /// Excludes what the cameras rule out, given the masks so far. Returns false, and excludes nothing, if they cannot.
  bool constrain();
  void guess();

  int threads_ = 1;
  SegmentOptions options_;
  /// For the reduced photos.
  std::vector<Camera> cameras_;
  std::vector<Cutout> cutouts_;
  /// As `add` was given them, reduced.
  std::vector<Image8> hidden_;
};

}  // namespace penumbra::internal
