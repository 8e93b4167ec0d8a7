// `--solve color`. The photos are gathered at points spread over the surface, each point takes the color that its
// best views agree on, and the vertex colors and textures are then fitted to those points.
#pragma once

#include "fit/context.h"

namespace penumbra::internal {

/// Colors the result's mesh. One that the fit made is first subdivided as far as the photos can fill it.
void solve_color(FitContext& context);

/// Gives each view that has a photo, held out or not, the PSNR of the result's mesh, unlit, over the pixels that both
/// the mesh and the mask cover.
void score_photos(FitContext& context);

}  // namespace penumbra::internal
