// Superpixels of a photo, by differentiable SLIC. A photo has three or four channels, of which the first three are
// sRGB.
#pragma once

#include <array>

#include "segment/superpixels/connected_labels.h"
#include "segment/superpixels/slic.h"

namespace penumbra::internal {

/// L, a, b, x and y.
constexpr int feature_count = 5;

/// What each feature is multiplied by, with positions counted in cells. In the default, a cell's width counts as much
/// as 10 units of Lab, as Achanta et al. advise.
using FeatureWeights = std::array<float, feature_count>;
constexpr FeatureWeights default_feature_weights{0.25F, 0.25F, 0.25F, 2.5F, 2.5F};

/// Each pixel's cell, when a picture is cut evenly into columns and rows.
std::vector<int32_t> regular_homes(int width, int height, int columns, int rows);

/// Where SLIC left the centres. They can label the photo at any multiple of its size.
class Superpixels {
 public:
  Superpixels() = default;
  /// Makes about `count` of them, and at most one a pixel.
  Superpixels(const Device& device, const Image8& photo, int count,
              const FeatureWeights& weights = default_feature_weights);

  /// Connected labels for `photo`, which is the constructor's, or `factor` times as large as in blocks.h.
  [[nodiscard]] Labels labels(const Image8& photo, int factor = 1, int threads = 1) const;

 private:
  SuperpixelShape shape_;
  int width_ = 0;
  int height_ = 0;
  FeatureWeights weights_{};
  std::vector<float> centres_;
};

/// A photo and what is known of it: in `targets`, 255 is the object, 0 the background and anything else unknown.
struct LabelledPhoto {
  const Image8* photo;
  const Image8* targets;
};

/// Learns weights under which about `count` superpixels a photo seldom mix object and background, by gradient descent
/// through SLIC. The weights of color and of position keep their overall sizes, so superpixels stay as compact.
FeatureWeights learn_feature_weights(const Device& device, const std::vector<LabelledPhoto>& examples, int count);

}  // namespace penumbra::internal
