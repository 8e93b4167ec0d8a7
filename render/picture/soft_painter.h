#pragma once

#include "penumbra/soft.h"
#include "render/picture/painter.h"

namespace penumbra::internal {

/// Paints with the soft rasterizer: the mask is its alpha, and color and depth are blended. Faces and normals are the
/// hard rasterizer's. A blur under half a pixel takes the hard painter's samples for color, so the picture tends to
/// that painter's as sigma and gamma shrink. Throws ArgumentError for options that `validate` refuses.
std::unique_ptr<Painter> soft_painter(const SoftOptions& options, int color_samples = RenderOptions{}.samples);

/// Lets a painter of pinhole cameras take any. `fallback` paints first, and keeps the faces, the normals, and all that
/// lies too far off the axis for a pinhole.
std::unique_ptr<Painter> through_lenses(std::unique_ptr<Painter> pinhole, std::unique_ptr<Painter> fallback);

}  // namespace penumbra::internal
