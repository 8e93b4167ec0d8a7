#include "geometry/camera/upright.h"
#include "compute/math/random.h"
#include "geometry/mesh/resting.h"
#include "tests/fit/patterns.h"

namespace penumbra::internal::test {
namespace {

const Affine askew{rotation_from_quaternion(0.3, {-0.5, 0.6, 0.4}), {-40, 7, 100}};

std::vector<Camera> askew_rings() {
  std::vector<Camera> cameras = rings({10, 50}, 8, 100);
  for (Camera& camera : cameras) camera = moved(camera, askew);
  return cameras;
}

TEST_CASE("the support is the table, not the top of the box on it", "[host]") {
  Random random(1);
  std::vector<Vec3d> points = surface_samples(placed(cuboid({1, 0.4, 1}), {0, -0.1, 0}), 3000);
  const bool has_table = GENERATE(true, false);
  for (int k = 0; k < 1000 && has_table; ++k)
    points.push_back({random.uniform(-1, 1), random.uniform(-0.305, -0.295), random.uniform(-1, 1)});
  std::erase_if(
      points, [](const Vec3d& point) { return point.y < -0.29 && max(std::fabs(point.x), std::fabs(point.z)) < 0.5; });
  for (Vec3d& point : points) point = askew(point);
  const std::optional<Support> support = find_support(points, askew_rings(), {askew({}), 1});
  REQUIRE(support.has_value() == has_table);
  if (!support) return;
  CHECK(length(support->up - askew.unit_normal({0, 1, 0})) < 0.003);
  CHECK(support->height(askew({})) == Approx(0.3).margin(0.002));
}

TEST_CASE("a flat part of the subject, with more of it underneath, is no support", "[host]") {
  Random random(1);
  std::vector<Vec3d> points = surface_samples(placed(icosphere(3), {0, -0.4, 0}, {0.5, 0.3, 0.4}), 3000);
  for (int k = 0; k < 600; ++k) points.push_back({random.uniform(-0.8, 0.8), -0.05, random.uniform(-0.5, 0.5)});
  for (Vec3d& point : points) point = askew(point);
  CHECK_FALSE(find_support(points, askew_rings(), {askew({}), 1}));
}

TEST_CASE("cameras tell which way is up, however their photos are stored", "[host]") {
  std::vector<Camera> cameras = askew_rings();
  CHECK(length(camera_up(cameras) - askew.unit_normal({0, 1, 0})) < 1e-6);
  for (Camera& camera : cameras) camera.rotation = {{camera.rotation[1], -camera.rotation[0], camera.rotation[2]}};
  CHECK(length(camera_up(cameras, std::vector(cameras.size(), Vec2d{-1, 0})) - askew.unit_normal({0, 1, 0})) < 1e-6);
}

TEST_CASE("a mesh stands on its flat base, and one that stands stays as it is", "[host]") {
  Mesh dome = placed(icosphere(3), {}, {0.5, 1.5, 0.5});
  for (Vec3d& point : dome.positions) point.y = max(point.y, -0.8);
  CHECK(length(resting_up(moved(dome, askew)) - askew.unit_normal({0, 1, 0})) < 1e-6);
  CHECK(length(resting_up(cuboid({1, 1.5, 1})) - Vec3d{0, 1, 0}) < 1e-6);
  // With no flat base, it lies lowest.
  CHECK(std::fabs(dot(resting_up(moved(placed(icosphere(4), {}, {1, 0.8, 0.4}), askew)),
                      askew.unit_normal({0, 0, 1}))) > 0.99);

  for (const Vec3d& up : {Vec3d{0, 1, 0}, Vec3d{0, -1, 0}, Vec3d{0, 0, 1}, askew.linear[0]}) {
    const Affine motion = standing(dome.positions, up);
    CHECK(length(motion.linear * up - Vec3d{0, 1, 0}) < 1e-12);
    CHECK(determinant(motion.linear) == Approx(1));
    CHECK(bounds(moved(dome, motion)).low.y == Approx(0).margin(1e-12));
  }
}

}  // namespace

}  // namespace penumbra::internal::test
