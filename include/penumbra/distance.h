// Squared distances between points and solid triangles, and their gradients (as in PyTorch3D; Ravi et al. 2020).
//
// A search builds a tree, and gives the same bits as trying every pair, on both back ends; the lowest row wins a tie.
// A backward pass takes the rows that the search found, and differentiates those pairs alone.
#pragma once

#include "penumbra/mesh.h"
#include "penumbra/scratch.h"

namespace penumbra {

/// One entry for each query. A query that is not finite, or has nothing to find, gets row -1 and infinity.
struct Nearest {
  Span<float> squared_distances;
  Span<int32_t> rows;
};

template <class T = float>
struct DistanceGradients {
  Span<Vec3<T>> points;
  Span<Vec3<T>> positions;
};

/// The nearest face to each point.
void point_mesh_distance(const Device& device, In<Vec3f> points, MeshView<float> mesh, const Nearest& nearest,
                         Scratch& scratch);

template <class T = float>
void point_mesh_distance_backward(const Device& device, In<Vec3<T>> points, MeshView<T> mesh, In<int32_t> rows,
                                  In<T> grad_squared_distances, const DistanceGradients<T>& gradients,
                                  Scratch& scratch);

/// The nearest point to each face.
void mesh_point_distance(const Device& device, In<Vec3f> points, MeshView<float> mesh, const Nearest& nearest,
                         Scratch& scratch);

/// Both of those at once, which is faster.
void mutual_distances(const Device& device, In<Vec3f> points, MeshView<float> mesh, const Nearest& faces_of_points,
                      const Nearest& points_of_faces, Scratch& scratch);

template <class T = float>
void mesh_point_distance_backward(const Device& device, In<Vec3<T>> points, MeshView<T> mesh, In<int32_t> rows,
                                  In<T> grad_squared_distances, const DistanceGradients<T>& gradients,
                                  Scratch& scratch);

}  // namespace penumbra
