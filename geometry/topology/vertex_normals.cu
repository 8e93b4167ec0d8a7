#include "geometry/topology/vertex_normals.h"

#include "compute/kernel/for_each.cuh"
#include "compute/runtime/arguments.h"

namespace penumbra::internal {
namespace {

template <class T>
struct UnitNormals {
  MeshView<T> mesh;
  TopologyView topology;
  Span<Vec3<T>> normals;
  PENUMBRA_HD void operator()(int64_t vertex) const {
    normals[vertex] = normalized(area_normal(mesh, topology, vertex));
  }
};

/// From the gradient by a unit normal to the gradient by the sum that was normalised.
template <class T>
struct UnitNormalsBackward {
  MeshView<T> mesh;
  TopologyView topology;
  Span<const Vec3<T>> grad_normals;
  Span<Vec3<T>> grad_sums;

  PENUMBRA_HD void operator()(int64_t vertex) const {
    const Vec3<T> sum = area_normal(mesh, topology, vertex);
    const T norm = length(sum);
    const Vec3<T> normal = normalized(sum);
    const Vec3<T> grad = grad_normals[vertex];
    grad_sums[vertex] = norm > 0 ? (grad - normal * dot(normal, grad)) * (1 / norm) : Vec3<T>{};
  }
};

/// A face's cross product went into the sums of its three vertices.
template <class T>
struct AreaNormalsBackward {
  MeshView<T> mesh;
  TopologyView topology;
  Span<const Vec3<T>> grad_sums;
  Span<Vec3<T>> grad_positions;

  PENUMBRA_HD void operator()(int64_t vertex) const {
    const Span<const int32_t> vertices = corner_vertices(mesh.faces);
    const Span<const int32_t> corners = topology.corners_of(vertex);
    Vec3<T> grad{};
    for (int64_t i = 0; i < corners.size(); ++i) {
      const int32_t next = vertices[next_corner(corners[i])];
      const int32_t previous = vertices[previous_corner(corners[i])];
      grad += cross(mesh.positions[next] - mesh.positions[previous],
                    grad_sums[vertex] + grad_sums[next] + grad_sums[previous]);
    }
    grad_positions[vertex] += grad;
  }
};

}  // namespace

template <class T>
void vertex_normals(const Device& device, MeshView<T> mesh, const TopologyView& topology, Out<Vec3<T>> normals) {
  require_size("normals", normals.size(), mesh.positions.size());
  for_each(device, "vertex normals", normals.size(), UnitNormals<T>{mesh, topology, normals});
}

template <class T>
void vertex_normals_backward(const Device& device, MeshView<T> mesh, const TopologyView& topology,
                             In<Vec3<T>> grad_normals, Out<Vec3<T>> grad_positions, Scratch& scratch) {
  require_size("grad_normals", grad_normals.size(), mesh.positions.size());
  require_size_or_none("grad_positions", grad_positions.size(), mesh.positions.size());
  const int64_t count = grad_positions.size();
  Lease lease(device, scratch);
  const Span<Vec3<T>> grad_sums = lease.take<Vec3<T>>(count);
  for_each(device, "vertex normals backward: unit", count,
           UnitNormalsBackward<T>{mesh, topology, grad_normals, grad_sums});
  for_each(device, "vertex normals backward: faces", count,
           AreaNormalsBackward<T>{mesh, topology, grad_sums, grad_positions});
}

template decltype(vertex_normals<float>) vertex_normals<float>;
template decltype(vertex_normals<double>) vertex_normals<double>;
template decltype(vertex_normals_backward<float>) vertex_normals_backward<float>;
template decltype(vertex_normals_backward<double>) vertex_normals_backward<double>;

}  // namespace penumbra::internal
