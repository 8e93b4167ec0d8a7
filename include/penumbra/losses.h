// Losses that draw, compare and differentiate in one call, and write no image. All views share the vertices.
#pragma once

#include "penumbra/soft.h"

namespace penumbra {

struct ColorLossOutputs {
  /// Written, one a view: the sum of the squared errors, less that of an image that shows nothing.
  Span<float> errors;
  /// By the sum over the views. Each may be empty.
  Span<Vec3f> grad_positions, grad_colors;
};

struct ColorLossOptions {
  /// About how far a unit step moves a vertex in an image. It scales the sums, and may be off by a factor of a hundred;
  /// sums that overflow are NaN.
  float pixels_per_unit = 1;
  /// On the gradients.
  float factor = 1;
};

/// Vertex colors from 0 to 1, with alpha 1 on the mesh and all 0 off it, against `target`, of which 255 stands for 1.
/// The gradients are those of `rasterize`, `interpolate` and `edge_gradient` in a row.
void color_loss(const Device& device, const Drawing<float>& drawing, In<Vec3f> colors, ImagesIn<Rgba8> target,
                const ColorLossOutputs& outputs, Scratch& scratch, const ColorLossOptions& options);

struct SoftLossOutputs {
  /// One a view.
  Span<double> errors;
  SoftGradients<float> gradients;
  /// `factor` times the errors and their sum's gradients are added to the above.
  double factor = 1;
};

/// The squared error of `soft_rasterize`. Pixel is float, for alpha; or Rgba8, for color and alpha, of which 255 stands
/// for 1.
template <class Pixel>
void soft_loss(const Device& device, const Drawing<float>& drawing, const SoftPaint<float>& paint,
               ImagesIn<Pixel> target, const SoftLossOutputs& outputs, Scratch& scratch,
               const SoftOptions& options = {});

}  // namespace penumbra
