// The inside of a cup or a vase is often too plain to match. Where enough of it was carved to show a thin wall, that
// wall is taken to go on, for as far as the photos look in and no depth says otherwise.
#pragma once

#include "fit/start/outline_needs.h"
#include "penumbra/camera.h"

namespace penumbra::internal {

/// Depths on the continued wall, for the pixels that have no `depths`, and 0 for all others. `values` is the solid that
/// the cells gave. A wall that only `needs` hold up, as over the pits in a glossy surface, does not count. Empty if
/// that shows no thin wall around a hollow, or little wall around a hollow that is all but carved. Waits.
Buffer<float> vessel_depths(const Device& device, const Lattice& lattice, Span<const VotedCell> cells,
                            Span<const float> values, Span<const Need> needs, Span<const Projection<float>> cameras,
                            Images<const float> depths);

}  // namespace penumbra::internal
