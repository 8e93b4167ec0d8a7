#pragma once

#include "geometry/isosurface/isosurface.h"

namespace penumbra::internal {

/// Closes each tunnel through the negative values that is under about six cells wide with a membrane, unless all of its
/// way is `surely_empty`. Allocates and waits.
void close_tunnels(const Device& device, const Lattice& lattice, Span<float> values, Span<const uint8_t> surely_empty);

}  // namespace penumbra::internal
