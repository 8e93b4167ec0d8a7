// The steps that make a mesh fit to ship: fewer triangles, and a place for each in a texture. Both take any triangles,
// open, non-manifold or with seams; vertices at one position count as one. Both allocate and wait, and give the same
// result on every back end.
#pragma once

#include "penumbra/mesh.h"

namespace penumbra {

/// Collapses edges by quadric error (Garland and Heckbert 1997) until at most `triangles` are left. Components,
/// handles, holes, and the borders between materials, groups and charts of UVs all stay. Normals and polygons are
/// dropped. Throws Error if those need more triangles. A mesh within the budget is returned as it is.
Mesh simplify(const Device& device, const Mesh& mesh, int64_t triangles);

/// The mesh with new UVs: charts of little stretch that do not overlap, with gutters for a square texture of this side.
/// Its textures, which no longer fit, and its polygons are dropped. Throws Error if the texture is too small for the
/// charts.
Mesh unwrap(const Device& device, Mesh mesh, int texture_size);

}  // namespace penumbra
