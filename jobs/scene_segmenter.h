// Masks for a scene's views. Where the photos go around an object they are those that `reconstruct` would make, from
// stereo and color together. Otherwise, or where the user has marked the object, they come from color alone, as they
// also do before a plain backdrop if geometry bears them out.
#pragma once

#include "fit/subject/subject.h"
#include "segment/views/segment_views.h"

namespace penumbra::internal {

/// Its members are as ViewSegmenter's.
class SceneSegmenter {
 public:
  SceneSegmenter(const std::vector<Camera>& cameras, const SegmentOptions& options);

  void add(int view, const ViewImages& images, const Image<Mark>& marks);
  /// `with_labels` says that `finish` will be asked for them.
  bool solve(const Device& device, Warnings& warnings, bool with_labels = false);
  [[nodiscard]] Segmentation finish(int view, const Image8& photo, Image<Mark> marks, bool with_labels = false) const;

 private:
  ViewSegmenter by_color_;
  std::vector<Camera> cameras_;
  /// With reduced photos; a view that has marks has none.
  FitInput reduced_;
  bool learns_features_;
  std::optional<ObjectMasks> by_geometry_;
};

}  // namespace penumbra::internal
