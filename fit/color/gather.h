// Each sample's color is a robust, weighted mean over its best views, after gain compensation (exposure.h).
#pragma once

#include "compute/math/random.h"
#include "compute/runtime/monitor.h"
#include "fit/color/canvas.h"
#include "fit/color/exposure.h"
#include "fit/observations/capture.h"

namespace penumbra::internal {

struct GatherOptions {
  /// The mean distance between samples.
  double spacing;
  /// As for `exposure_factors`.
  bool is_rough;
  /// One sample in each run of this many is a probe, of which every view's color is kept. 0 for none.
  int probe_stride = 0;
};

/// Which sample is the probe of a run.
PENUMBRA_HD inline int64_t probed_sample(int64_t probe, int stride) {
  return probe * stride + Random(0, probe).below(stride);
}

struct GatheredColors {
  /// The scene's numbers of the views that were read. The other members count views in this order.
  std::vector<int> views;
  /// For each sample, the linear RGB that the photos agree on, and in w how well it was seen: 0 if not at all, and
  /// about 1 for each view that looks straight at it.
  Buffer<Vec4f> colors;
  Buffer<ViewColors> best_views;
  /// [probes, views], as the colors of a ViewColors.
  Buffer<Rgba8> probes;
};

/// Reads the fitted photos at the samples. The mesh is in `frame`, within the working ball. Views are taken one at a
/// time, so only the probes' memory grows with their number.
GatheredColors gather_colors(const Capture& capture, const std::vector<bool>& outliers, const Frame& frame,
                             MeshView<float> mesh, Span<const SurfaceSample> samples, const GatherOptions& options,
                             const Monitor& monitor);

}  // namespace penumbra::internal
