#pragma once

#include "penumbra/span.h"

namespace penumbra::internal {

/// What the fused losses share.
struct LossOptions {
  /// About how far a unit step moves a vertex in an image. It sets the scale of the fixed-point sums, and may be off
  /// by a factor of a hundred.
  float pixels_per_unit = 1;
  /// A factor of at most about 1 on the gradient of each target image; empty for all 1.
  Span<const float> weights;
  /// On all gradients.
  float factor = 1;
};

}  // namespace penumbra::internal
