// Some views' photos on the device: grey, cropped to the working ball, and at several sizes.
#pragma once

#include "fit/observations/capture.h"

namespace penumbra::internal {

struct PhotoLevel {
  /// In the working frame.
  std::vector<Camera> cameras;
  Extent extent;
  Buffer<Projection<float>> projections;
  /// 0 where a pixel is ignored, or outside the mask.
  Buffer<uint8_t> bytes;
  /// The usual width of a pixel at the object.
  float pixel;

  [[nodiscard]] Images<const uint8_t> greys() const { return bytes.images(extent); }
};

struct PhotoViews {
  /// The views' numbers in the scene. One without a photo, or that looks away from the ball, is not among them.
  std::vector<int> views;
  /// For each, the part of its photo that the first level shows, and the factor by which that is reduced.
  struct Window {
    PixelBox box;
    int reduce;
  };
  std::vector<Window> windows;
  /// Each has half the pixels a side of the one before. Empty if there are no views.
  std::vector<PhotoLevel> levels;
  /// No masks have taken them out.
  bool has_backgrounds = false;

  /// The first level has at most about `most_pixels` in a view, and a bounded number in all.
  PhotoViews(const Capture& capture, const std::vector<int>& wanted, const Frame& frame, double most_pixels = INFINITY);

  /// The first level as sRGB, with an alpha of 0 where its grey is 0.
  [[nodiscard]] Buffer<Rgba8> colors(const Capture& capture) const;

  /// Makes unknown, on every level, what lies near a pixel of `level` that has a depth in `before` and none in `after`.
  void ignore_dropped(const Device& device, size_t level, Span<const float> before, Span<const float> after) const;

  /// The level whose pixels are nearest to this width.
  [[nodiscard]] size_t level_for(float pixel) const;

  /// [views, count]: for each view, those that look at the object from the nearest directions, but differ from it and
  /// from each other by about `least_degrees`; -1 for none.
  [[nodiscard]] std::vector<int32_t> neighbours(int count, double least_degrees) const;

  /// Between two views' lines of sight to what the first one shows; 180 if the other does not show that.
  [[nodiscard]] double degrees_between(size_t view, size_t other) const;
};

}  // namespace penumbra::internal
