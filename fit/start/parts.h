// Which connected parts of a carved solid belong to the object.
#pragma once

#include "fit/observations/mask_views.h"
#include "geometry/isosurface/isosurface.h"

namespace penumbra::internal {

/// The surface of the negative values, without voids and specks. It may be empty. A small part stays if it is plump,
/// and the `masks`, unless they are null, show it where nothing else explains them.
DeviceMesh solid_surface(const Device& device, const Lattice& lattice, Span<const float> values,
                         const MaskViews* masks = nullptr);

}  // namespace penumbra::internal
