// The mean squared error of interpolated attributes and of coverage against a caller's images, with its gradients, and
// with no image written. It equals `rasterize`, `interpolate` and `edge_gradient` in a row. Unlike `image_loss`, it
// measures the scene's size and the values' range itself.
#pragma once

#include "penumbra/rasterize.h"

namespace penumbra::internal {

struct Comparison {
  /// [vertices, channels], or that for each view. With no channels, only the coverage is compared.
  Span<const float> attributes;
  int channels = 0;
  bool per_view = false;
  Extent extent;
  /// [views, height, width, channels], or with one more channel for the coverage.
  Span<const float> target;
  /// A factor on each pixel's error. Empty for 1.
  Span<const float> weights;
};

/// Writes `error[0]`, and adds to the gradients.
void mean_squared_error(const Device& device, const Drawing<float>& drawing, const Comparison& comparison,
                        Out<float> error, const DrawingGradients<float>& gradients, Out<float> grad_attributes,
                        Scratch& scratch);

}  // namespace penumbra::internal
