// The soft rasterizer (Liu, Li, Chen and Li, Soft Rasterizer, 2019): every face covers every pixel to some degree, so
// the picture is a smooth function of the mesh.
//
// Face j covers a pixel by D_j = sigmoid(+-d^2 / sigma), + inside the face and - outside. It is left out of a pixel
// that lies outside it with D_j <= 1e-4, or further from its bounding box than a Euclidean distance with that D_j.
// There is no cap on the faces of a pixel. Faces are cut at the near and far planes. The picture does not depend on the
// order of the faces, ties apart. It is all NaN if a corner of a face is not finite.
#pragma once

#include <optional>

#include "penumbra/rasterize.h"

namespace penumbra {

enum class SoftDistance {
  /// d is the distance to the face's outline.
  euclidean,
  /// d is the smallest screen-space barycentric coordinate. A face cut by the near or far plane has none, and uses
  /// `euclidean`.
  barycentric,
  /// D is 1 inside the face and 0 outside.
  hard
};

enum class SoftAlpha {
  /// 1 - prod(1 - D_j). It is 0.75 along an edge that two faces of an open sheet share.
  product,
  /// 1 inside any face, and elsewhere twice the largest D_j.
  seamless,
  /// sum(D_j) over the number of faces.
  sum,
  /// 1 inside any face, else 0.
  hard
};

enum class SoftBlend {
  /// The mean of the faces' colors weighted by D_j exp(n_j / gamma), and of the background weighted by
  /// exp(0.002 / gamma), where n_j = (far - z_j) / (far - near). For a camera with no far plane, this near and far are
  /// about twice the diameter of the view's vertices apart, and centred on their mean; the gradients include that.
  softmax,
  /// The nearest face that contains the pixel; the lowest on a tie.
  hard
};

enum class SoftTexture {
  /// A color a vertex.
  vertex,
  /// `resolution` squared texels a face. With barycentric coordinates c, i = floor(c_0 R) and j = floor(c_1 R), the
  /// texel is jR + i in the lower half of that cell and (R - 1 - j) R + (R - 1 - i) in the upper.
  surface
};

enum class SoftSides {
  both,
  /// Back faces give no color. They still count for alpha.
  front
};

struct SoftOptions {
  SoftDistance distance = SoftDistance::euclidean;
  SoftAlpha alpha = SoftAlpha::product;
  SoftBlend blend = SoftBlend::softmax;
  SoftTexture texture = SoftTexture::vertex;
  SoftSides sides = SoftSides::both;
  /// The unit of Euclidean distance, in pixels. Without it, half the shorter side of each image.
  std::optional<double> unit = std::nullopt;
  /// How far outlines are blurred. Positive.
  double sigma = 1e-5;
  /// How far colors mix through depth. Positive.
  double gamma = 1e-4;
  int resolution = 1;
  /// False mixes colors by screen-space barycentric coordinates, as the published kernel does.
  bool perspective_correct = true;
};

template <class T = float>
struct SoftPaint {
  /// One a vertex, or `resolution` squared a face; or that many for each view. Empty draws alpha alone.
  Span<const Vec3<T>> colors;
  Vec3<T> background{};
};

/// Any may be empty, but not all. Color and depth need a paint with colors.
template <class T = float>
struct SoftImages {
  Images<T> alpha;
  Images<Vec3<T>> color;
  /// The faces' camera z, blended as their colors are, and 0 where there is none.
  Images<T> depth;
};

/// An empty one is zero.
template <class T = float>
struct SoftImageGradients {
  Images<const T> alpha;
  Images<const Vec3<T>> color;
};

template <class T = float>
struct SoftGradients {
  Span<Vec3<T>> positions;
  Span<Vec3<T>> colors;
  /// As DrawingGradients has them.
  Span<Vec4<T>> cameras{};
};

/// Writes every pixel of the images. A pixel takes 8 bytes of scratch, 44 with color and 52 with depth.
template <class T = float>
void soft_rasterize(const Device& device, const Drawing<T>& drawing, const SoftPaint<T>& paint,
                    const SoftImages<T>& images, Scratch& scratch, const SoftOptions& options = {});

/// The exact derivative. It draws the picture again, so nothing need be kept from the forward pass.
template <class T = float>
void soft_rasterize_backward(const Device& device, const Drawing<T>& drawing, const SoftPaint<T>& paint,
                             const SoftImageGradients<T>& grad_images, const SoftGradients<T>& gradients,
                             Scratch& scratch, const SoftOptions& options = {});

}  // namespace penumbra
