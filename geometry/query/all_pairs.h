// The squared distance from every point to every face, as [points, faces]. T is float or double.
#pragma once

#include "penumbra/distance.h"

namespace penumbra::internal {

template <class T>
void all_pairs(const Device& device, In<Vec3<T>> points, MeshView<T> mesh, Out<T> squared_distances, Scratch& scratch);

template <class T>
void all_pairs_backward(const Device& device, In<Vec3<T>> points, MeshView<T> mesh, In<T> grad_squared_distances,
                        const DistanceGradients<T>& gradients, Scratch& scratch);

}  // namespace penumbra::internal
