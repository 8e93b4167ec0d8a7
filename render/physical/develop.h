// What follows the shading of the objects: the ground and the environment behind them, the exposure, the tone mapping
// and the backdrop, in that order.
#pragma once

#include "render/physical/lit_staging.h"

namespace penumbra::internal {

/// `color` is linear RGB times alpha, and alpha.
void develop(const Device& device, const LitStaging& staging, Images<Vec4f> color);

}  // namespace penumbra::internal
