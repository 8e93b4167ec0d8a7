// Carries a mesh's maps over to a simpler mesh, or to a new atlas. It allocates and waits.
#pragma once

#include "penumbra/mesh.h"

namespace penumbra {

/// `target` with the colors and maps of `source`, in square textures of this side that all its materials share. It is
/// what `simplify` and `unwrap` made of the source: it lies in the same place, has the same materials, and has UVs that
/// do not overlap. If it has other faces, its lit materials also get a normal map and an occlusion map of the source's
/// shape. Throws ArgumentError if it lacks UVs or has other materials.
Mesh bake_maps(const Device& device, const Mesh& source, Mesh target, int texture_size);

}  // namespace penumbra
