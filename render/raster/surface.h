// Where a pixel's ray meets a face, and how that moves with the face. One formula in clip coordinates serves every
// face, also one with corners behind the camera.
#pragma once

#include "render/raster/coverage.h"

namespace penumbra::internal {

template <class T>
struct SurfacePoint {
  /// Perspective-correct, in [0, 1], and adding up to 1. Snapping can give a face a centre that lies just outside it;
  /// the weights are then those of a point on its outline.
  Vec3<T> weights;
  /// Camera z, or in clip space w.
  T depth;

  SurfacePoint() = default;

  template <class Camera, class Vertex>
  PENUMBRA_HD SurfacePoint(const Camera& camera, Span<const Vertex> positions, const Face& face, int x, int y)
      : SurfacePoint(camera, positions[face.x], positions[face.y], positions[face.z], x, y) {}

  template <class Camera, class Vertex>
  PENUMBRA_HD SurfacePoint(const Camera& camera, const Vertex& a, const Vertex& b, const Vertex& c, int x, int y)
      : pixel_{static_cast<T>(x), static_cast<T>(y)} {
    unrolled<3>([&](int k) {
      const Vec4<T> clip = to_clip(camera, k == 0 ? a : k == 1 ? b : c);
      arms_[k] = {std::fma(-pixel_.x, clip.w, clip.x), std::fma(-pixel_.y, clip.w, clip.y)};
      depths_[k] = std::is_same_v<Camera, ClipWindow> ? clip.w : clip.z;
    });
    areas_ = {cross(arms_[1], arms_[2]), cross(arms_[2], arms_[0]), cross(arms_[0], arms_[1])};
    const Vec3<T> inside = max(area() < 0 ? -areas_ : areas_, Vec3<T>{});
    const T inverse_total = 1 / (inside.x + inside.y + inside.z);
    weights = std::isfinite(inverse_total) ? inside * inverse_total : Vec3<T>{1, 1, 1} / T(3);
    depth = std::fma(weights.y, depths_.y - depths_.x, std::fma(weights.z, depths_.z - depths_.x, depths_.x));
  }

  /// How a quantity with these values at the corners changes from this pixel to the next, along x and y.
  template <class Camera>
  [[nodiscard]] PENUMBRA_HD Vec2<T> slope(const Camera& camera, const Vec3<T>& values) const {
    const Vec2<T> first = arms_[1] - arms_[0];
    const Vec2<T> second = arms_[2] - arms_[0];
    const Vec2<T> turned = second * (values.y - values.x) - first * (values.z - values.x);
    // A face thinner than the snapping grid is as good as edge-on, and its slopes are held at that thickness.
    const T w = camera.orthographic ? T(1) : depth;
    const T reach = max(std::fabs(first.x) + std::fabs(first.y), std::fabs(second.x) + std::fabs(second.y));
    const T size = max(std::fabs(area()), reach * w / subpixels);
    return size > 0 ? Vec2<T>{turned.y, -turned.x} * ((area() < 0 ? -w : w) / size) : Vec2<T>{};
  }

  [[nodiscard]] PENUMBRA_HD Vec2<T> depth_slope(const Projection<T>& camera) const { return slope(camera, depths_); }

  /// The gradient by the surface point that the pixel sees; corner k receives weights[k] times it. `grad_motion` is a
  /// further gradient by that point's position in the image.
  template <class Camera>
  [[nodiscard]] PENUMBRA_HD auto backward(const Camera& camera, const Vec3<T>& grad_weights, T grad_depth,
                                          const Vec2<T>& grad_motion = {}) const {
    const T inverse_w = camera.orthographic ? T(1) : 1 / depth;
    const Vec2<T> grad_arm = (grad_motion - slope(camera, scale_add(grad_depth, depths_, grad_weights))) * inverse_w;
    return to_clip_backward(camera, {grad_arm.x, grad_arm.y, grad_depth, -dot(grad_arm, pixel_)});
  }

  /// The slopes of the second weight, and then of the third.
  template <class Camera>
  [[nodiscard]] PENUMBRA_HD Vec4<T> weight_slopes(const Camera& camera) const {
    const Vec2<T> u = slope(camera, {0, 1, 0});
    const Vec2<T> v = slope(camera, {0, 0, 1});
    return {u.x, u.y, v.x, v.y};
  }

  /// Calls `use(k, Vec4<T>)` with the gradient by `to_clip` of each corner.
  template <class Camera, class Use>
  PENUMBRA_HD void weight_slopes_backward(const Camera& camera, const Vec4<T>& gradient, const Use& use) const {
    const T inverse_w = camera.orthographic ? T(1) : 1 / depth;
    const Vec4<T> slopes = weight_slopes(camera);
    const Vec2<T> u{slopes.x, slopes.y};
    const Vec2<T> v{slopes.z, slopes.w};
    // Moving the point nearer, or along the slope of w, scales both slopes alike; moving one corner also shears them.
    const T scaling = dot(gradient, slopes) * inverse_w;
    const Vec2<T> receding = camera.orthographic ? Vec2<T>{} : slope(camera, depths_) * (scaling * inverse_w);
    unrolled<3>([&](int k) {
      const Vec2<T> own = k == 0 ? -(u + v) : k == 1 ? u : v;
      const Vec2<T> shear =
          u * dot(own, Vec2<T>{gradient.x, gradient.y}) + v * dot(own, Vec2<T>{gradient.z, gradient.w});
      const Vec2<T> grad_arm = -(receding * weights[k] + shear * inverse_w);
      use(k, Vec4<T>{grad_arm.x, grad_arm.y, 0, scaling * weights[k] - dot(grad_arm, pixel_)});
    });
  }

  /// Which neighbouring pixels the face also covers: bits 0 to 3 for left, right, up and down.
  [[nodiscard]] PENUMBRA_HD unsigned neighbours_reached(const Projection<T>& camera) const {
    const Vec3<T> w = camera.orthographic ? Vec3<T>{1, 1, 1} : depths_;
    const T sign = area() < 0 ? -1 : 1;
    unsigned missed = 0;
    for (int k = 0; k < 3; ++k) {
      const int next = (k + 1) % 3;
      const int last = (k + 2) % 3;
      const Vec2<T> side = scale_add(w[next], arms_[last], arms_[next] * -w[last]) * sign;
      const T room = areas_[k] * sign;
      missed |= (room <= -side.y ? 1U : 0U) | (room <= side.y ? 2U : 0U) | (room <= side.x ? 4U : 0U) |
                (room <= -side.x ? 8U : 0U);
    }
    return missed ^ 15U;
  }

 private:
  [[nodiscard]] PENUMBRA_HD T area() const { return areas_.x + areas_.y + areas_.z; }

  Vec2<T> pixel_;
  /// From the ray to each corner, in pixels times w.
  Vec2<T> arms_[3];
  Vec3<T> depths_;
  Vec3<T> areas_;
};

}  // namespace penumbra::internal
