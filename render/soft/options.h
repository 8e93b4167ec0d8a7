// The choices of the soft rasterizer (Liu, Li, Chen and Li, Soft Rasterizer, 2019).
//
// Face j covers a pixel by D_j = sigmoid(+-d^2 / sigma), + inside the face and - outside. It is left out of a pixel
// that lies outside it with D_j <= 1e-4, or further from its bounding box than a Euclidean distance with that D_j.
#pragma once

#include <optional>

namespace penumbra::internal {

enum class SoftDistance {
  /// d is the distance to the face's outline.
  euclidean,
  /// d is the smallest screen weight. A face cut by the near or far plane has none, and uses `euclidean`.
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
  /// those of a ball about the origin that holds the mesh with room to spare.
  softmax,
  /// The nearest face that contains the pixel; the lowest on a tie.
  hard
};

enum class SoftTexture {
  /// A color a vertex.
  vertex,
  /// `resolution` squared texels a face. With weights c, i = floor(c_0 R) and j = floor(c_1 R), the texel is jR + i
  /// in the lower half of that cell and (R - 1 - j) R + (R - 1 - i) in the upper.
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
  /// False mixes colors by screen weights, as the published kernel does.
  bool perspective_correct = true;
};

/// Throws ArgumentError unless sigma, gamma and the resolution are positive and finite.
void validate(const SoftOptions& options);

}  // namespace penumbra::internal
