// The photos of a fit, and what matching them has found.
#pragma once

#include "fit/photos/stereo.h"

namespace penumbra::internal {

struct Photos : PhotoViews {
  StereoDepths stereo;
  struct Fault {
    /// With the likely cause.
    Notice notice;
    enum class Kind { no_pattern, too_little, disagreement } kind;
  };
  /// Set if too little could be matched.
  std::optional<Fault> fault;

  /// `most_pixels` is as for PhotoViews.
  Photos(const Capture& capture, const Frame& frame, const Monitor& monitor, double most_pixels = INFINITY);

  /// An even sample of the matched points, in the working frame.
  [[nodiscard]] std::vector<Vec3d> points(const Device& device, int64_t count) const;
};

/// A ball around what the photos show from several sides, for a capture without masks. Throws Error if there is none.
Frame photo_region(const Capture& capture, const Monitor& monitor);

}  // namespace penumbra::internal
