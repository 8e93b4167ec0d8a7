#include "io/scene/missing_files.h"

#include <fmt/format.h>

#include "tests/io/scene/scene_folder.h"

namespace penumbra::internal {
namespace {

TEST_CASE("A view whose pose is lost is left out, in every text format", "[host]") {
  SceneFolder folder;
  folder.options.default_size = {64, 48};
  const std::string x = GENERATE("NaN", "-Infinity", "inf", "0", "null");
  const auto keeps_one_of_three = [&](const std::string& text, const char* name) {
    const Scene scene = folder.parse(text, name);
    return scene.views.size() == 1 && is_camera_a(scene.views[0].camera) &&
           mentions(folder.warning(), "2 of the 3 views");
  };
  const std::string turn = fmt::format("[{0},{0},{0}, {0},{0},{0}, {0},{0},{0}]", x), upright = "[1,0,0, 0,1,0, 0,0,1]";
  const std::string lens = "[50,0,31.5, 0,50,23.5, 0,0,1]";
  CHECK(keeps_one_of_three(
      fmt::format(R"({{"views": [{{"R": {}, "t": [0,0,0], "K": {}}}, {{"P": null}}, {{{}}}]}})", turn, lens, camera_a),
      "a.json"));
  CHECK(keeps_one_of_three(
      fmt::format(R"({{"fl_x": 50, "frames": [{{"transform_matrix": [{0},{0},{0},{0}, 0,1,0,0, 0,0,1,0]}},
      {{"transform_matrix": null}}, {{"transform_matrix": [1,0,0,0, 0,-1,0,0, 0,0,-1,0]}}]}})",
                  x),
      "a.json"));
  const auto image = [&](const std::string& rotation) {
    return fmt::format(R"({{"cam_K": {}, "cam_R_w2c": {}, "cam_t_w2c": [0,0,0]}})", lens, rotation);
  };
  CHECK(keeps_one_of_three(
      fmt::format(R"({{"0": {}, "1": {}, "2": {}}})", image(turn), image("[1,0,0, 1,0,0, 0,0,1]"), image(upright)),
      "a.json"));
  if (x == "null") return;
  const std::string view = "a.png 50 0 31.5 0 50 23.5 0 0 1 ";
  CHECK(keeps_one_of_three(
      fmt::format("3\n{0}{1} 0 0 0 1 0 0 0 1 0 0 0\n{0}1 0 0 0 1 0 0 0 1 0 nan 0\n{0}1 0 0 0 1 0 0 0 1 0 0 0", view, x),
      "a_par.txt"));
  folder.write("cameras.txt", "7 PINHOLE 64 48 50 50 32 24\n");
  CHECK(keeps_one_of_three(
      fmt::format("1 {} 0 0 0 0 0 0 7 a.jpg\n1 2 -1\n2 1 0 0 0 0 nan 0 7 b.jpg\n3 1 0 0 0 0 0 0 7 c.jpg\n", x),
      "images.txt"));
}

TEST_CASE("A view whose own intrinsics are lost is left out", "[host]") {
  SceneFolder folder;
  folder.options.default_size = {64, 48};
  const std::string pose = R"("transform_matrix": [1,0,0,0, 0,-1,0,0, 0,0,-1,0])";
  for (const char* lost : {R"("fl_x": 0)", R"("fl_y": NaN)", R"("k1": Infinity)"}) {
    CHECK(folder.parse(fmt::format(R"({{"fl_x": 50, "frames": [{{{0}, {1}}}, {{{0}}}]}})", pose, lost)).views.size() ==
          1);
    CHECK(mentions(folder.warning(), "1 of the 2 views"));
  }
  const std::string start = "extrinsic\n1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\nintrinsic\n";
  folder.write("cams/0_cam.txt", start + "50 0 32\n0 50 24\n0 0 1\n");
  folder.write("cams/1_cam.txt", start + "0 0 32\n0 0 24\n0 0 1\n");
  folder.write("cams/2_cam.txt", start + "50 0 32\n0 5");
  CHECK(folder.read("cams").views.size() == 1);
  CHECK(mentions(folder.warning(), "2 of the 3 views"));
}

TEST_CASE("A lost view keeps its place among files that are paired by counting", "[host]") {
  SceneFolder folder;
  folder.picture("m/1.png");
  const std::filesystem::path second = folder.picture("m/2.png");
  folder.options.masks = folder / "m";
  CHECK(folder.parse(R"({"views": [null, {)" + camera_a + "}]}").views.at(0).mask == second);
}

TEST_CASE("A slip in one view of a scene file stays an error, and so does losing every view", "[host]") {
  SceneFolder folder;
  const auto beside_a_good_one = [&](const std::string& keys) {
    return folder.error(fmt::format(R"({{"fov_y": 40, "views": [{{{}}}, {{{}}}]}})", camera_a, keys));
  };
  CHECK(mentions(beside_a_good_one(R"("eey": [0, 0, 1])"), "views[1]: the camera has no pose"));
  CHECK(mentions(beside_a_good_one(R"("R": [1,0,0, 0,1,0, 0,0,1])"), "'t' is missing"));
  CHECK(mentions(beside_a_good_one(R"("R": [1,0,0, 0,1,0, 0,0,11], "t": [0, 0, 0])"), "not a rotation"));
  CHECK(mentions(folder.error(R"({"frames": [{}, {}]})"), "'transform_matrix' is missing (2 of the 2 views"));
}

TEST_CASE("A view whose photo is missing can be drawn, and is left out of jobs that need it", "[host]") {
  SceneFolder folder;
  std::string frames;
  for (int i = 0; i < 4; ++i)
    frames += fmt::format(R"({{"file_path": "{0}", "transform_matrix": [1,0,0,{0}, 0,-1,0,0, 0,0,-1,0]}},)", i);
  for (const char* name : {"1.png", "2.png", "3.png"}) folder.picture(name);
  const Scene whole = folder.parse(R"({"fl_x": 50, "frames": [)" + frames + "]}");
  CHECK((whole.views.size() == 4 && is_camera_a(whole.views[0].camera) && folder.warnings.empty()));
  const auto count_left = [&](Scene scene, const Wanted& wanted, const Wanted& required) {
    leave_out_incomplete_views(scene, wanted, required, folder.warnings);
    return scene.views.size();
  };
  CHECK(count_left(whole, {.mask = true}, {}) == 3);
  CHECK(mentions(folder.warning(), "1 of the 4 views"));

  Scene scene = whole;
  for (const int i : {0, 1, 2}) scene.views[i].mask = folder / "1.png";
  scene.views[1].depth = folder / "absent.npy";
  CHECK(count_left(scene, {.mask = true}, {}) == 4);
  CHECK(count_left(scene, {.mask = true}, {.mask = true}) == 3);
  CHECK(count_left(scene, {.image = true, .depth = true}, {}) == 2);
  CHECK(mentions(test::error_of([&] { count_left(scene, {.image = true, .depth = true}, {.mask = true}); }),
                 "0.png: no such file (3 of the 4"));
}

}  // namespace
}  // namespace penumbra::internal
