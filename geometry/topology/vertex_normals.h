// Area-weighted unit normals at vertices. T is float or double.
#pragma once

#include "compute/runtime/lease.h"
#include "geometry/topology/topology.h"

namespace penumbra::internal {

/// The sum of the cross products of a vertex's faces: along its normal, and twice their area long where they are flat.
template <class T>
PENUMBRA_HD Vec3<T> area_normal(const MeshView<T>& mesh, const TopologyView& topology, int64_t vertex) {
  const Span<const int32_t> vertices = corner_vertices(mesh.faces);
  const Span<const int32_t> corners = topology.corners_of(vertex);
  const Vec3<T> centre = mesh.positions[vertex];
  Vec3<T> sum{};
  for (int64_t i = 0; i < corners.size(); ++i) {
    sum += cross(mesh.positions[vertices[next_corner(corners[i])]] - centre,
                 mesh.positions[vertices[previous_corner(corners[i])]] - centre);
  }
  return sum;
}

/// Writes a normal a vertex: zero where it has no faces, or where they cancel. `topology` is the mesh's.
template <class T>
void vertex_normals(const Device& device, MeshView<T> mesh, const TopologyView& topology, Out<Vec3<T>> normals);

template <class T>
void vertex_normals_backward(const Device& device, MeshView<T> mesh, const TopologyView& topology,
                             In<Vec3<T>> grad_normals, Out<Vec3<T>> grad_positions, Scratch& scratch);

}  // namespace penumbra::internal
