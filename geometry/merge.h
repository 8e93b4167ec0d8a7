#pragma once

#include <vector>

#include "geometry/mesh.h"

namespace penumbra {

/// The meshes as one, with vertices and faces in order. Where only some have vertex colours, the others' vertices
/// take their materials' colours, or the default one; a vertex between two materials is repeated after its part's own.
Mesh merged(std::vector<Mesh> parts);

}  // namespace penumbra
