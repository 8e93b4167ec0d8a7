#include "io/scene/scene_formats.h"

#include "geometry/camera/calibration.h"
#include "io/files.h"
#include "io/limits.h"

namespace penumbra::internal {

std::filesystem::path resolve_file(const std::filesystem::path& folder, const std::string& name) {
  if (name.empty()) return {};
  if (std::optional<std::filesystem::path> found = find_file(folder, name)) return std::move(*found);
  std::string with_slashes = name;
  std::ranges::replace(with_slashes, '\\', '/');
  return folder / with_slashes;
}

void check_view_count(int64_t count, const std::string& where) {
  if (count <= 0) throw Error(where + ": there are no views");
  if (count > limits::views) {
    throw Error(where + ": " + std::to_string(count) + " views are past the limit of " + std::to_string(limits::views));
  }
}

Mat3d checked_intrinsics(Mat3d intrinsics, const std::string& where) {
  // What a decomposition in single precision leaves under the diagonal, against the diagonal.
  constexpr double rounding = 1e-6;
  const double scale = intrinsics[2].z;
  if (std::abs(intrinsics[2].x) + std::abs(intrinsics[2].y) > rounding * std::abs(scale) ||
      std::abs(intrinsics[1].x) > rounding * std::abs(intrinsics[1].y) || scale <= 0) {
    throw Error(where + ": K must be [[fx, skew, cx], [0, fy, cy], [0, 0, 1]]; is it transposed?");
  }
  if (intrinsics[0].x <= 0 || intrinsics[1].y <= 0) {
    throw Error(where + ": the focal lengths must be positive; give a mirrored camera as P");
  }
  return {{intrinsics[0] / scale, Vec3d{0, intrinsics[1].y, intrinsics[1].z} / scale, {0, 0, 1}}};
}

Mat3d checked_rotation(const Mat3d& rotation, const std::string& where) {
  // Allows entries rounded to two decimals.
  constexpr double tolerance = 0.02;
  if (!(orthogonality_error(rotation) < tolerance)) {
    throw Error(where + ": not a rotation; its rows must have length 1 and be at right angles");
  }
  return rotation;
}

}  // namespace penumbra::internal
