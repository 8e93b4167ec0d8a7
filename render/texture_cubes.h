// Texture cubes (Kato, Ushiku and Harada, Neural 3D Mesh Renderer, 2018): colours that need no UVs.
//
// Each face owns side x side x side colours, [faces, side, side, side]. A pixel's colour is the trilinear sample at its
// three perspective-correct weights times (side - 1).
#pragma once

#include "compute/fixed_sum.h"
#include "render/rasterizer.h"

namespace penumbra {

class TextureCubes {
 public:
  /// Holds the memory for the backward pass. Throws Error unless `side` is positive.
  TextureCubes(const Device& device, int64_t faces, int side);

  /// Writes every pixel of `out`; the background is 0.
  void sample(const Device& device, Images<const Fragment<float>> fragments, Span<const Vec3f> cubes,
              Images<Vec3f> out) const;

  void sample_backward(const Device& device, Images<const Fragment<float>> fragments, Images<const Vec3f> by_colour,
                       Span<Vec3f> by_cubes) const;

 private:
  int side_;
  FixedSums sums_;
};

}  // namespace penumbra
