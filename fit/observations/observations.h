#pragma once

#include <optional>

#include "fit/observations/capture.h"
#include "fit/observations/mask_views.h"
#include "fit/photos/photos.h"

namespace penumbra::internal {

/// All that a descent compares with. It is constant from the start to the report.
struct Observations : Capture {
  /// The working frame of all that is on the device. The object has a radius of about 1 in it.
  Frame frame;
  /// Set if the capture `has_masks`.
  std::optional<MaskViews> masks;
  /// For each vertex of a given mesh, its vertex in the surface.
  std::vector<int32_t> joined{};
  /// Set if the photos shape the mesh, and could be matched.
  std::optional<Photos> photos{};
};

}  // namespace penumbra::internal
