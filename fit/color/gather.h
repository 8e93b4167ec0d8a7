// Each sample's color is a robust, weighted mean over its best views, after gain compensation (exposure.h).
#pragma once

#include "compute/runtime/monitor.h"
#include "fit/color/canvas.h"
#include "fit/observations/capture.h"

namespace penumbra::internal {

/// For each sample, the linear RGB that the fitted photos agree on, and in w how well it was seen: 0 if not at all, and
/// about 1 for each view that looks straight at it. The mesh is in `frame`, within the working ball. Views are taken
/// one at a time, so memory does not grow with their number. `is_rough` is as for `exposure_factors`.
Buffer<Vec4f> gather_colors(const Capture& capture, const std::vector<bool>& outliers, const Frame& frame,
                            MeshView<float> mesh, Span<const SurfaceSample> samples, double spacing, bool is_rough,
                            const Monitor& monitor);

}  // namespace penumbra::internal
