// What a glossy patch reflects matches behind it, and carves a pit. A true hollow shows its walls to stereo, and such a
// pit does not: the photos have no depths on its walls, and no pattern.
#pragma once

#include "fit/photos/photos.h"
#include "fit/start/outline_needs.h"

namespace penumbra::internal {

/// Marks the cells of small pits like that with `Need::glossy`, and returns whether it marked any. `values` are those
/// of the solid, and `mesh` is its surface. Waits.
bool mark_false_pits(const Device& device, const Lattice& lattice, Span<const VotedCell> cells,
                     Span<const float> values, const Photos& photos, MeshView<float> mesh, Span<Need> needs);

}  // namespace penumbra::internal
