// What takes the place of a Triangle for a face that crosses the near or far plane.
#pragma once

#include "geometry/camera/camera.h"
#include "render/soft/outline.h"

namespace penumbra::internal::soft {

/// The part of a face between the near and far planes. It is in double, because a cut next to the eye lands millions
/// of pixels away. Its barycentric coordinates are homogeneous: they hold for corners behind the camera too.
struct CutFace {
  using Scalar = double;
  static constexpr bool is_cut = true;
  /// Each of two parallel planes adds a corner at most. Spare corners repeat the last one.
  static constexpr int most_corners = 5;

  struct Gradient {
    Vec2d outline[most_corners];
    /// With respect to the (x, y, w) of the face's own corners.
    Vec3d homogeneous[3];
    Vec3d depths;
  };

  Outline<double, most_corners> outline;
  Vec3d depths{};
  double near, far, slack;
  bool front, flat;

  /// Fills this in, and says whether any of the face is left.
  template <class T>
  PENUMBRA_HD bool project(const Projection<T>& camera, const Corners<T>& corners) {
    // With no near plane, a face is cut at this fraction of its greatest depth.
    constexpr double nearest_fraction = 1e-6;
    Mat3d columns{};
    for (int k = 0; k < 3; ++k) {
      clips_[k] = cast<double>(to_clip(camera, corners.at[k]));
      columns[k] = {clips_[k].x, clips_[k].y, clips_[k].w};
      depths[k] = clips_[k].z;
    }
    const bool reaches_eye = !(min(depths.x, min(depths.y, depths.z)) > 0);
    near = max<double>(camera.near, reaches_eye ? nearest_fraction * max(depths.x, max(depths.y, depths.z)) : 0);
    far = camera.far;
    if (is_degenerate(corners) || !cut()) return false;
    Vec2d pixels[most_corners];
    for (int k = 0; k < most_corners; ++k) {
      const Vec4d clip = clip_of(points_[k]);
      pixels[k] = Vec2d{clip.x, clip.y} / clip.w;
    }
    outline = {pixels, 1.0};
    slack = rounding_slack(static_cast<T>(max(camera.width, camera.height)));
    const double volume = determinant(columns);
    flat = !std::isnormal(volume);
    to_weights_ = flat ? Mat3d{} : inverse(transposed(columns));
    front = (volume < 0) != camera.mirrored;
    return true;
  }

  [[nodiscard]] PENUMBRA_HD bool contains(const Vec2d& pixel, double squared) const {
    if (flat) return false;
    const Vec3d coordinates = barycentric(pixel);
    const double total = coordinates.x + coordinates.y + coordinates.z;
    const double depth = dot(coordinates, depths);
    const bool within = depth >= near * total && depth <= far * total;
    return (min(coordinates.x, min(coordinates.y, coordinates.z)) >= 0 && within) || squared <= slack * slack;
  }

  /// In proportion to the perspective-correct barycentric coordinates.
  [[nodiscard]] PENUMBRA_HD Vec3d barycentric(const Vec2d& pixel) const {
    return to_weights_ * Vec3d{pixel.x, pixel.y, 1};
  }

  PENUMBRA_HD void barycentric_backward(const Vec2d& pixel, const Vec3d& grad_weights, Gradient& gradient) const {
    const Vec3d grad_ray = transposed(to_weights_) * grad_weights;
    const Vec3d coordinates = barycentric(pixel);
    for (int k = 0; k < 3; ++k) gradient.homogeneous[k] -= grad_ray * coordinates[k];
  }

  template <class T>
  [[nodiscard]] PENUMBRA_HD Corners<T> backward(const Projection<T>& camera, const Gradient& gradient) const {
    Vec4d grad_clips[3];
    for (int k = 0; k < 3; ++k) {
      const Vec3d& own = gradient.homogeneous[k];
      grad_clips[k] = {own.x, own.y, gradient.depths[k], own.z};
    }
    for (int k = 0; k < most_corners; ++k) {
      const Point& point = points_[k];
      const Vec4d clip = clip_of(point);
      const Vec2d grad_pixel = gradient.outline[k] / clip.w;
      Vec4d grad_clip{grad_pixel.x, grad_pixel.y, 0, -dot(grad_pixel, Vec2d{clip.x, clip.y}) / clip.w};
      // A cut slides along its edge so as to keep its depth.
      const Vec4d edge = clips_[point.to] - clips_[point.from];
      if (point.from != point.to) grad_clip.z = -dot(grad_clip, edge) / edge.z;
      grad_clips[point.from] += grad_clip * (1 - point.fraction);
      grad_clips[point.to] += grad_clip * point.fraction;
    }
    Corners<T> result;
    for (int k = 0; k < 3; ++k) result.at[k] = to_clip_backward(camera, cast<T>(grad_clips[k]));
    return result;
  }

 private:
  /// A corner of the outline, on an edge of the face.
  struct Point {
    int from, to;
    double fraction;
  };

  [[nodiscard]] PENUMBRA_HD Vec4d clip_of(const Point& point) const {
    return scale_add(point.fraction, clips_[point.to] - clips_[point.from], clips_[point.from]);
  }

  /// Sutherland and Hodgman's clipping, against both planes at once.
  PENUMBRA_HD bool cut() {
    int count = 0;
    for (int from = 0; from < 3; ++from) {
      const int to = (from + 1) % 3;
      if (depths[from] >= near && depths[from] <= far) points_[count++] = {from, from, 0};
      const bool recedes = depths[from] < depths[to];
      for (int side = 0; side < 2; ++side) {
        const double plane = (side == 0) == recedes ? near : far;
        const double fraction = (plane - depths[from]) / (depths[to] - depths[from]);
        if (fraction > 0 && fraction < 1) points_[count++] = {from, to, fraction};
      }
    }
    if (count < 3) return false;
    for (; count < most_corners; ++count) points_[count] = points_[count - 1];
    return true;
  }

  Vec4d clips_[3];
  Point points_[most_corners];
  Mat3d to_weights_;
};

}  // namespace penumbra::internal::soft
