#include "fit/cameras/bundle.h"

#include "compute/math/random.h"
#include "geometry/camera/calibration.h"
#include "tests/support/test.h"

namespace penumbra::internal::test {

TEST_CASE("A bundle's Jacobians agree with finite differences", "[host]") {
  const Camera given = look_at({1, 2, 3}, {0.3, 0, 0}, {0, 1, 0}, 640, 480, 60);
  const Vec3d point{-0.5, 0.9, 0.4};
  // The changes of the view, of the lens and of the point.
  const auto measure = [&](const std::vector<double>& by) {
    Camera camera = given;
    camera.rotation = rotation_from_quaternion(2, {by[3], by[4], by[5]}) * camera.rotation;
    camera.translation += {by[0], by[1], by[2]};
    const Mat3d& k = given.intrinsics;
    camera.intrinsics = intrinsics_from(Vec2d{k[0].x, k[1].y * (1 + by[11])} * (1 + by[6]),
                                        {k[0].z + k[0].x * by[8], k[1].z + k[1].y * by[9]});
    return RigCamera(camera, by[7] - 0.1, 50, by[10] + 0.05).measure(point + Vec3d{by[12], by[13], by[14]});
  };
  const RigCamera::Jacobians jacobians = RigCamera(given, -0.1, 50, 0.05).jacobians(point);
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<double> row(15);
    for (int k = 0; k < 15; ++k)
      row[k] = (k < 6 ? jacobians.view[k] : k < 12 ? jacobians.lens[k - 6] : jacobians.point[k - 12])[axis];
    CHECK(relative_error(row, finite_differences([&](const auto& by) { return measure(by)[axis]; },
                                                 std::vector<double>(15))) < 1e-6);
  }
}

TEST_CASE("Systems of blocks are solved, by one factor or by several", "[host]") {
  const int count = GENERATE(1, 21, 700);
  Random random(count);
  std::vector<BlockRow> rows(count);
  std::vector<double> expected(size_t{6} * count);
  for (double& value : expected) value = random.uniform(-1, 1);
  for (int i = 0; i < 6 * count; ++i) {
    for (const int j : {i, i - 1, i - 50, i - 101}) {
      if (j < 0) continue;
      const double value = i == j ? 7 : random.uniform(-1, 1);
      rows[i / 6].at(j / 6)[i % 6][j % 6] = value;
      rows[i / 6].right[i % 6] += value * expected[j];
      if (i != j) rows[j / 6].right[j % 6] += value * expected[i];
    }
  }
  std::vector<double> found;
  for (const Change& change : solve_blocks(rows, 2)) found.insert(found.end(), change.begin(), change.end());
  CHECK(relative_error(found, expected) < 1e-4);
  rows[0].at(0)[2][2] = -1;
  CHECK(solve_blocks(rows, 2) == std::vector<Change>(count));
}

}  // namespace penumbra::internal::test
