#pragma once

#include "fit/objects/objects.h"
#include "render/picture/renderer.h"

namespace penumbra::internal {

/// An instance image for a view that has none: each object takes the pixels of the mask, or those with a depth, that it
/// shows in about the right place, and grows from them as far as the surface runs on. `radii` has each object's.
Image<uint16_t> guessed_labels(Renderer& renderer, const ObjectsView& view, std::span<const double> radii);

}  // namespace penumbra::internal
