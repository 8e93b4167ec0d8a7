// Signed distances on a lattice, in cells, negative inside, and cut off a few cells from the surface.
#pragma once

#include "geometry/isosurface/isosurface.h"

namespace penumbra::internal {

/// No value is larger in size.
constexpr float band_cells = 4;

/// The distances to a closed mesh, whose faces all point out or all in. Allocates and waits.
Buffer<float> signed_distances(const Device& device, const Lattice& lattice, MeshView<float> mesh);

/// Keeps the samples next to the surface, and so the surface itself, and works out the others from their neighbours.
/// Each sweep reaches one cell further. `spare` is scratch of the same size, and may be swapped with `values`.
void redistance(const Device& device, const Lattice& lattice, int sweeps, Buffer<float>& values, Buffer<float>& spare);

}  // namespace penumbra::internal
