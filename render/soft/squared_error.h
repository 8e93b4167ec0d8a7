// Compares a soft picture with a target and pulls its pixels, in one pass that writes no image.
#pragma once

#include "render/soft/rasterizer.h"

namespace penumbra::internal {

/// Call between `draw` and `backward`, which then gives the gradient of the summed squared error. Each view's error is
/// added to its own element of `errors`, whose bound should be 1. The target has the rasterizer's extent.
void pull_squared_error(const Device& device, const soft::Canvas<float>& canvas, Images<const float> alpha,
                        FixedAdder errors);

/// The same for color and alpha, of which 255 stands for 1.
void pull_squared_error(const Device& device, const soft::Canvas<float>& canvas, Images<const Rgba8> rgba,
                        FixedAdder errors);

}  // namespace penumbra::internal
