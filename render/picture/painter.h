// The step of making a picture that differs between rasterizers.
#pragma once

#include <memory>
#include <span>

#include "penumbra/rasterize.h"
#include "penumbra/render.h"
#include "render/shading/staging.h"

namespace penumbra::internal {

class LitStaging;

/// Some views of one size, all with distortion or all without, and the images on the device that they go to. Every
/// pixel is written.
struct PaintJob {
  /// Its cameras may be bands of larger images.
  const Staging* staging = nullptr;
  /// The shorter side of a whole image.
  int shorter_side = 0;
  Images<Fragment<float>> fragments;
  /// 255 is the object.
  Images<uint8_t> mask;
  /// Linear RGB times alpha, and alpha, without the background. Empty if it is not wanted.
  Images<Vec4f> color;
  /// How opaque the background is that the color will go over.
  float background_alpha = 0;
  /// Null unless the color is of `pbr` or `traced` shading.
  const LitStaging* lit = nullptr;
};

/// Replaces a buffer that has fewer than `size` elements. Its values are lost.
template <class T>
void grow(const Device& device, Buffer<T>& buffer, int64_t size) {
  if (buffer.size() >= size) return;
  buffer = {};
  buffer = Buffer<T>(device, size);
}

class Painter {
 public:
  virtual ~Painter() = default;
  /// All of a painter's jobs are of one assembly. It keeps its scratch memory from one to the next.
  virtual void paint(const Device& device, const PaintJob& job) = 0;
};

/// Sample `index` of an odd `count`, from the pixel's centre. They form a rank-1 lattice, an N-rooks pattern with one
/// sample in each of `count` rows and columns, so an edge near either axis shows `count` shades. Sample 0 is the
/// centre.
Vec2d sample_offset(int index, int count);

/// Paints with the hard rasterizer. Fragments and the mask are of pixel centres. Color is the mean of an odd number of
/// samples spread over each pixel.
std::unique_ptr<Painter> hard_painter(int color_samples = RenderOptions{}.samples, Culling culling = Culling::none);

}  // namespace penumbra::internal
