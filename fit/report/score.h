#pragma once

#include "fit/context.h"

namespace penumbra::internal {

/// Gives every view that has a mask, held out or not, the IoU of the context's mesh with it: the hard rasterizer's mask
/// at the view's full size against the pixels that are at least half covered, leaving out those to be ignored.
void score_views(FitContext& context);

}  // namespace penumbra::internal
