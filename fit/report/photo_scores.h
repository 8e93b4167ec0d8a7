// How well pictures of a painted mesh match the photos, over the pixels that both the mesh and the mask cover.
#pragma once

#include "fit/material/found_light.h"
#include "fit/observations/capture.h"

namespace penumbra::internal {

/// Gives each view that has a photo, held out or not, its PSNR. The mesh is drawn unlit, unless there is a light.
/// Then it is path traced, at the view's exposure, on rows that are spread evenly over the object.
void score_colors(const Capture& capture, const std::optional<FoundLight>& light, FitResult& result);

}  // namespace penumbra::internal
