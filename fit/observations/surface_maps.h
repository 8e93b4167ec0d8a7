// The fitted views' depth and normal maps. They count only where the mask shows the object: a depth camera also
// measures the background.
#pragma once

#include "fit/observations/capture.h"

namespace penumbra::internal {

/// For each fitted view, the stride that leaves a few pixels for each `detail` of the frame, and a bounded number in
/// all.
std::vector<int> map_strides(const Capture& capture, const Frame& frame, float detail);

/// The maps on the device, cropped to the working ball and thinned to every `stride`th pixel. Averaging would mix the
/// two sides of an occlusion.
struct SurfaceMaps {
  std::vector<Camera> cameras;
  Extent extent;
  Buffer<Projection<float>> projections;
  /// As in SurfaceTarget; empty unless wanted.
  Buffer<Rgba8> normals;
  Buffer<float> depths;

  SurfaceMaps(const Capture& capture, const Frame& frame, const std::vector<int>& strides, const Evidence& wanted);
};

/// Up to about `count` points in the world, spread evenly over the depth maps' pixels, in a random order.
std::vector<Vec3d> depth_points(const std::vector<SeenView>& views, size_t count);

}  // namespace penumbra::internal
