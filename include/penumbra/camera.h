// Cameras, with OpenCV's axes: x right, y down, z forward, and the centre of the top-left pixel at (0, 0).
#pragma once

#include <array>
#include <limits>
#include <vector>

#include "penumbra/vec.h"

namespace penumbra {

struct Lens {
  enum class Model { pinhole, opencv, fisheye, brown };
  Model model = Model::pinhole;
  /// OpenCV's k1 k2 p1 p2 k3 k4 k5 k6, or its fisheye k1 k2 k3 k4. Brown's are k1 k2 p1 p2 k3 k4: OpenCV's first five,
  /// and a k4 that multiplies r^8 where OpenCV's divides.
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

/// A camera without its lens, as operators take it.
template <class T>
struct Projection {
  /// A point p is at pixel (x.p, y.p) / w.p and at depth z.p, with p = (X, 1). In perspective w.p is z.p, and
  /// otherwise 1.
  Vec4<T> x, y, z;
  T near, far;
  int width, height;
  bool orthographic;
  /// Front faces run clockwise as seen.
  bool mirrored;
};

/// T is float or double. The camera's lens is left out.
template <class T = float>
Projection<T> projection(const Camera& camera);

template <class T = float>
std::vector<Projection<T>> projections(const std::vector<Camera>& cameras) {
  std::vector<Projection<T>> result;
  result.reserve(cameras.size());
  for (const Camera& camera : cameras) result.push_back(projection<T>(camera));
  return result;
}

}  // namespace penumbra
