#include "render/raster/coverage.h"
#include "tests/render/drawing.h"

namespace penumbra::internal {
namespace {

TEST_CASE("slivers of any length and slant cover just the pixels that their edge functions hold") {
  const Camera camera = test::plain_camera(300, 290);
  Random random(GENERATE(1, 2, 3));
  Mesh mesh;
  for (int32_t face = 0; face < 120; ++face) {
    // Some lie along rows or columns, some pass through pixels' centres, and some reach behind the camera.
    const auto place = [&] {
      return face % 3 == 0 ? (std::rint(random.uniform(-170, 170)) + 0.5) / 25 : random.uniform(-7, 7);
    };
    const Vec3d from{place(), place(), 2};
    const Vec3d to{face % 5 == 0 ? from.x : place(), face % 5 == 1 ? from.y : place(), face % 11 == 0 ? -1.0 : 2.0};
    const Vec3d aside =
        Vec3d{random.uniform(-1, 1), random.uniform(-1, 1), 0} * std::pow(10, random.uniform(-2.5, -0.3));
    mesh.positions.insert(mesh.positions.end(), {from, to, to + aside});
    mesh.faces.push_back({3 * face, 3 * face + 1, 3 * face + 2});
  }
  const Projection<float> seeing = projection(camera);
  const std::vector<Vec3f> positions = local_positions(mesh);
  std::vector<bool> expected(size_t{300} * 290);
  for (const Face& face : mesh.faces) {
    const Vec3f corners[3]{positions[face.x], positions[face.y], positions[face.z]};
    const ScreenFace screen(seeing, to_screen(seeing, corners[0]), to_screen(seeing, corners[1]),
                            to_screen(seeing, corners[2]));
    const WideFace wide(screen, seeing, corners, Culling::none);
    for (int y = screen.box.top; y < screen.box.bottom && wide.visible(); ++y) {
      for (int x = screen.box.left; x < screen.box.right; ++x) {
        if (wide.key(x, y, 0) != 0) expected[y * 300 + x] = true;
      }
    }
  }
  const test::Drawn drawn(mesh, {camera});
  int wrong = 0;
  for (size_t pixel = 0; pixel < expected.size(); ++pixel)
    wrong += (drawn.fragments[pixel].face >= 0) != expected[pixel] ? 1 : 0;
  CHECK(drawn.covered() > 3000);
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace penumbra::internal
