#include "geometry/camera/undistort.h"

#include "compute/math/random.h"
#include "tests/support/test.h"

namespace penumbra::internal {
namespace {

Camera camera_with(Lens::Model model, const std::array<double, 8>& coefficients, double focal = 50) {
  return {.width = 64,
          .height = 48,
          .intrinsics = {{{focal, 0, 31.5}, {0, focal, 23.5}, {0, 0, 1}}},
          .lens = {model, coefficients}};
}

constexpr Vec2d nowhere{-1000, -1000};

TEST_CASE("barrel distortion pulls points in, and hides those past its fold", "[host][lens]") {
  const Camera camera = camera_with(Lens::Model::opencv, {-0.2});
  CHECK(project(camera, {1, 0, 2}).value_or(nowhere).x == Approx(55.25));
  CHECK(LensMap(camera).field_radius() == Approx(std::sqrt(1 / 0.6)).epsilon(0.005));
  CHECK_FALSE(project(camera, {2.1, 0, 1}));
  CHECK_FALSE(project(camera, {0, 0, -1}));
}

TEST_CASE("lens coefficients have OpenCV's order and meaning", "[host][lens]") {
  const double x = 0.3, y = -0.2, s = x * x + y * y;
  const double k1 = -0.1, k2 = 0.03, p1 = 0.004, p2 = -0.007, k3 = 0.01, k4 = 0.05, k5 = -0.02, k6 = 0.008;
  const double radial = (1 + k1 * s + k2 * s * s + k3 * s * s * s) / (1 + k4 * s + k5 * s * s + k6 * s * s * s);
  Vec2d pixel =
      project(camera_with(Lens::Model::opencv, {k1, k2, p1, p2, k3, k4, k5, k6}), {x, y, 1}).value_or(nowhere);
  CHECK(pixel.x == Approx(31.5 + 50 * (x * radial + 2 * p1 * x * y + p2 * (s + 2 * x * x))).epsilon(1e-12));
  CHECK(pixel.y == Approx(23.5 + 50 * (y * radial + p1 * (s + 2 * y * y) + 2 * p2 * x * y)).epsilon(1e-12));

  const double a = std::atan(2.0);
  const double bent = a + k1 * std::pow(a, 3) + k2 * std::pow(a, 5) + k3 * std::pow(a, 7) + k4 * std::pow(a, 9);
  pixel = project(camera_with(Lens::Model::fisheye, {k1, k2, k3, k4}), {0, 2, 1}).value_or(nowhere);
  CHECK(pixel.x == Approx(31.5));
  CHECK(pixel.y == Approx(23.5 + 50 * bent).epsilon(1e-12));
}

TEST_CASE("a lens maps each pixel of its field back to the ray that made it", "[host][lens]") {
  Random generator(5);
  const auto within = [&](double size) { return generator.uniform(-size, size); };
  double worst = 0;
  for (int trial = 0; trial < 200; ++trial) {
    const Camera camera =
        trial % 2 == 0 ? camera_with(Lens::Model::fisheye, {within(0.2), within(0.05), within(0.01), within(0.002)})
                       : camera_with(Lens::Model::opencv, {within(0.4), within(0.2), within(0.01), within(0.01),
                                                           within(0.05), within(0.3), within(0.1), within(0.02)});
    const LensMap lens(camera);
    for (int point = 0; point < 50; ++point) {
      const Vec2d ideal = Vec2d{within(0.68), within(0.68)} * min(lens.field_radius(), 3.0);
      Vec2d pixel{}, back = nowhere;
      worst = max(worst, lens.to_pixel(ideal, pixel) && lens.to_ideal(pixel, back) ? length(back - ideal) : 1);
    }
  }
  CHECK(worst < 1e-6);
}

TEST_CASE("images resampled into a covering pinhole agree with it", "[host][lens]") {
  const Camera camera = GENERATE(camera_with(Lens::Model::opencv, {-0.2}), camera_with(Lens::Model::fisheye, {}, 45));
  const auto depth_along = [](Vec2d ideal) { return 4 + 0.3 * ideal.x; };
  const LensMap lens(camera);
  ViewImages images{.mask = Image8(64, 48), .ignore = Image8(64, 48), .depth = Image<float>(64, 48)};
  const Camera pinhole = covering_pinhole(camera);
  REQUIRE_FALSE(has_distortion(pinhole));
  int uncovered = 0;
  for (int pixel = 0; pixel < 64 * 48; ++pixel) {
    Vec2d ideal{};
    REQUIRE(lens.to_ideal(cast<double>(Vec2i{pixel % 64, pixel / 64}), ideal));
    images.mask.values[pixel] = ideal.x < 0.5 ? 255 : 0;
    images.depth.values[pixel] = static_cast<float>(depth_along(ideal));
    const Vec2d at = project(pinhole, {ideal.x, ideal.y, 1}).value_or(nowhere);
    uncovered += at.x < -0.01 || at.y < -0.01 || at.x > pinhole.width - 1 || at.y > pinhole.height - 1 ? 1 : 0;
  }
  CHECK(uncovered == 0);
  images.ignore(23, 31) = 1;

  const ViewImages straight = undistorted(images, camera, pinhole);
  CHECK(straight.image.empty());
  CHECK(straight.ignore(0, pinhole.width / 2) != 0);
  const Vec2d ignored = project(pinhole, inverse(camera.intrinsics) * Vec3d{31, 23, 1}).value_or(Vec2d{});
  CHECK(straight.ignore(static_cast<int>(std::lround(ignored.y)), static_cast<int>(std::lround(ignored.x))) != 0);
  int seen = 0, wrong = 0;
  for (int y = 0; y < pinhole.height; ++y) {
    for (int x = 0; x < pinhole.width; ++x) {
      if (straight.ignore(y, x) != 0) continue;
      const Vec2d ideal = (inverse(pinhole.intrinsics) * cast<double>(Vec3i{x, y, 1})).xy();
      const bool mask_wrong = std::fabs(ideal.x - 0.5) > 0.03 && straight.mask(y, x) != (ideal.x < 0.5 ? 255 : 0);
      wrong += mask_wrong || std::fabs(straight.depth(y, x) - depth_along(ideal)) > 0.012 ? 1 : 0;
      ++seen;
    }
  }
  CHECK(seen > 64 * 48);
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace penumbra::internal
