#pragma once

#include <vector>

#include "geometry/mesh.h"

namespace penumbra {

/// The meshes as one, with vertices and faces in order. Where only some have vertex colours, a vertex of the others
/// takes the colour of a material that one of its faces has, or else the default one.
Mesh merged(std::vector<Mesh> parts);

}  // namespace penumbra
