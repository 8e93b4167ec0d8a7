// A level of the photos, made ready for `Patch` to match.
#pragma once

#include "fit/photos/patch_cost.h"
#include "fit/photos/photo_views.h"

namespace penumbra::internal {

/// Takes a depth to a disparity, and back.
PENUMBRA_HD inline float swap_depth_disparity(const Projection<float>& camera, float value) {
  return camera.orthographic ? value : 1 / value;
}

/// [views, SourceViews::count]: the views that each is matched with.
std::vector<int32_t> source_views(const PhotoViews& photos);

/// If the scene `is_still`, it moves with the cameras, as a wall behind a turntable seems to.
std::vector<SourceViews> sources_of(const PhotoLevel& level, const std::vector<int32_t>& neighbours,
                                    bool is_still = false);

Buffer<Quad> pack_quads(const Device& device, const PhotoLevel& level);

}  // namespace penumbra::internal
