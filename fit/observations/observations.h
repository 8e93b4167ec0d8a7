#pragma once

#include <optional>
#include <vector>

#include "fit/observations/capture.h"
#include "fit/observations/half_space.h"
#include "fit/observations/mask_views.h"
#include "fit/photos/photos.h"

namespace penumbra::internal {

/// A capture on the device, as a descent compares with it.
struct Observations {
  const Capture& capture;
  /// The working frame. The object has a radius of about 1 in it.
  Frame frame;
  /// Set if the capture `has_masks`.
  std::optional<MaskViews> masks{};
  /// For each vertex of a given mesh, its vertex in the surface. Coincident ones are welded, so that seams move as one.
  std::vector<int32_t> welded{};
  /// Set if the photos shape the mesh, and could be matched.
  std::optional<Photos> photos{};
  /// The surface stays within it, and lies flat where it meets its plane.
  HalfSpace allowed{};
};

}  // namespace penumbra::internal
