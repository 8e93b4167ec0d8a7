#include "geometry/camera/calibration.h"

namespace penumbra::internal {

std::optional<Camera> camera_from_projection(const Mat3d& linear, const Vec3d& offset) {
  // A row with less than this share of its length outside the span of those below depends on them.
  constexpr double least_independence = 1e-10;
  double largest = 0;
  for (const Vec3d& row : linear.rows) largest = std::max({largest, std::abs(row.x), std::abs(row.y), std::abs(row.z)});

  // An RQ decomposition, by Gram-Schmidt from the last row up.
  Camera camera;
  Mat3d upper{};
  for (int row = 2; row >= 0; --row) {
    Vec3d rest = linear[row] / largest;
    double shift = offset[row] / largest;
    const double whole = length(rest);
    for (int below = 2; below > row; --below) {
      upper[row][below] = dot(rest, camera.rotation[below]);
      rest -= camera.rotation[below] * upper[row][below];
      shift -= camera.translation[below] * upper[row][below];
    }
    upper[row][row] = length(rest);
    if (!(upper[row][row] > least_independence * whole)) return std::nullopt;
    camera.rotation[row] = rest / upper[row][row];
    camera.translation[row] = shift / upper[row][row];
  }
  for (int row = 0; row < 3; ++row) camera.intrinsics[row] = upper[row] / upper[2].z;
  return camera;
}

double orthogonality_error(const Mat3d& matrix) {
  double error = 0;
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j <= i; ++j) error = max(error, std::abs(dot(matrix[i], matrix[j]) - (i == j ? 1 : 0)));
  }
  return error;
}

void straighten_rotation(Camera& camera) {
  // What single precision leaves. Such a matrix is kept to the bit.
  constexpr double negligible = 1e-5;
  if (orthogonality_error(camera.rotation) < negligible) return;
  const std::optional<Camera> parts = camera_from_projection(camera.rotation, camera.translation);
  if (!parts) return;
  camera.rotation = parts->rotation;
  camera.translation = parts->translation;
  if (!camera.orthographic) camera.intrinsics = camera.intrinsics * parts->intrinsics;
}

Mat3d rotation_from_quaternion(double w, const Vec3d& xyz) {
  const auto [x, y, z] = xyz;
  const double s = 2 / (w * w + squared_length(xyz));
  return {{{1 - s * (y * y + z * z), s * (x * y - w * z), s * (x * z + w * y)},
           {s * (x * y + w * z), 1 - s * (x * x + z * z), s * (y * z - w * x)},
           {s * (x * z - w * y), s * (y * z + w * x), 1 - s * (x * x + y * y)}}};
}

Vec4d quaternion_of(const Mat3d& rotation) {
  const auto& [a, b, c] = rotation.rows;
  // Each is the quaternion times one of its own parts, so the longest is the most exact.
  const std::array<Vec4d, 4> multiples{{{1 + a.x - b.y - c.z, a.y + b.x, a.z + c.x, c.y - b.z},
                                        {a.y + b.x, 1 - a.x + b.y - c.z, b.z + c.y, a.z - c.x},
                                        {a.z + c.x, b.z + c.y, 1 - a.x - b.y + c.z, b.x - a.y},
                                        {c.y - b.z, a.z - c.x, b.x - a.y, 1 + a.x + b.y + c.z}}};
  return normalized(std::ranges::max(multiples, {}, squared_length<Vec4d>));
}

Camera with_inverse_pose(Camera camera) {
  camera.rotation = inverse(camera.rotation);
  camera.translation = -(camera.rotation * camera.translation);
  return camera;
}

Camera with_opengl_axes_swapped(Camera camera) {
  for (int axis = 1; axis < 3; ++axis) {
    camera.rotation[axis] = -camera.rotation[axis];
    camera.translation[axis] = -camera.translation[axis];
  }
  return camera;
}

Mat3d intrinsics_from(const Vec2d& focal, const Vec2d& centre) {
  return {{{focal.x, 0, centre.x}, {0, focal.y, centre.y}, {0, 0, 1}}};
}

Vec2d image_centre(const Camera& camera) { return {(camera.width - 1) / 2.0, (camera.height - 1) / 2.0}; }

double focal_length(int pixels, double radians) { return pixels / 2.0 / std::tan(radians / 2); }

Lens make_lens(Lens::Model model, const std::array<double, 8>& coefficients) {
  if (model == Lens::Model::brown && coefficients[5] == 0) model = Lens::Model::opencv;
  if (model == Lens::Model::opencv && coefficients == Lens{}.coefficients) return {};
  return {model, coefficients};
}

}  // namespace penumbra::internal
