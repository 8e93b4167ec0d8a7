// How well a mesh carries each photo into its neighbours (Vu, Labatut, Pons and Keriven 2012). It needs no colors and
// no lights, only a surface with some pattern, and a mesh that is within a pixel or two of it.
#pragma once

#include "penumbra/rasterize.h"

namespace penumbra {

struct PhotoSet {
  /// One for each camera. 0 marks a pixel that is to be left out.
  Images<const uint8_t> greys;
  /// [cameras, any number]: the views that each is compared with; -1 for none.
  Span<const int32_t> neighbours;
};

/// Each photo is cut into windows of 6 x 6 pixels, and each window is compared with what each neighbour shows at the
/// same points of the mesh. A pair costs from 0, if the two differ only in contrast and by a ramp of brightness, to 1,
/// if they are unrelated or if either view sees the window only in part or at a grazing angle.
///
/// Writes the mean cost to `loss`, which has one element, and adds its gradient to `grad_positions` unless that is
/// empty. The gradient is exact with each pixel keeping its face. All views must share their vertices.
void photo_loss(const Device& device, const Drawing<float>& drawing, const PhotoSet& photos, Span<float> loss,
                Span<Vec3f> grad_positions, Scratch& scratch);

}  // namespace penumbra
