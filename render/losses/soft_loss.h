// The soft rasterizer, the squared error against a target and the backward pass, fused so that no image is written.
#pragma once

#include "penumbra/soft.h"

namespace penumbra::internal {

struct SoftLossOutputs {
  /// One a view.
  Span<double> errors;
  SoftGradients<float> gradients;
  /// `factor` times the errors and their sum's gradients are added to the above.
  double factor = 1;
};

/// Pixel is float, for alpha; or Rgba8, for color and alpha, of which 255 stands for 1.
template <class Pixel>
void soft_loss(const Device& device, const Drawing<float>& drawing, const SoftPaint<float>& paint,
               ImagesIn<Pixel> target, const SoftLossOutputs& outputs, Scratch& scratch,
               const SoftOptions& options = {});

}  // namespace penumbra::internal
