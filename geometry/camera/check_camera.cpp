#include "geometry/camera/check_camera.h"

#include "geometry/camera/calibration.h"

namespace penumbra::internal {

void check_camera(const Camera& camera, const std::string& argument) {
  // Larger images would reach past the rasterizer's guard band.
  constexpr int longest_side = 32'768;
  // Far more than rounding to a few digits does, and far less than a matrix that also scales.
  constexpr double most_skew = 0.05;
  const auto check = [&](bool holds, const char* member, const char* otherwise) {
    if (!holds) throw ArgumentError(argument + "." + member, otherwise);
  };
  const auto finite = [](const Vec3d& v) { return std::isfinite(v.x) && std::isfinite(v.y) && std::isfinite(v.z); };
  const Mat3d& k = camera.intrinsics;
  const Mat3d& r = camera.rotation;
  check(camera.width > 0 && camera.width <= longest_side, "width", "must be from 1 to 32768");
  check(camera.height > 0 && camera.height <= longest_side, "height", "must be from 1 to 32768");
  check(finite(k[0]) && finite(k[1]) && k[0].x > 0 && k[1].y > 0, "intrinsics",
        "must be finite, with positive focal lengths");
  check(k[2].x == 0 && k[2].y == 0 && std::fabs(k[2].z - 1) < 1e-6 && std::fabs(k[1].x) <= 1e-6 * k[1].y, "intrinsics",
        "must be upper triangular, with a last row of (0, 0, 1)");
  check(finite(r[0]) && finite(r[1]) && finite(r[2]) && orthogonality_error(r) < most_skew, "rotation",
        "must be orthogonal");
  check(finite(camera.translation), "translation", "must be finite");
  check(camera.near >= 0 && camera.near < camera.far, "near", "must be at least 0, and less than far");
  check(std::ranges::all_of(camera.lens.coefficients, [](double value) { return std::isfinite(value); }), "lens",
        "must have finite coefficients");
}

void check_cameras(const Scene& scene, const std::string& argument) {
  for (size_t view = 0; view < scene.views.size(); ++view)
    check_camera(scene.views[view].camera, argument + ".views[" + std::to_string(view) + "].camera");
}

}  // namespace penumbra::internal
