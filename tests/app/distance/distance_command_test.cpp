#include <cstring>
#include <iomanip>
#include <sstream>

#include "geometry/mesh/shapes.h"
#include "geometry/mesh/surface_samples.h"
#include "io/image/image_file.h"
#include "io/json_reader.h"
#include "io/mesh/mesh_file.h"
#include "io/npy.h"
#include "tests/support/arrays.h"
#include "tests/support/command.h"
#include "tests/support/test.h"

namespace penumbra::internal {
namespace {

using test::run_command;

/// A cube of six quads, as OBJ.
std::string cube(double half, double centre = 0, const std::string& last_face = "f 5 6 8 7\n") {
  std::ostringstream text;
  text << std::setprecision(17);
  for (int corner = 0; corner < 8; ++corner) {
    text << 'v';
    for (int axis = 0; axis < 3; ++axis) text << ' ' << centre + ((corner >> axis & 1) != 0 ? half : -half);
    text << '\n';
  }
  return text.str() + "f 1 3 4 2\nf 1 2 6 5\nf 3 7 8 4\nf 1 5 7 3\nf 2 4 8 6\n" + last_face;
}

JsonField figures(const std::filesystem::path& a, const std::filesystem::path& b, std::vector<std::string> more = {}) {
  more.insert(more.begin(), {"distance", a, b, "--json", "--samples", "20000"});
  const test::CommandResult result = run_command(more);
  INFO(result.err);
  REQUIRE(result.exit_code == 0);
  return JsonField::parse(result.out, "output");
}

double figure(JsonField json, const std::vector<std::string>& keys) {
  for (const std::string& key : keys) json = json.at(key);
  return json.number();
}

TEST_CASE("distance measures nested cubes in any units and at any position") {
  const auto [unit, centre] = GENERATE(std::pair{1.0, 0.0}, std::pair{1e-9, 0.0}, std::pair{1e-3, 4e6});
  const test::TemporaryFolder folder;
  const JsonField json =
      figures(folder.write("a.obj", cube(unit, centre)), folder.write("b.obj", cube(2 * unit, centre)));
  for (const char* key : {"mean", "rms", "max", "p50", "p99"}) CHECK(figure(json, {"a_to_b", key}) / unit == Approx(1));
  CHECK(figure(json, {"a_to_b", "signed", "mean"}) / unit == Approx(-1));
  CHECK(figure(json, {"a_to_b", "signed", "inside"}) == 1);
  // Each of the two ways along a face of the outer cube adds a mean square of 1/6.
  CHECK(figure(json, {"b_to_a", "rms"}) / unit == Approx(std::sqrt(4.0 / 3)).epsilon(0.003));
  CHECK(figure(json, {"hausdorff"}) / unit == Approx(std::sqrt(3.0)));
  CHECK(figure(json, {"chamfer"}) == (figure(json, {"a_to_b", "mean"}) + figure(json, {"b_to_a", "mean"})) / 2);
  CHECK(figure(json, {"f_score"}) == 0);
}

TEST_CASE("distance compares two clouds point by point") {
  const test::TemporaryFolder folder;
  const auto a = folder.write("a.xyz", "0 0 0\n10 0 0\n20 0 0\n30 0 0\n");
  const auto b = folder.write("b.xyz", "0 1 0\n10 0 0\n");
  const JsonField json = figures(a, b, {"--threshold", "1"});
  CHECK(figure(json, {"a_to_b", "mean"}) == 7.75);
  CHECK(figure(json, {"a_to_b", "p50"}) == 5.5);
  CHECK(figure(json, {"b_to_a", "mean"}) == 0.5);
  CHECK(figure(json, {"hausdorff"}) == 20);
  CHECK(figure(json, {"f_score"}) == Approx(2.0 / 3));
  CHECK(run_command({"distance", a, b}).out.find("Chamfer    4.125\n") != std::string::npos);
  CHECK(figure(figures(folder.write("one.xyz", "1 2 3\n"), folder / "one.xyz"), {"f_score"}) == 1);
}

TEST_CASE("distance writes signed values and nearest faces, however B is wound") {
  const std::string top = GENERATE("f 5 6 8 7\n", "f 7 8 6 5\n");
  const test::TemporaryFolder folder;
  const auto a = folder.write("a.xyz", "0 0 -0.75\n0 0 -3\n0 0 0.5\n1 1 1\n");
  figures(a, folder.write("b.obj", cube(1, 0, top)), {"--signed", "-o", folder / "out.npy"});
  const NpyArray table = read_npy(folder / "out.npy");
  REQUIRE(table.shape == std::vector<int64_t>{4, 2});
  CHECK(std::vector(table.values.begin(), table.values.begin() + 7) ==
        std::vector<double>{-0.25, 0, 2, 0, -0.5, 10, 0});
}

TEST_CASE("signs bear a missing face and doubled ones") {
  const std::string top = GENERATE("f 5 6 8\n", "f 5 6 8 7\nf 5 6 8 7\n", "f 5 6 8 7\nf 5 7 8 6\nf 1 3 4 2\n");
  const test::TemporaryFolder folder;
  const auto a = folder.write("a.xyz", "-0.5 0.25 0\n0.5 -0.25 0\n-0.5 0.25 -3\n0.5 -0.25 -3\n");
  figures(a, folder.write("b.obj", cube(1, 0, top)), {"--signed", "-o", folder / "out.ply"});
  // Each vertex has three floats and three bytes before its distance.
  const std::string file = test::contents_of(folder / "out.ply");
  REQUIRE(file.find("property float quality\nend_header\n") != std::string::npos);
  std::vector<float> distances(4);
  for (size_t k = 0; k < 4; ++k) std::memcpy(&distances[k], &file[file.size() - 19 * (3 - k) - 4], sizeof(float));
  CHECK(distances == std::vector<float>{-0.5, -0.5, 2, 2});
}

TEST_CASE("a dent in a cloud does not show through its far side") {
  Mesh scan{.positions = surface_samples(icosphere(4), 20'000)};
  for (Vec3d& point : scan.positions) point *= point.z > 0.9 ? 0.97 : 1;
  const test::TemporaryFolder folder;
  write_mesh(test::device(), folder / "a.ply", scan);
  write_mesh(test::device(), folder / "b.ply", icosphere(4));
  figures(folder / "a.ply", folder / "b.ply", {"--signed", "--range", "0.02", "-o", folder / "map.png"});
  const Image8 picture = read_rgba(folder / "map.png");
  const int side = picture.width / 2;
  const auto blue_pixels = [&](int top) {
    int count = 0;
    for (int y = top; y < top + side; ++y) {
      for (int x = 0; x < side; ++x) count += picture(y, x, 2) > 2 * picture(y, x, 0) ? 1 : 0;
    }
    return count;
  };
  // The lower left panel looks from behind.
  CHECK(blue_pixels(0) > 5000);
  CHECK(blue_pixels(side) < 50);
}

TEST_CASE("distance colours a mesh, and a picture shows what lies between its vertices") {
  const test::TemporaryFolder folder;
  const auto a = folder.write("a.obj", cube(1));
  const auto b = folder.write("b.obj", cube(1).substr(0, cube(1).find('f')));
  figures(a, b, {"-o", folder / "map.png"});
  const Image8 picture = read_rgba(folder / "map.png");
  int far_pixels = 0;
  for (int y = 0; y < picture.width; ++y) {
    for (int x = 0; x < picture.width; ++x) far_pixels += picture(y, x, 0) > 2 * picture(y, x, 2) ? 1 : 0;
  }
  CHECK(far_pixels > 10000);

  figures(a, folder.write("corner.xyz", "-1 -1 -1\n"), {"-o", folder / "map.ply"});
  Warnings warnings;
  const Mesh colored = read_mesh(test::device(), folder / "map.ply", warnings);
  REQUIRE(colored.colors.size() == 8);
  CHECK(colored.faces.size() == 12);
  CHECK(colored.colors[0].x < 0.1);
  CHECK(colored.colors[7].x > 0.9);
}

TEST_CASE("distance refuses what it cannot measure or write") {
  const test::TemporaryFolder folder;
  const auto good = folder.write("good.obj", cube(1));
  const auto refused = [&](const std::string& name, const std::string& bytes) {
    return run_command({"distance", folder.write(name, bytes), good, "-o", folder / "out.npy"}).failed_with(1, {name});
  };
  const std::string header = "\nproperty float x\nproperty float y\nproperty float z\nend_header\n";
  CHECK(refused("empty.ply", "ply\nformat ascii 1.0\nelement vertex 0" + header));
  CHECK(refused("nan.xyz", "nan 0 0\n1 nan 0\n"));
  CHECK(refused("cut.ply", "ply\nformat binary_little_endian 1.0\nelement vertex 9" + header + std::string(30, 0)));
  CHECK_FALSE(std::filesystem::exists(folder / "out.npy"));
  CHECK(run_command({"distance", good, folder.write("open.obj", cube(1, 0, "")), "--signed"})
            .failed_with(1, {"open.obj", "closed"}));
  CHECK(run_command({"distance", good, good, "-o", folder / "out.txt"}).failed_with(2, {"out.txt", ".npy"}));
  CHECK(run_command({"distance", folder / "cut.ply", good, "-o", folder / "cut.ply"}).failed_with(2, {"replace"}));
}

TEST_CASE("a range scan of the bunny lies on its model, which has a far side", "[data]") {
  const JsonField json =
      figures(test::data_path("data/formats/bun000.ply"), test::data_path("data/meshes/stanford-bunny.obj"));
  CHECK(figure(json, {"a_to_b", "mean"}) < 2e-4);
  CHECK(figure(json, {"b_to_a", "mean"}) > 1e-2);
}

}  // namespace
}  // namespace penumbra::internal
