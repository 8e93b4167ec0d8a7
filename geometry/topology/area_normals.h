// For each vertex, the sum of its faces' cross products. Unlike `vertex_normals`, this takes any caller's faces and
// needs no Topology. T is float or double.
#pragma once

#include "geometry/mesh/mesh.h"
#include "penumbra/scratch.h"

namespace penumbra::internal {

/// The positions are [sets, vertices]: several meshes with the same faces. Writes `normals`.
template <class T>
void area_normals(const Device& device, MeshView<T> mesh, int sets, Out<Vec3<T>> normals, Scratch& scratch);

/// Writes `grad_positions`.
template <class T>
void area_normals_backward(const Device& device, MeshView<T> mesh, int sets, In<Vec3<T>> grad_normals,
                           Out<Vec3<T>> grad_positions, Scratch& scratch);

}  // namespace penumbra::internal
