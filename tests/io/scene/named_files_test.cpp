// What a scene file names: files of any name, only real files, and objects.
#include <sys/stat.h>

#include "geometry/assembly/assembly.h"
#include "io/files.h"
#include "penumbra/io.h"
#include "tests/io/scene/scene_folder.h"

#include <fmt/format.h>

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

TEST_CASE("A HEIC photo is found by a name without its extension", "[host]") {
  SceneFolder folder;
  const std::filesystem::path photo = folder.write("shot.HEIC", "");
  const Scene scene = folder.parse(R"({"w": 64, "h": 48, "fl_x": 50, "frames": [{"file_path": "shot",
    "transform_matrix": [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]}]})",
                                   "transforms.json");
  CHECK(scene.views.at(0).image == photo);
}

TEST_CASE("A saved scene finds its files again, whatever bytes their names hold", "[host]") {
  const std::string name = GENERATE(
      "Gr\xFC\xDF"
      "e/é.png",
      "é/\xE9.png", "a\tb/c\n.png", "a\\b.png");
  SceneFolder folder;
  const Scene scene{.views = {{.camera = folder.camera("{" + camera_a + "}"), .image = folder.picture(name)}}};
  save_scene(folder / "saved.json", scene, folder.warnings);
  CHECK(folder.read("saved.json").views.at(0).image == scene.views[0].image);
  CHECK(fs::equivalent(folder.parse(scene_json(scene, std::nullopt)).views.at(0).image, scene.views[0].image));
}

TEST_CASE("A scene may not name a device or a pipe", "[host]") {
  SceneFolder folder;
  REQUIRE(mkfifo((folder / "pipe").c_str(), S_IRWXU) == 0);
  for (const std::string keys : {R"("mask": "pipe")", R"("image": "/dev/zero")", R"("objects": [{"mesh": "pipe"}])"})
    CHECK(mentions(folder.error(fmt::format("{{{}, {}}}", camera_a, keys)), "is a device or a pipe"));
  CHECK(mentions(test::error_of([&] { read_scene_objects(folder / "scene.json", folder.warnings); }), "pipe: is a"));
  CHECK(mentions(test::error_of([] { read_file("/dev/zero", 1); }), "/dev/zero: is a device"));
}

TEST_CASE("A view holds only the objects that it lists", "[host]") {
  SceneFolder folder;
  const Scene given = folder.parse("{" + camera_a + R"(, "views": [{"objects": [{"name": "b", "absent": true}]}],
      "objects": [{"mesh": "a.obj", "name": "a"}, {"mesh": "a.obj", "name": "b"}, {"mesh": "a.obj"}]})");
  Scene unnamed = given;
  unnamed.objects[1].name.clear();
  const Scene by_name = folder.parse(scene_json(given, folder.path()));
  for (const Scene& scene : {given, by_name, folder.parse(scene_json(unnamed, folder.path()))}) {
    const Arrangement present = arrangement_of(scene, scene.views.at(0));
    CHECK((present.size() == 2 && present.at(0).object == 0 && present.at(1).object == 2));
  }
  CHECK((given.views[0].objects.size() == 1 && by_name.views[0].objects.size() == 1));
  unnamed.views[0].objects[0].object = 3;
  CHECK_THROWS_AS(save_scene(folder / "a.json", unnamed, folder.warnings), ArgumentError);
}

}  // namespace
}  // namespace penumbra::internal
