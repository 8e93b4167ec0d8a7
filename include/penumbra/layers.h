// Several layers of faces or points at each pixel, found in one pass, and their composition.
//
// Layers run from the nearest to the farthest, and the lower number comes first in a tie. Both back ends give the same
// bits.
#pragma once

#include "penumbra/rasterize.h"

namespace penumbra {

/// An image has fewer than 2^31 fragments in all its layers.
inline int most_layers(Extent extent) {
  const int64_t pixels = int64_t{extent.height} * extent.width;
  return static_cast<int>(pixels > 0 ? INT32_MAX / pixels : INT32_MAX);
}

/// `rasterize`, for the nearest `count` faces. `layers` has an image for each camera, `count` times over, and each such
/// batch may be used as the result of `rasterize` is. Unlike peeling, it shows each of the surfaces that coincide.
void rasterize_layers(const Device& device, const Drawing<float>& drawing, int count, ImagesOut<Fragment<float>> layers,
                      Scratch& scratch, Culling culling = Culling::none);

/// Points before cameras, which see each as a disc.
struct PointDrawing {
  Span<const Vec3f> points;
  /// In pixels: one for all, one for each point, or [cameras, points].
  Span<const float> radii;
  Span<const Projection<float>> cameras;
  /// The points are [cameras, points].
  bool per_view = false;
};

/// Arrays of [views, height, width, count].
struct PointLayers {
  Extent extent;
  int count = 1;
  /// The point's row within its view's, or -1.
  Span<int32_t> rows;
  /// Camera z, and the squared distance in pixels from the pixel's centre to the point. 0 where there is none.
  Span<float> depths, squared_distances;
};

/// Finds the nearest points whose discs hold each pixel's centre.
void rasterize_points(const Device& device, const PointDrawing& drawing, const PointLayers& layers, Scratch& scratch);

/// Each pixel keeps its points. Of `layers` only the rows are read, and either given gradient may be empty.
void rasterize_points_backward(const Device& device, const PointDrawing& drawing, const PointLayers& layers,
                               In<float> grad_depths, In<float> grad_squared_distances,
                               const DrawingGradients<float>& gradients, Scratch& scratch);

/// The weight of a layer with alpha a.
enum class Compositing {
  /// a times the product of 1 - a over the layers before it (Porter and Duff 1984).
  over,
  /// a.
  sum,
  /// a over the sum of all, which is taken to be at least 1e-4.
  normalized
};

struct Composition {
  /// [rows, channels]
  Span<const float> values;
  int channels = 1;
  /// [pixels, layers]. A negative row is none.
  Span<const int32_t> rows;
  Span<const float> alphas;
  int layers = 1;
  Compositing mode = Compositing::over;
};

/// Writes [pixels, channels]: the weighted sum of the values that each pixel's layers name.
void composite(const Device& device, const Composition& input, Span<float> image, Scratch& scratch);

/// Adds to the gradients. Either may be empty.
void composite_backward(const Device& device, const Composition& input, In<float> grad_image, Span<float> grad_values,
                        Span<float> grad_alphas, Scratch& scratch);

}  // namespace penumbra
