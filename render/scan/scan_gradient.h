// The scan gradient (Kato, Ushiku and Harada, Neural 3D Mesh Renderer, 2018): an estimate for moving edges that reaches
// across the whole image, so it pulls a shape toward a target that it does not yet overlap. It is not a derivative.
//
// Along each row and column that an edge crosses, every pixel that would gain from the edge sweeping over it pulls the
// edge's two ends, by that gain over how far each would have to move. An edge with an end behind the near plane gets
// nothing. The same input gives the same bits on every run.
#pragma once

#include "compute/algorithm/fixed_sum.h"
#include "render/raster/rasterizer.h"

namespace penumbra::internal {

/// A picture as the hard rasterizer drew it.
struct ScanScene {
  MeshView<float> mesh;
  Span<const Projection<float>> cameras;
  Images<const Fragment<float>> fragments;
  /// Added to every distance, in half the image's shorter side. Positive. It bounds the pull of a pixel right next to
  /// an edge.
  float least_distance = 1e-4F;
};

class ScanGradient {
 public:
  /// Holds the memory for a mesh and images of up to these sizes.
  ScanGradient(const Device& device, Extent extent, int64_t vertices, int64_t faces);

  /// For the mask: 1 where a pixel shows a face, else 0. Adds `factor` times the estimate to `grad_positions`.
  void backward(const Device& device, const ScanScene& scene, Images<const float> grad_mask, Span<Vec3f> grad_positions,
                double factor = 1) const;

  /// For any RGBA image made from the fragments.
  void backward(const Device& device, const ScanScene& scene, Images<const Vec4f> image, Images<const Vec4f> grad_image,
                Span<Vec3f> grad_positions, double factor = 1) const;

 private:
  template <class Picture>
  void scan(const Device& device, const ScanScene& scene, const Picture& picture, Span<Vec3f> grad_positions,
            double factor) const;

  /// A bit for each pixel that can pull an edge outward, by rows and again by columns; one for each
  /// line that has any; one for each face shown; and the largest sizes in the image and its gradient.
  Buffer<uint32_t> bits_;
  FixedSums sums_;
};

}  // namespace penumbra::internal
