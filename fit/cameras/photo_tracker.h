// Tracks from photos. Coarse stereo, which bears cameras that are off by one of its pixels, gives points with normals.
// Their patches are then followed into the neighbouring views (Lucas and Kanade 1981), on ever finer levels.
#pragma once

#include "compute/runtime/monitor.h"
#include "fit/cameras/rig_adjustment.h"
#include "fit/photos/stereo.h"

namespace penumbra::internal {

class PhotoTracker {
 public:
  /// Of those of the views that have photos.
  PhotoTracker(const Capture& capture, const Rig& rig, const std::vector<int>& views);

  [[nodiscard]] const PhotoViews& photos() const { return photos_; }

  /// Stereo with the rig's cameras as they are now.
  [[nodiscard]] StereoDepths match(const Rig& rig, size_t level, const Monitor& monitor);

  /// Tracks with one measurement each.
  [[nodiscard]] Tracks seeds(const Rig& rig, size_t level, const Monitor& monitor);

  /// The same points, seen again from each one's first view. Those that no neighbour shows are dropped.
  [[nodiscard]] Tracks follow(const Rig& rig, const Tracks& tracks, size_t level) const;

 private:
  Device device_;
  PhotoViews photos_;
  /// For each of the scene's views, its number among the photos.
  std::vector<int> numbers_;
  /// For each level and photo, the map from its view's pixels.
  std::vector<std::vector<Mat3d>> to_level_;
  std::vector<int32_t> neighbours_;
};

}  // namespace penumbra::internal
