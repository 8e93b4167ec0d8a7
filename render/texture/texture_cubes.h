// Texture cubes (Kato, Ushiku and Harada, Neural 3D Mesh Renderer, 2018): colors that need no UVs.
//
// Each face owns side x side x side colors, [faces, side, side, side]. A pixel's color is the trilinear sample at its
// three perspective-correct weights times (side - 1).
#pragma once

#include "compute/algorithm/fixed_sum.h"
#include "render/raster/rasterizer.h"

namespace penumbra::internal {

class TextureCubes {
 public:
  /// Holds the memory for the backward pass. Throws Error unless `side` is positive.
  TextureCubes(const Device& device, int64_t faces, int side);

  /// Writes every pixel of `out`; the background is 0.
  void sample(const Device& device, Images<const Fragment<float>> fragments, Span<const Vec3f> cubes,
              Images<Vec3f> out) const;

  void sample_backward(const Device& device, Images<const Fragment<float>> fragments, Images<const Vec3f> grad_color,
                       Span<Vec3f> grad_cubes) const;

 private:
  int side_;
  FixedSums sums_;
};

}  // namespace penumbra::internal
