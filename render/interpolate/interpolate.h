// Vertex attributes across the faces of a rasterized image. T is float or double.
#pragma once

#include "render/raster/rasterizer.h"

namespace penumbra::internal {

template <class T>
struct VertexAttributes {
  /// Need not be the faces that were drawn: UVs have their own.
  Span<const Face> faces;
  /// [vertices, channels]
  Span<const T> values;
  int channels = 1;
};

/// Writes [views, height, width, channels], with 0 on the background.
template <class T>
void interpolate(const Device& device, Images<const Fragment<T>> fragments, const VertexAttributes<T>& attributes,
                 Span<T> out);

/// Adds the gradients by the attributes and by the fragments' (u, v, depth). `sums` is scratch, a sum for each value.
template <class T>
void interpolate_backward(const Device& device, Images<const Fragment<T>> fragments,
                          const VertexAttributes<T>& attributes, Span<const T> grad_out, const FixedSums& sums,
                          Span<T> grad_values, Images<Vec3<T>> grad_fragments);

}  // namespace penumbra::internal
