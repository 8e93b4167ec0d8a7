// What is known of the photos before any is placed.
#pragma once

#include "sfm/features/features.h"

namespace penumbra::internal {

/// A camera at one zoom, which some photos share.
struct LensGuess {
  /// In the units of positions.
  double focal = 1.2 * photo_side;
  /// EXIF gave the focal length.
  bool is_stated = false;
  /// Its photos have one shape, and so one principal point.
  bool is_uniform = true;
};

struct FeaturePhoto {
  std::vector<Keypoint> keypoints;
  /// As GreyPhoto has it. Errors are measured in these, which are pixels unless the photo is large.
  double detail = 1;
  int lens = 0;

  /// How far off a keypoint may be, beside the finest.
  [[nodiscard]] double deviation(int keypoint) const {
    constexpr double scales_per_pixel = 3;
    return std::sqrt(detail * detail +
                     squared_length(keypoints[keypoint].frame) / (scales_per_pixel * scales_per_pixel));
  }
};

struct FeatureSet {
  std::vector<FeaturePhoto> photos;
  std::vector<LensGuess> lenses;

  [[nodiscard]] int size() const { return static_cast<int>(photos.size()); }
};

}  // namespace penumbra::internal
