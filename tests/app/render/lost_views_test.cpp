#include <algorithm>
#include <set>

#include "io/scene/scene_file.h"
#include "tests/support/command.h"
#include "tests/support/test.h"

namespace penumbra::internal::test {
namespace {

namespace fs = std::filesystem;

/// Four views from 2, 3, 4 and 5 units away, of which the second is lost.
fs::path scene_in(const TemporaryFolder& folder, const std::string& format) {
  if (format == "colmap") {
    folder.write("sparse/cameras.txt", "1 PINHOLE 8 8 8 8 4 4\n");
    folder.write("sparse/images.txt",
                 "1 1 0 0 0 0 0 5 1 v10.png\n\n2 1 0 0 0 0 0 2 1 v1.png\n\n3 1 0 0 0 0 0 4 1 v3.png\n\n4 1 0 0 0 nan 0 "
                 "3 1 v2.png\n\n");
    return folder / "sparse";
  }
  if (format == "bop") {
    const std::string camera =
        R"({"cam_K": [8, 0, 4, 0, 8, 4, 0, 0, 1], "cam_R_w2c": [1, 0, 0, 0, 1, 0, 0, 0, 1], "cam_t_w2c": [0, 0, )";
    return folder.write("scene_camera.json",
                        R"({"0": )" + camera + R"(2]}, "1": null, "2": )" + camera + R"(4]}, "3": )" + camera + "5]}}");
  }
  return folder.write("cameras.json",
                      R"({"fov_y": 50, "views": [{"eye": [0, 0, 2]}, null, {"eye": [0, 0, 4]}, {"eye": [0, 0, 5]}]})");
}

TEST_CASE("render leaves a lost view's number unused") {
  const TemporaryFolder folder;
  const std::string format = GENERATE("own", "colmap", "bop");
  INFO(format);
  const fs::path scene = scene_in(folder, format),
                 mesh = folder.write("m.obj", "v -9 -9 0\nv 9 -9 0\nv 0 9 0\nf 1 2 3\n");
  const auto render = [&](std::vector<std::string> more) {
    more.insert(more.begin(),
                {"render", mesh, "--camera", scene, "--size", "8", "--outputs", "mask", "-o", folder / "out"});
    return run_command(more);
  };
  const auto names = [&] {
    std::set<std::string> found;
    for (const fs::path& file : fs::directory_iterator(folder / "out/mask")) found.insert(file.stem());
    return found;
  };
  CHECK(render({"--view", "1"}).failed_with(1, {"view 1 has no usable camera"}));
  REQUIRE(render({"--shard", "1/2"}).exit_code == 0);
  CHECK(names() == std::set<std::string>{"0003"});
  REQUIRE(render({"--view", "2"}).exit_code == 0);
  CHECK(names() == std::set<std::string>{"0002", "0003"});
  const CommandResult all = render({"-q"});
  CHECK((all.exit_code == 0 && std::ranges::count(all.err, '\n') == 1 &&
         all.err.find("1 of the 4 views") != std::string::npos));
  CHECK(names() == std::set<std::string>{"0000", "0002", "0003"});
  Warnings warnings;
  for (const View& view : read_scene(folder / "out", {}, warnings).views)
    CHECK(length(view.camera.eye()) == Approx(2 + std::stoi(view.mask.stem())));
}

}  // namespace
}  // namespace penumbra::internal::test
