// The face across each side of each face. Unlike a Topology, this neither allocates nor waits.
#pragma once

#include "geometry/mesh/mesh.h"
#include "penumbra/scratch.h"

namespace penumbra::internal {

/// Side k of a face runs from its corner k to the next. Its twin is -1 if no other side has the same two vertices, and
/// otherwise twice the other face's number, plus 1 if that side runs the same way. Where several have, all point to the
/// last, and that to the first. Indices are only compared, so any are safe.
void find_twins(const Device& device, In<Face> faces, Out<Vec3i> twins, Scratch& scratch);

}  // namespace penumbra::internal
