// The scan gradient (Kato, Ushiku and Harada, Neural 3D Mesh Renderer, 2018): an estimate for moving edges that reaches
// across the whole image, so it pulls a shape toward a target that it does not yet overlap. It is not a derivative.
//
// Along each row and column that an edge crosses, every pixel that would gain from the edge sweeping over it pulls the
// edge's two ends, by that gain over how far each would have to move. An edge with an end behind the near plane gets
// nothing. The same input gives the same bits on every run.
#pragma once

#include "penumbra/rasterize.h"

namespace penumbra::internal {

struct ScanOptions {
  /// Added to every distance, in half the image's shorter side. Positive. It bounds the pull of a pixel right next to
  /// an edge.
  float least_distance = 1e-4F;
  /// On the estimate.
  double factor = 1;
};

/// For the mask: 1 where a pixel shows a face, else 0.
void scan_gradient(const Device& device, const Drawing<float>& drawing, ImagesIn<Fragment<float>> fragments,
                   ImagesIn<float> grad_mask, const DrawingGradients<float>& gradients, Scratch& scratch,
                   const ScanOptions& options = {});

/// For any RGBA image made from the fragments.
void scan_gradient(const Device& device, const Drawing<float>& drawing, ImagesIn<Fragment<float>> fragments,
                   ImagesIn<Vec4f> image, ImagesIn<Vec4f> grad_image, const DrawingGradients<float>& gradients,
                   Scratch& scratch, const ScanOptions& options = {});

}  // namespace penumbra::internal
