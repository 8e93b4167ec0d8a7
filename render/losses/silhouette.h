// Silhouettes and their edge gradient, from contour edges alone.
//
// The number of faces over a pixel changes only across an edge whose faces lie on the same side of it in the image,
// or that has one face. Marking where such edges cross each row, and summing along the row, gives exactly the hard
// rasterizer's mask with no depth test and no work for the interior. The outermost crossing between a covered and an
// empty pixel is the outline, to a fraction of a pixel whatever the size of the triangles.
//
// Any triangle soup will do. A face with a corner behind the camera or outside the guard band is not drawn, and near
// and far are not applied: where that matters, use ImageLoss.
#pragma once

#include "compute/algorithm/fixed_sum.h"
#include "geometry/camera/camera.h"
#include "geometry/topology/topology.h"

namespace penumbra::internal {

/// The cost of covering a pixel whose mask value is t is 1 - 2 t, which makes the total the squared error less a
/// constant. It is stored times this, and is 0 where nothing is known.
constexpr int full_cost = 127;

PENUMBRA_HD inline int8_t coverage_cost(uint8_t mask) {
  return static_cast<int8_t>(std::rint(full_cost - static_cast<float>(mask) * (2.0F * full_cost / 255)));
}

/// The costs that a view's silhouette covers: the negative ones, negated, and the positive ones.
struct Overlap {
  int64_t inside, outside;
};

struct SilhouetteTarget {
  /// The width is a multiple of 32. Camera k uses image k modulo their number.
  Images<const int8_t> costs;
  /// A factor of at most about 1 on each image's gradient; empty for all 1.
  Span<const float> weights;
};

/// Gradients of the sum over views of weight * (outside - inside) / full_cost, the costs being linear between pixels.
struct SilhouetteGradients {
  Span<Vec3f> positions;
  /// Three rows a camera: by the 3 x 4 matrix of an affine map, at the identity, of the mesh as that camera sees it.
  Span<Vec4f> transforms;
  float factor = 1;
};

class Silhouette {
 public:
  /// `extent` has one image a camera. `pixels_per_unit` is about how far a unit step moves a vertex in an image.
  Silhouette(const Device& device, Extent extent, float pixels_per_unit);

  /// Makes room for a mesh of this size. Allocates.
  void reserve(const Device& device, int64_t vertices, int64_t faces);

  /// Draws the silhouettes, writes one Overlap a camera, and adds the gradients that are wanted.
  void compare(const Device& device, MeshView<float> mesh, Span<const Edge> edges,
               Span<const Projection<float>> cameras, const SilhouetteTarget& target, Span<Overlap> overlaps,
               const SilhouetteGradients& gradients) const;

  /// The last silhouettes, 32 pixels a word from the lowest bit. Bits past a camera's own image mean nothing.
  [[nodiscard]] Images<const uint32_t> covered() const { return covered_.images(words_); }

 private:
  Extent words_;
  float bound_;
  Buffer<uint32_t> covered_;
  /// The GPU's scratch; CPU threads keep their own.
  Buffer<int32_t> steps_;
  Buffer<Vec4<uint32_t>> claims_;
  Buffer<uint8_t> marked_;
  Buffer<uint16_t> facings_;
  FixedSums position_sums_;
  FixedSums transform_sums_;
};

}  // namespace penumbra::internal
