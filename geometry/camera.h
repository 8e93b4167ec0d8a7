// Cameras, with OpenCV's axes: x right, y down, z forward, and the centre of the top-left pixel at (0, 0).
#pragma once

#include <array>
#include <limits>
#include <vector>

#include "compute/span.h"
#include "compute/vec.h"
#include "geometry/mesh.h"

namespace penumbra {

struct Lens {
  enum class Model { pinhole, opencv, fisheye };
  Model model = Model::pinhole;
  /// OpenCV's k1 k2 p1 p2 k3 k4 k5 k6, or its fisheye k1 k2 k3 k4.
  std::array<double, 8> coefficients{};
};

/// A world point X is at (x, y, z) = R X + t in the camera, and at pixel K (x/z, y/z, 1), after the lens. An
/// orthographic camera puts it at K (x, y, 1).
struct Camera {
  int width = 0;
  int height = 0;
  /// K: upper triangular, with positive focal lengths and a last row of (0, 0, 1).
  Mat3d intrinsics = Mat3d::identity();
  /// R: orthogonal. Its determinant is -1 if the world is mirrored.
  Mat3d rotation = Mat3d::identity();
  Vec3d translation{};
  bool orthographic = false;
  /// Only depths in [near, far], and above 0, are seen.
  double near = 0;
  double far = std::numeric_limits<double>::infinity();
  Lens lens;

  [[nodiscard]] Vec3d eye() const { return -(transposed(rotation) * translation); }
};

/// A camera at `eye` that looks at `target`, with a full vertical angle of `fov_y` degrees.
Camera look_at(const Vec3d& eye, const Vec3d& target, const Vec3d& up, int width, int height, double fov_y);

/// The same camera for points given in `frame`. Its depths are in the frame's units.
Camera in_frame(const Camera& camera, const Frame& frame);

/// The camera whose image is the window of this one's that starts at pixel (left, top).
Camera cropped(const Camera& camera, int left, int top, int width, int height);

/// The camera that sees the same with `factor` times as many pixels a side, rounded up.
Camera scaled(const Camera& camera, double factor);

/// A camera without its lens, as kernels use it.
template <class T>
struct Projection {
  /// A point p is at pixel (x.p, y.p) / w.p and at depth z.p, with p = (X, 1). In perspective, w is z.
  Vec4<T> x, y, z;
  T near, far;
  int width, height;
  bool orthographic;
  /// Front faces run clockwise as seen.
  bool mirrored;

  /// (x, y, z, w) of a point. Fused explicitly, so that both back ends agree to the bit.
  [[nodiscard]] PENUMBRA_HD Vec4<T> clip(const Vec3<T>& point) const {
    const T depth = row(z, point);
    return {row(x, point), row(y, point), depth, orthographic ? T(1) : depth};
  }

  /// Takes a gradient by `clip(point)` to one by the point.
  [[nodiscard]] PENUMBRA_HD Vec3<T> clip_backward(const Vec4<T>& gradient) const {
    const T by_depth = orthographic ? gradient.z : gradient.z + gradient.w;
    return scale_add(gradient.x, x.xyz(), scale_add(gradient.y, y.xyz(), z.xyz() * by_depth));
  }

  /// Takes a gradient by the pixel position of a point, whose `clip` is given, to one by the point.
  [[nodiscard]] PENUMBRA_HD Vec3<T> pixel_backward(const Vec4<T>& at, const Vec2<T>& gradient) const {
    const T inverse_w = 1 / at.w;
    const Vec2<T> scaled = gradient * inverse_w;
    return clip_backward({scaled.x, scaled.y, 0, -std::fma(scaled.x, at.x, scaled.y * at.y) * inverse_w});
  }

 private:
  PENUMBRA_HD static T row(const Vec4<T>& r, const Vec3<T>& p) {
    return std::fma(r.x, p.x, std::fma(r.y, p.y, std::fma(r.z, p.z, r.w)));
  }
};

/// T is float or double.
template <class T>
Projection<T> projection(const Camera& camera);

template <class T = float>
std::vector<Projection<T>> projections(const std::vector<Camera>& cameras) {
  std::vector<Projection<T>> result(cameras.size());
  std::ranges::transform(cameras, result.begin(), projection<T>);
  return result;
}

/// The smallest batch of images that holds every camera's.
Extent extent_of(const std::vector<Camera>& cameras);

}  // namespace penumbra
