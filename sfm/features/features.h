// SIFT features (Lowe 2004), with RootSIFT descriptors (Arandjelovic and Zisserman 2012). Both back ends give the same
// bytes.
#pragma once

#include "penumbra/buffer.h"
#include "penumbra/image.h"
#include "penumbra/scratch.h"
#include "penumbra/vec.h"

namespace penumbra::internal {

/// Positions in a photo are measured from its centre, in units of which its longer side has this many.
constexpr double photo_side = 1000;
/// A photo keeps its strongest.
constexpr int most_features = 6144;
/// Features are sought in a copy of the photo that is enlarged twice, or to this many pixels.
constexpr int64_t searched_pixels = 6'500'000;

struct Keypoint {
  Vec2f position;
  /// Its length is the scale, and its direction the orientation.
  Vec2f frame;
};

struct alignas(16) Descriptor {
  static constexpr int size = 128;
  /// With this length, and no value above 127, a dot product fits in 16 bits.
  static constexpr int length = 250;
  uint8_t values[size];
};

/// A photo's brightness, in blocks of `reduction` pixels a side.
struct GreyPhoto {
  Image8 pixels;
  int width = 0, height = 0;
  int reduction = 1;

  /// By how much `pixels` are enlarged for the search.
  [[nodiscard]] double enlargement() const;
  /// The width of the finest detail that features follow, in the units of positions.
  [[nodiscard]] double detail() const;
};

/// Fills both arrays, of `most_features` elements, from the strongest feature on. What is left over is zero.
void find_features(const Device& device, const GreyPhoto& photo, Span<Keypoint> keypoints, Span<Descriptor> descriptors,
                   Scratch& scratch);

}  // namespace penumbra::internal
