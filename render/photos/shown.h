// What each pixel of many views shows of a mesh, in half the memory of fragments.
#pragma once

#include "compute/runtime/lease.h"
#include "penumbra/rasterize.h"

namespace penumbra::internal {

struct alignas(8) Shown {
  /// -1 on the background.
  int32_t face;
  float depth;
};

/// Draws a checked drawing whose views share their vertices, a few views at a time.
Images<const Shown> draw_shown(Lease& lease, const Drawing<float>& drawing, Extent extent);

}  // namespace penumbra::internal
