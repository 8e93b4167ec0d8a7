// Scenes of several objects, from `render` to `fit`.
#include "compute/math/random.h"
#include "geometry/assembly/assembly.h"
#include "io/files.h"
#include "io/image/image_file.h"
#include "io/image/maps/maps.h"
#include "io/json_reader.h"
#include "io/mesh/mesh_file.h"
#include "io/scene/scene_file.h"
#include "tests/support/command.h"
#include "tests/support/test.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;
using test::run_command;

/// A wedge with no symmetry, about 2 across.
const std::string wedge =
    "v -1 -0.4 -0.5\nv 1 -0.5 -0.3\nv 0.2 -0.4 0.7\nv -0.6 0.6 -0.2\nv 0.3 0.3 0\n"
    "f 1 2 3\nf 1 3 4\nf 3 5 4\nf 3 2 5\nf 2 4 5\nf 1 4 2\n";

JsonField json_of(const fs::path& file) { return JsonField::parse(read_file(file), file.string()); }

Affine matrix_of(const JsonField& field) {
  const std::vector<double> m = field.matrix(4, 4);
  return {{{{m[0], m[1], m[2]}, {m[4], m[5], m[6]}, {m[8], m[9], m[10]}}}, {m[3], m[7], m[11]}};
}

/// Three wedges of which the first hides some of the second, and a fourth out of view.
struct Heap {
  test::TemporaryFolder folder;
  Scene scene;
  fs::path out = folder / "out", report = folder / "report.json";

  Heap() {
    Random random(3);
    const auto any = [&] { return Vec3d{random.uniform(-1, 1), random.uniform(-1, 1), random.uniform(-1, 1)}; };
    const fs::path mesh = folder.write("wedge.obj", wedge);
    for (const Vec3d& place : {Vec3d{-0.9, 0, 1}, Vec3d{-0.3, 0.35, -0.6}, Vec3d{1.5, -0.4, 0}, Vec3d{40, 0, 0}}) {
      const Vec3d up = any();
      const Mat3d turn = look_at({}, any(), up, 1, 1, 1).rotation;
      scene.objects.push_back(
          {mesh, Affine{turn, place}.rows(), "a \"wedge\" " + std::to_string(scene.objects.size())});
    }
    scene.views = {{look_at({0, 1, 7}, {}, {0, 1, 0}, 240, 160, 30)}};
  }

  test::CommandResult render(const std::vector<std::string>& more) const {
    write_scene(folder / "heap.json", scene);
    std::vector<std::string> arguments{"render", "--camera", folder / "heap.json", "-q", "-o", out};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return run_command(arguments);
  }

  [[nodiscard]] Scene rendered() const {
    Warnings warnings;
    Scene read = read_scene(out, {}, warnings);
    CHECK(warnings.empty());
    return read;
  }

  test::CommandResult fit(const Scene& given, const std::vector<std::string>& more = {}) const {
    write_scene(folder / "given.json", given);
    std::vector<std::string> arguments{"fit", folder / "given.json", "--solve", "pose", "--report", report};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return run_command(arguments);
  }

  /// The first three are placed to 1% of their size.
  void check_report() const {
    const std::vector<JsonField> entries = json_of(report).at("objects").items();
    REQUIRE(entries.size() == 4);
    for (size_t object = 0; object < 3; ++object) {
      INFO("object " << object);
      const Affine found = matrix_of(entries[object].at("transform")),
                   truth = Affine::of_rows(scene.objects[object].transform);
      for (const Vec3d& corner : {Vec3d{-1, -0.4, -0.5}, Vec3d{1, -0.5, -0.3}, Vec3d{0.2, -0.4, 0.7}})
        CHECK(length(found(corner) - truth(corner)) < 0.02);
      CHECK(entries[object].at("verdict").string() == "placed");
    }
    CHECK(entries[3].at("verdict").string() == "unseen");
  }
};

TEST_CASE("objects are placed from one view's instance image and depth", "[objects]") {
  const Heap heap;
  REQUIRE(heap.render({"--outputs", "object,depth"}).exit_code == 0);
  Scene blind = heap.rendered();
  for (SceneObject& object : blind.objects) object.transform = Affine{}.rows();
  const test::CommandResult result =
      heap.fit(blind, {"-o", heap.folder / "placed.obj", "--save-scene", heap.folder / "placed.json"});
  INFO(result.err);
  REQUIRE(result.exit_code == 0);
  CHECK(result.err.find("no view shows enough of object 4") != std::string::npos);
  heap.check_report();
  Warnings warnings;
  const Mesh placed = read_mesh(test::device(), heap.folder / "placed.obj", warnings);
  CHECK((placed.faces.size() == 18 && placed.groups.size() == 3));
  const Scene saved = read_scene(heap.folder / "placed.json", {}, warnings);
  CHECK(saved.objects[1].name == "a \"wedge\" 1");
  CHECK(Affine::of_rows(saved.objects[1].transform) ==
        matrix_of(json_of(heap.report).at("objects").items()[1].at("transform")));
}

TEST_CASE("without an instance image, objects are placed from nearby", "[objects]") {
  const Heap heap;
  REQUIRE(heap.render({"--outputs", GENERATE("mask,depth", "depth")}).exit_code == 0);
  Scene rough = heap.rendered();
  for (SceneObject& object : rough.objects)
    object.transform =
        (Affine::of_rows(object.transform) * Affine{{{{0.96, -0.28, 0}, {0.28, 0.96, 0}, {0, 0, 1}}}, {0.1, -0.1, 0.1}})
            .rows();
  REQUIRE(heap.fit(rough).exit_code == 0);
  heap.check_report();
}

TEST_CASE("an object of the wrong mesh is named as a misfit", "[objects]") {
  Heap heap;
  heap.scene.objects.erase(heap.scene.objects.begin(), heap.scene.objects.begin() + 2);
  REQUIRE(heap.render({"--outputs", "object,depth"}).exit_code == 0);
  Scene wrong = heap.rendered();
  wrong.objects[0].mesh = heap.folder.write(
      "tetrahedron.obj", "v 0 0 0\nv 0.7 0 0\nv 0 0.7 0\nv 0 0 0.7\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n");
  CHECK(heap.fit(wrong).failed_with(3, {"no pose fits object 1"}));
  CHECK(json_of(heap.report).at("objects").items()[0].at("verdict").string() == "misfit");
}

TEST_CASE("what the views cannot tell of an object is not called placed", "[objects]") {
  Heap heap;
  heap.scene.objects.erase(heap.scene.objects.begin(), heap.scene.objects.begin() + 2);
  heap.scene.objects.pop_back();
  REQUIRE(heap.render({"--outputs", "object,mask"}).exit_code == 0);
  Scene given = heap.rendered();
  const auto verdict = [&] { return json_of(heap.report).at("objects").items().at(0).at("verdict").string(); };
  SECTION("its size, from one mask") {
    CHECK(heap.fit(given, {"--scale"}).exit_code == 0);
    CHECK(verdict() == "uncertain");
  }
  SECTION("anything, where it is ignored") {
    given.views[0].ignore = given.views[0].mask;
    CHECK(heap.fit(given).failed_with(3, {"no object was found"}));
    CHECK(verdict() == "unseen");
  }
  SECTION("anything, without the depths that are asked for") {
    CHECK(heap.fit(given, {"--use", "depth"}).failed_with(1, {"needs depth maps"}));
  }
  SECTION("anything, in one damaged view of several") {
    given.views[0].objects = {{given.objects[0].transform}};
    given.views.insert(given.views.begin(), given.views[0]);
    given.views[0].object = heap.folder.write("damaged.png", "\x89PNG");
    const test::CommandResult result = heap.fit(given);
    CHECK((result.exit_code == 0 && result.err.find("damaged.png") != std::string::npos));
    CHECK(json_of(heap.report).at("objects").items().at(0).at("view").number() == 1);
  }
}

TEST_CASE("an instance image of few levels keeps its numbers", "[host][objects]") {
  CHECK(as_labels(decode_image("P2 4 1 3 0 1 2 3", "a.pgm"), "a.pgm").values == std::vector<uint16_t>{0, 1, 2, 3});
}

TEST_CASE("a BOP scene has masks, boxes and poses that agree, and is placed without its truth", "[objects]") {
  const Heap heap;
  REQUIRE(heap.render({"--layout", "bop"}).exit_code == 0);
  const std::vector<JsonField> truths = json_of(heap.out / "scene_gt.json").at("0").items();
  const std::vector<JsonField> infos = json_of(heap.out / "scene_gt_info.json").at("0").items();
  REQUIRE((truths.size() == 4 && infos.size() == 4));
  const Camera& camera = heap.scene.views[0].camera;
  const Affine pose = Affine{camera.rotation, camera.translation} * Affine::of_rows(heap.scene.objects[1].transform);
  CHECK(length(truths[1].at("cam_t_m2c").vector3() - pose.shift) < 1e-9);
  CHECK(length(truths[1].at("cam_R_m2c").matrix3()[1] - pose.linear[1]) < 1e-9);
  CHECK(json_of(heap.out / "models/models_info.json").at("1").at("diameter").number() == Approx(std::sqrt(4.05)));

  const auto mask = [&](const char* kind) {
    return decode_image(read_file(heap.out / kind / "000000_000001.png"), kind).uint8;
  };
  const Image8 whole = mask("mask"), visible = mask("mask_visib");
  CHECK(infos[1].at("px_count_all").number() == std::ranges::count(whole.values, 255));
  CHECK(infos[1].at("px_count_visib").number() == std::ranges::count(visible.values, 255));
  CHECK((infos[1].at("visib_fract").number() > 0.5 && infos[1].at("visib_fract").number() < 0.95));
  CHECK(infos[0].at("visib_fract").number() == 1);
  CHECK(infos[3].at("bbox_obj").numbers() == std::vector<double>{-1, -1, -1, -1});
  const std::vector<double> box = infos[1].at("bbox_obj").numbers();
  const auto first = std::ranges::find(whole.values, 255) - whole.values.begin();
  const auto last = whole.values.rend() - std::find(whole.values.rbegin(), whole.values.rend(), 255) - 1;
  CHECK(Vec2d{box[1], box[1] + box[3]} == cast<double>(Vec2<int64_t>{first / whole.width, last / whole.width}));

  REQUIRE(run_command({"fit", heap.out, "--solve", "pose", "--report", heap.report}).exit_code == 0);
  heap.check_report();
  // The fourth keeps its start, which is not the truth.
  CHECK(length(matrix_of(json_of(heap.report).at("objects").items()[3].at("transform")).shift) < 10);
  CHECK(run_command({"fit", heap.out, "--solve", "pose", "--masks", heap.out / "rgb", "--report", heap.report})
            .failed_with(2, {"--masks"}));
  CHECK(run_command({"fit", heap.out, "--solve", "pose", "--environment", "studio", "--report", heap.report})
            .failed_with(2, {"--environment"}));
  REQUIRE(
      run_command({"render", "--camera", heap.out / "scene_gt.json", "--layout", "bop", "-o", heap.folder / "again"})
          .exit_code == 0);
  CHECK(read_rgba(heap.folder / "again/mask_visib/000000_000001.png") == to_rgba(visible));
}

TEST_CASE("BOP's layout puts a scale into the model, and refuses what it cannot describe", "[objects]") {
  Heap heap;
  heap.scene.objects[2].transform =
      (Affine::of_rows(heap.scene.objects[2].transform) * Affine{{{{-2, 0, 0}, {0, 2, 0}, {0, 0, 2}}}}).rows();
  REQUIRE(heap.render({"--layout", "bop"}).exit_code == 0);
  const JsonField truth = json_of(heap.out / "scene_gt.json").at("0").items()[2];
  CHECK(determinant(truth.at("cam_R_m2c").matrix3()) == Approx(1));
  CHECK(truth.at("obj_id").number() == 2);
  CHECK(json_of(heap.out / "models/models_info.json").at("2").at("diameter").number() == Approx(2 * std::sqrt(4.05)));

  CHECK(heap.render({"--layout", "bop", "--shard", "0/2"}).failed_with(2, {"sharded"}));
  heap.scene.views.push_back(heap.scene.views[0]);
  heap.scene.views[1].objects = {{}, {}, {Affine{}.rows()}, {}};
  CHECK(heap.render({"--layout", "bop"}).failed_with(1, {"view 1", "object 3", "rigid"}));
  heap.scene.views[0].camera.lens = {Lens::Model::opencv, {0.1}};
  CHECK(heap.render({"--layout", "bop"}).failed_with(1, {"view 0", "pinhole"}));
}

TEST_CASE("a scene file's objects are checked, and a user's own note of that name still opens", "[host][objects]") {
  const test::TemporaryFolder folder;
  Warnings warnings;
  const auto read = [&](const std::string& objects, const std::string& in_view = "") {
    return read_scene(folder.write("s.json", R"({"width": 8, "height": 8, "fov_y": 40, "objects": )" + objects +
                                                 R"(, "views": [{"eye": [0, 0, 3])" + in_view + "}]}"),
                      {}, warnings);
  };
  const std::string two =
      R"([{"mesh": "a.obj", "name": "a"}, {"mesh": "a.obj", "name": "b", "transform": [1,0,0,4, 0,1,0,5, 0,0,1,6]}])";
  const Scene scene =
      read(two, R"(, "objects": [{"name": "b", "transform": [[2,0,0,7], [0,2,0,8], [0,0,2,9], [0,0,0,1]]}])");
  CHECK(arrangement_of(scene)[1].transform.shift == Vec3d{4, 5, 6});
  CHECK(arrangement_of(scene, scene.views[0])[1].transform.shift == Vec3d{7, 8, 9});
  const Scene thinned = read(two, R"(, "objects": [{"absent": true}, null])");
  CHECK(arrangement_of(thinned, thinned.views[0]) == Arrangement{{1, {.shift = {4, 5, 6}}}});
  CHECK(warnings.empty());

  const auto refuses = [&](const std::string& objects, const std::string& in_view, const std::string& cause) {
    const std::string error = test::error_of([&] { read(objects, in_view); });
    INFO(error);
    CHECK(error.find(cause) != std::string::npos);
  };
  refuses(R"([{"mesh": "a.obj", "transform": [1,0,0,0, 0,1,0,0, 0,0,1,0, 4,5,6,1]}])", "", "transposed");
  refuses(R"([{"mesh": "a.obj", "transform": [1,0,0,0, 0,0,0,0, 0,0,1,0]}])", "", "singular");
  refuses(R"([{"mesh": "a.obj"}, {"name": "b"}])", "", "objects[1]");
  refuses(two, R"(, "objects": [{"name": "c"}])", "no object is called");
  refuses(two, R"(, "objects": [{"absent": true}])", "needs a 'name'");
  refuses(two, R"(, "objects": [{"name": "a"}, {"name": "a"}])", "twice");

  CHECK(read(R"(["cat", "dog"])", R"(, "object": 5, "objects": 2)").objects.empty());
  CHECK(warnings.size() == 2);
}

}  // namespace
}  // namespace penumbra::internal
