// The zero level of a grid as a mesh: marching cubes (Lorensen and Cline 1987).
#pragma once

#include "geometry/mesh/device_mesh.h"

namespace penumbra::internal {

PENUMBRA_HD inline Vec3i step_along(int axis) { return {axis == 0, axis == 1, axis == 2}; }

/// Where the samples of a grid lie. Values are stored as [z, y, x].
struct Lattice {
  /// Samples along x, y and z.
  Vec3i size{};
  /// The position of sample (0, 0, 0).
  Vec3f origin{};
  float spacing = 1;

  [[nodiscard]] PENUMBRA_HD int64_t samples() const { return int64_t{size.x} * size.y * size.z; }
  /// The samples as a batch of images, for launches that need their coordinates.
  [[nodiscard]] Extent extent() const { return {size.z, size.y, size.x}; }
  [[nodiscard]] PENUMBRA_HD int64_t index(Vec3i sample) const {
    return (int64_t{sample.z} * size.y + sample.y) * size.x + sample.x;
  }
  [[nodiscard]] PENUMBRA_HD Vec3i sample(int64_t index) const {
    const int64_t row = index / size.x;
    return cast<int32_t>(Vec3<int64_t>{index % size.x, row % size.y, row / size.y});
  }
  [[nodiscard]] PENUMBRA_HD bool contains(Vec3i sample) const {
    return sample.x >= 0 && sample.y >= 0 && sample.z >= 0 && sample.x < size.x && sample.y < size.y &&
           sample.z < size.z;
  }
  [[nodiscard]] PENUMBRA_HD Vec3f position(Vec3i sample) const { return origin + cast<float>(sample) * spacing; }
};

/// A surface, and what its backward pass needs.
struct Isosurface {
  DeviceMesh mesh;
  /// For each vertex, the lower sample of the lattice edge that it lies on, and in w that edge's axis.
  Buffer<Vec4i> edges;
  /// The signs of the samples, and the number of the first vertex of each word of them.
  Buffer<uint32_t> inside_bits;
  Buffer<uint32_t> starts;
};

/// Negative values are inside; zero, NaN and all beyond the lattice are outside, so a solid that reaches the border is
/// capped half a cell past it. The mesh is closed, manifold and faces outwards for any values, and is empty if none is
/// negative. Inside samples that meet across the diagonal of a cell's side are joined. Allocates and waits.
Isosurface extract_isosurface(const Device& device, const Lattice& lattice, Span<const float> values);

/// Adds into `grad_values`. `surface` is what `extract_isosurface` made of these values.
void isosurface_backward(const Device& device, const Lattice& lattice, Span<const float> values,
                         const Isosurface& surface, Span<const Vec3f> grad_positions, Span<float> grad_values);

}  // namespace penumbra::internal
