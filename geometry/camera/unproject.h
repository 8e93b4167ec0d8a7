// From pixels and depths back to points, in kernels.
#pragma once

#include "geometry/camera/camera.h"

namespace penumbra::internal {

/// The width of a pixel at this depth.
PENUMBRA_HD inline float pixel_width(const Projection<float>& camera, float depth) {
  return (camera.orthographic ? 1 : depth) / length(cross(camera.y.xyz(), camera.z.xyz()));
}

/// The point that a camera shows at this pixel and this depth.
PENUMBRA_HD inline Vec3f unproject(const Projection<float>& camera, const Vec2f& pixel, float depth) {
  const float w = camera.orthographic ? 1 : depth;
  return inverse(Mat3f{{camera.x.xyz(), camera.y.xyz(), camera.z.xyz()}}) *
         Vec3f{pixel.x * w - camera.x.w, pixel.y * w - camera.y.w, depth - camera.z.w};
}

/// Whether a point with these clip coordinates is in front of the camera, and at least `margin` pixels inside the
/// centres of its image's outermost pixels.
PENUMBRA_HD inline bool is_in_view(const Projection<float>& camera, const Vec4f& clip, float margin = 0) {
  return (clip.z > camera.near) & (min(clip.x, clip.y) >= margin * clip.w) &
         (clip.x < (static_cast<float>(camera.width - 1) - margin) * clip.w) &
         (clip.y < (static_cast<float>(camera.height - 1) - margin) * clip.w);
}

/// The pixel nearest to a point with these clip coordinates. False if that is not in view.
PENUMBRA_HD inline bool find_pixel(const Projection<float>& camera, const Vec4f& clip, Vec2i& pixel) {
  pixel = is_in_view(camera, clip) ? cast<int32_t>(scale_add(1 / clip.w, Vec2f{clip.x, clip.y}, Vec2f{0.5F, 0.5F}))
                                   : Vec2i{-1, -1};
  return pixel.x >= 0;
}

}  // namespace penumbra::internal
