#include "penumbra/photos.h"
#include "tests/support/cases.h"
#include "tests/support/scratch.h"

namespace penumbra::internal::test {
namespace {

/// Three views of a pattern on the plane z = 2.
struct Wall {
  static constexpr Extent extent{3, 48, 64};
  Mesh mesh = sheet(3, 2);
  std::vector<Camera> cameras;
  std::vector<uint8_t> greys;
  std::vector<int32_t> neighbours{1, 2, 0, -1, 0, 1};

  Wall() {
    for (const Vec3d& eye : {Vec3d{}, {0.31, 0.02, 0}, {-0.1, 0.27, 0.1}}) {
      cameras.emplace_back(plain_camera()).translation = -eye;
      for (int pixel = 0; pixel < 48 * 64; ++pixel) {
        const Vec2d p =
            eye.xy() + (cast<double>(Vec2i{pixel % 64, pixel / 64}) - Vec2d{31.5, 23.5}) * ((2 - eye.z) / 50);
        greys.push_back(static_cast<uint8_t>(
            128 + (1 + eye.x) * (45 * std::sin(19 * p.x + 7 * p.y) + 45 * std::sin(17 * p.y - 5 * p.x))));
      }
    }
  }

  double loss(const std::vector<double>& positions, std::vector<double>* gradient = nullptr) const {
    const auto points = upload(device(), unflatten<Vec3f>(positions));
    const auto faces = upload(device(), mesh.faces);
    const auto projected = upload(device(), projections(cameras));
    const auto value = zeros<float>(device(), 1);
    const auto by_points = zeros<Vec3f>(device(), points.size());
    photo_loss(device(), {.mesh = {points, faces}, .cameras = projected},
               {upload(device(), greys).images(extent), upload(device(), neighbours)}, value, by_points, scratch());
    if (gradient != nullptr) *gradient = flatten(download(device(), by_points));
    const double result = download(device(), value)[0];
    device().synchronize();
    return result;
  }
};

TEST_CASE("the photo loss is least on the surface, and its gradient agrees with finite differences") {
  const Wall wall;
  std::vector<double> positions = flatten(wall.mesh.positions), gradient, again;
  const double least = wall.loss(positions);
  for (size_t k = 2; k < positions.size(); k += 3) positions[k] += 0.08 + 0.004 * static_cast<double>(k % 7);
  CHECK(wall.loss(positions, &gradient) > least + 0.03);
  CHECK(relative_error(gradient, finite_differences([&](const auto& at) { return wall.loss(at); }, positions, 5e-4)) <
        0.02);
  wall.loss(positions, &again);
  CHECK(again == gradient);
}

TEST_CASE("the photo loss reports a neighbour that is no view") {
  Wall wall;
  wall.neighbours[1] = 3;
  CHECK(error_of([&] { wall.loss(flatten(wall.mesh.positions)); }).find("photos.neighbours") != std::string::npos);
}

}  // namespace
}  // namespace penumbra::internal::test
