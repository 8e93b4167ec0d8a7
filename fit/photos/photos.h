// The photos of a fit, and what matching them has found.
#pragma once

#include "fit/photos/stereo.h"

namespace penumbra::internal {

struct Photos : PhotoViews {
  StereoDepths stereo;
  /// Set if too little could be matched, with the likely cause.
  std::optional<Notice> fault;
  /// The cause is that they show no pattern, which is nobody's mistake.
  bool plain = false;

  /// `most_pixels` is as for PhotoViews.
  Photos(const Capture& capture, const Frame& frame, const FitOptions& options, double most_pixels = INFINITY);

  /// An even sample of the matched points, in the working frame.
  [[nodiscard]] std::vector<Vec3d> points(const Device& device, int64_t count) const;
};

/// A ball around what the photos show from several sides, for a capture without masks. Throws Error if there is none.
Frame photo_region(const Capture& capture, const FitOptions& options);

}  // namespace penumbra::internal
