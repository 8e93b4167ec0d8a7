// A capture as people bring it: bare JPEGs of a bowl on a table, with soft shadows, noise and uneven exposure.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "fit/statistics.h"
#include "geometry/mesh/mesh_statistics.h"
#include "io/image/image_file.h"
#include "penumbra/io.h"
#include "tests/fit/patterns.h"
#include "tests/support/command.h"

namespace penumbra::internal::test {
namespace {

namespace fs = std::filesystem;

void write_table(const TemporaryFolder& folder, double level) {
  constexpr int side = 320;
  Image8 wood(side, side, 4, UINT8_MAX);
  Random random(5);
  std::vector<double> knots(square(side / 4));
  for (double& knot : knots) knot = random.uniform(-0.2, 0.2);
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      const double shade = 1 + knots[y / 4 * (side / 4) + x / 4] + random.uniform(-0.15, 0.15);
      for (int k = 0; k < 3; ++k) wood(y, x, k) = static_cast<uint8_t>(shade * (150 - 40 * k));
    }
  }
  save_png(folder / "wood.png", wood);
  folder.write("table.mtl", "newmtl wood\nKd 1 1 1\nmap_Kd wood.png\n");
  folder.write("table.obj",
               fmt::format("mtllib table.mtl\nusemtl wood\nv -3 {0} -3\nv -3 {0} 3\nv 3 {0} 3\nv 3 {0} -3\n"
                           "vt 0 0\nvt 0 1\nvt 1 1\nvt 1 0\nf 1/1 2/2 3/3 4/4\n",
                           level));
}

/// Path traced with few paths, which leaves about a sensor's noise.
fs::path photograph(const TemporaryFolder& folder) {
  write_table(folder, bounds(bowl()).low.y);
  Random random(6);
  const auto shake = [&](const Vec3d& point) {
    return std::array{point.x + random.uniform(-0.1, 0.1), point.y + random.uniform(-0.1, 0.1),
                      point.z + random.uniform(-0.1, 0.1)};
  };
  nlohmann::json scene{{"width", 400}, {"height", 300}, {"fov_y", 42}};
  for (const Camera& camera : rings({20, 50}, 14, 1))
    scene["views"].push_back({{"eye", shake(camera.eye())}, {"target", shake({})}});
  folder.write("cameras.json", scene.dump());
  REQUIRE(run_command({"render", "scenes/bowl/mesh.obj", folder / "table.obj", "--camera", folder / "cameras.json",
                       "--shading", "traced", "--paths", "16", "--bounces", "1", "--environment", "studio",
                       "--background", "c8ccd0", "--outputs", "color", "-o", folder / "views"})
              .exit_code == 0);
  fs::create_directory(folder / "photos");
  for (size_t view = 0; view < scene["views"].size(); ++view) {
    Image8 photo = read_rgba(folder / fmt::format("views/color/{:04}.png", view));
    const double gain = random.uniform(0.85, 1);
    for (size_t k = 0; k < photo.values.size(); ++k)
      photo.values[k] = static_cast<uint8_t>(photo.values[k] * (k % 4 == 3 ? 1 : gain));
    folder.write(fmt::format("photos/IMG_{}.JPG", 4200 + view), encode_jpeg(photo));
  }
  return folder / "photos";
}

TEST_CASE("bare photos of a bowl on a table give the bowl alone, hollow and standing") {
  const TemporaryFolder folder;
  const Box box = bounds(bowl());
  const CommandResult result = run_command({"reconstruct", photograph(folder), "--upright", "--height",
                                            std::to_string(box.high.y - box.low.y), "-o", folder / "bowl.glb"});
  CAPTURE(result.err);
  REQUIRE(result.exit_code == 0);
  CHECK(result.err.find("placed 28 of 28 photos") != std::string::npos);
  CHECK(result.err.find("warning") == std::string::npos);
  Warnings warnings;
  const Mesh model = placed(load_mesh(device(), folder / "bowl.glb", warnings), {0, box.low.y, 0});
  const MeshStatistics statistics = mesh_statistics(model);
  CHECK(statistics.genus == 0);
  CHECK(statistics.volume.value_or(0) == Approx(mesh_statistics(bowl()).volume.value_or(NAN)).epsilon(0.1));
  const std::vector<double> errors = distances(surface_samples(model, 4000), bowl());
  CHECK(quantile(errors, 0.5) < 0.006);
  CHECK(quantile(errors, 0.99) < 0.05);
}

}  // namespace
}  // namespace penumbra::internal::test
