#include "geometry/mesh/shapes.h"
#include "io/json_reader.h"
#include "io/mesh/mesh_file.h"
#include "tests/support/command.h"
#include "tests/support/test.h"
#include "tests/support/torus.h"

namespace penumbra::internal {
namespace {

JsonField info_json(const std::filesystem::path& file) {
  return JsonField::parse(test::run_command({"info", file, "--json"}).out, "output");
}

}  // namespace

TEST_CASE("info describes a mesh, before and after convert", "[host]") {
  const test::TemporaryFolder folder;
  write_mesh(test::device(), folder / "ring.obj", torus(2, 0.5, 8, 4));
  REQUIRE(
      test::run_command({"convert", folder / "ring.obj", "-o", folder / "ring.stl", "--encoding", "ascii"}).exit_code ==
      0);
  CHECK(test::contents_of(folder / "ring.stl").starts_with("solid"));
  for (const auto& [name, vertices] : {std::pair{"ring.obj", 32}, std::pair{"ring.stl", 192}}) {
    const JsonField info = info_json(folder / name);
    CHECK((info.at("vertices").number() == vertices && info.at("triangles").number() == 64));
    CHECK(info.at("bounds").numbers() == std::vector{-2.5, -0.5, -2.5, 2.5, 0.5, 2.5});
    CHECK((info.at("closed").boolean() && info.at("components").number() == 1 && info.at("genus").number() == 1));
  }
  const auto open = folder.write("open.obj", "v 0 0 0\nv 0.3 0 0\nv 0 1 0\nv 9 9 9\nf 1 2 3\n");
  CHECK(info_json(open).at("bounds").numbers() == std::vector<double>{0, 0, 0, 0.3, 1, 0});
  CHECK(test::run_command({"info", open}).out.find("no (3 open edges)") != std::string::npos);
}

TEST_CASE("info prints cameras as a scene file that works from any folder", "[host]") {
  const test::TemporaryFolder folder;
  const auto scene =
      folder.write("a/cameras.json", R"({"width": 64, "height": 48, "eye": [0, 0, 3], "target": [0, 0, 0],
                                                       "fov_y": 90, "mask": "mask.png"})");
  const auto copy = folder.write("b/c/scene.json", test::run_command({"info", scene, "--json"}).out);
  const JsonField view = info_json(copy).at("views").items().at(0);
  CHECK(test::relative_error(view.at("K").numbers(), {24, 0, 31.5, 0, 24, 23.5, 0, 0, 1}) < 1e-12);
  CHECK(view.at("mask").string() == std::filesystem::weakly_canonical(folder / "a/mask.png"));
  CHECK(test::run_command({"info", scene, "--object", "1"}).failed_with(2, {"--object", "BOP"}));
  CHECK(test::run_command({"info", folder.write("a.xyz", "0 0 0\n"), "--object", "1"})
            .failed_with(2, {"--object", "BOP"}));
  CHECK(test::run_command({"info", scene}).out.find("1 (1 missing)") != std::string::npos);
}

TEST_CASE("info and convert fail with one line", "[host]") {
  const test::TemporaryFolder folder;
  const auto bad = folder.write("bad.obj", "v 0 0 0\nf 1 2 3\n");
  CHECK(test::run_command({"info", folder / "absent.ply"}).failed_with(1, {"absent.ply", "no such file"}));
  CHECK(test::run_command({"info", bad}).failed_with(1, {"bad.obj", "line 2"}));
  CHECK(test::run_command({"convert", bad, "-o", folder / "a.fbx"}).failed_with(2, {"a.fbx", ".obj, .ply"}));
  CHECK(test::run_command({"convert", bad, "-o", folder / "no/a.obj"})
            .failed_with(1, {"a.obj", "folder does not exist"}));
}

TEST_CASE("info reads a cloud with CloudCompare's header", "[host]") {
  const test::TemporaryFolder folder;
  for (const char* name : {"cloud.xyz", "cloud.txt"})
    CHECK(info_json(folder.write(name, "//X Y Z\n0 0 0\n1 2 3\n")).at("bounds").numbers() ==
          std::vector<double>{0, 0, 0, 1, 2, 3});
  const auto scene = folder.write("camera.txt", R"(// one
      /* two */ {"width": 64, "height": 48, "eye": [0, 0, 3], "target": [0, 0, 0], "fov_y": 90})");
  CHECK(info_json(scene).at("views").items().size() == 1);
}

TEST_CASE("convert does not write over its input", "[host]") {
  const test::TemporaryFolder folder;
  const auto mesh = folder.write("a.obj", "v 0 0 0\n");
  CHECK(test::run_command({"convert", mesh, "-o", folder / "./a.obj"}).failed_with(2, {"would replace an input"}));
}

}  // namespace penumbra::internal
