#pragma once

#include "io/scene/scene_file.h"
#include "penumbra/fit.h"

namespace penumbra::internal {

/// Reads the images that a fit with these options needs, and leaves out the views that lack them. The landmarks go from
/// the numbers of the scene's file to those of the views that remain.
void read_fit_views(FitInput& input, const ViewNumbers& numbers, const FitOptions& options, int threads,
                    Warnings& warnings);

}  // namespace penumbra::internal
