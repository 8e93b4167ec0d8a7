#include "io/scene/scene_file.h"

#include <map>

#include "geometry/camera/calibration.h"
#include "geometry/camera/lens.h"
#include "io/binary.h"
#include "io/files.h"
#include "io/scene/file_pairing.h"
#include "penumbra/cause.h"
#include "tests/io/scene/scene_folder.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

TEST_CASE("The three camera forms agree", "[host]") {
  SceneFolder folder;
  CHECK(is_camera_a(folder.camera("{" + camera_a + "}")));
  CHECK(is_camera_a(folder.camera(R"({"width": 64, "height": 48, "P": [[100,0,63,0], [0,100,47,0], [0,0,2,0]]})")));
  const std::string aimed = R"({"width": 64, "height": 48, "eye": [0,0,0], "target": [0,0,5], "up": [0,-1,0], )";
  CHECK(is_camera_a(folder.camera(aimed + R"("fov_y": 51.28201164861056})")));
  const Camera flat = folder.camera(aimed + R"("ortho_height": 2})");
  CHECK(flat.orthographic);
  CHECK(lands_at(flat, {0.5, -1, 7}, {43.5, -0.5}));
  CHECK(folder.warnings.empty());
}

TEST_CASE("A projection matrix keeps its pixels and its front at any scale, skew or handedness", "[host]") {
  const double scale = GENERATE(1e-200, 1e-3, 1.0, 1e200);
  const double mirror = GENERATE(1, -1);
  const Mat3d rotation = rotation_from_quaternion(0.3, {-0.5, 0.7, 0.2});
  const Mat3d intrinsics{{{900, -40, 310}, {0, 700, -2000}, {0, 0, 1}}};
  const Mat3d linear = intrinsics * Mat3d{{rotation[0] * mirror, rotation[1], rotation[2]}};
  const Vec3d offset = intrinsics * Vec3d{0.1, 0.2, 5};
  const Camera camera =
      camera_from_projection({{linear[0] * scale, linear[1] * scale, linear[2] * scale}}, offset * scale)
          .value_or(Camera{});
  CHECK(determinant(camera.rotation) == Approx(mirror));
  const Vec3d point{0.3, -0.6, 0.9};
  const Vec3d expected = linear * point + offset;
  CHECK(lands_at(camera, point, expected.xy() / expected.z));
  CHECK((camera.rotation * point + camera.translation).z == Approx(expected.z));
}

TEST_CASE("A rotation typed with few digits keeps its pixels", "[host]") {
  const Camera camera = SceneFolder().camera(R"({"width": 64, "height": 48, "K": [500,0,31.5, 0,500,23.5, 0,0,1],
      "R": [[0.87, 0, 0.5], [0, 1, 0], [-0.5, 0, 0.87]], "t": [[0], [0], [3]]})");
  CHECK(orthogonality_error(camera.rotation) < 1e-12);
  CHECK(lands_at(camera, {1, 1, 0}, {31.5 + 500 * 0.87 / 2.5, 23.5 + 500 / 2.5}));
}

TEST_CASE("Views take defaults, and their size from their files", "[host]") {
  SceneFolder folder;
  const fs::path mask = folder.picture("My Masks/é 1.PNG", 30, 20);
  const Scene scene = folder.parse(R"({"fov_y": 90, "eye": [0, 0, 3], "near": 1, "invert_mask": true, "views": [
      {"mask": "my masks\\é 1.png"},
      {"width": 8, "height": 6, "P": [[1,0,0,0], [0,1,0,0], [0,0,1,0]], "near": 2, "invert_mask": false}]})");
  CHECK(scene.views[0].mask == mask);
  CHECK(scene.views[0].invert_mask);
  CHECK(lands_at(scene.views[0].camera, {3, 3, 0}, {24.5, -0.5}));
  CHECK(lands_at(scene.views[1].camera, {6, 3, 3}, {2, 1}));
  CHECK(scene.views[0].camera.near == 1);
  CHECK(scene.views[1].camera.near == 2);
  CHECK_FALSE(scene.views[1].invert_mask);
}

TEST_CASE("A scene reads back the same", "[host]") {
  SceneFolder folder;
  folder.picture("in/a \"b\".png");
  const Scene scene = folder.parse(R"({"width": 64, "height": 48, "shading": "flat", "ambient": 0.25,
      "background": "#ff800040", "lights": [{"direction": [0, -1, 2], "color": [1, 0.5, 0], "intensity": 2}], "views": [
      {"P": [[-50, 3, 31.5, 1], [1, 50, 23.5, 2], [0.1, 0, 1, 3]], "distortion": [-0.2, 0.1, 0.01, 0.02, 0.003],
       "image": "a \"b\".png", "depth": "d.png", "depth_scale": 0.001, "invert_mask": true},
      {"eye": [1, 2, 3], "ortho_height": 2, "near": 0.5, "far": 9},
      {"eye": [1, 2, 3], "fov_y": 100, "fisheye": [0, 0, 0, 0], "far": Infinity}]})",
                                   "in/scene.json");
  make_folder(folder / "out");
  write_scene(folder / "out/copy.json", scene);
  const Scene copy = folder.read("out/copy.json");
  CHECK(folder.warnings.empty());
  CHECK(scene_json(copy, folder.path()) == scene_json(scene, folder.path()));
  CHECK(fs::equivalent(copy.views[0].image, folder / "in/a \"b\".png"));
  CHECK(determinant(copy.views[0].camera.rotation) == Approx(-1));
  CHECK(copy.views[0].camera.lens.coefficients[4] == 0.003);
  CHECK(copy.views[0].depth_scale == 0.001);
  CHECK(copy.views[0].invert_mask);
  CHECK(copy.views[1].camera.orthographic);
  CHECK(copy.views[1].camera.far == 9);
  CHECK(copy.views[2].camera.lens.model == Lens::Model::fisheye);
  CHECK(copy.look.shading == Shading::flat);
  CHECK(copy.look.ambient == Vec3f{0.25F, 0.25F, 0.25F});
  CHECK(copy.look.background == Vec4f{1, 128 / 255.0F, 0, 64 / 255.0F});
  CHECK(copy.look.lights.value_or(std::vector<DirectionalLight>()).at(0).color == Vec3f{2, 1, 0});
}

TEST_CASE("A scene may be saved and typed as people do", "[host]") {
  SceneFolder folder;
  const std::string typed =
      "# one\r\n{ // two\r\n/* \"three\" */" + camera_a + ", \"mask\": \"a#//b,]\", \"far\": \"9\",}";
  std::string utf16 = "\xFF\xFE";
  for (const char letter : typed) utf16 += {letter, '\0'};
  for (const std::string& text : {typed, "\xEF\xBB\xBF" + typed, utf16}) {
    const View view = folder.parse(text, "CAMERA.TXT").views[0];
    CHECK(is_scene(folder / "CAMERA.TXT"));
    CHECK(is_camera_a(view.camera));
    CHECK(view.camera.far == 9);
    CHECK(view.mask.filename() == "b,]");
  }
  CHECK_FALSE(is_scene(folder.write("mesh.obj", "# note\nv 0 0 0\n")));
  CHECK_FALSE(is_scene(folder.write("cloud.txt", "1\n0 0 0\n")));
  folder.parse("{" + camera_a + R"(, "views": [{"distorsion": 1}, {"distorsion": 2}]})");
  REQUIRE(folder.warnings.size() == 1);
  CHECK(mentions(folder.warnings[0].text, "views[0]: unknown key 'distorsion' is ignored; did you mean 'distortion'?"));
}

TEST_CASE("A bad scene's error names the line or key and the cause", "[host]") {
  SceneFolder folder;
  const auto with = [&](const std::string& keys) {
    return folder.error("{" + camera_a + ", \"views\": [{" + keys + "}]}");
  };
  CHECK(mentions(folder.error("{\n\"a\": 1\n\"b\": 2}"), "scene.json:3: broken JSON"));
  CHECK(mentions(folder.error("{\"views\": [{"), "ends too soon"));
  CHECK(mentions(folder.error(" \n"), "empty"));
  CHECK(mentions(folder.error(std::string(100'000, '[')), "limit of 64"));
  CHECK(mentions(folder.error("{\"views\": []}"), "no views"));
  CHECK(mentions(folder.error("{\"version\": 2}"), "only version 1"));
  CHECK(mentions(folder.error(R"({"eye": [0, 0, 1], "fov_y": 40, "mask": "lost.png"})"), "lost.png does not exist"));
  CHECK(mentions(with(R"("near": 0,5)"), "decimal comma"));
  CHECK(mentions(with(R"("t": [0,5, 0, 1])"), "decimal comma"));
  CHECK(mentions(with(R"("t": [0, NaN, 1])"), "views[0].t[1]: 'NaN' is not a finite number"));
  CHECK(mentions(with(R"("width": 16385)"), "views[0].width: must be a whole number from 1 to 16384"));
  CHECK(mentions(with(R"("K": [[50, 0, 0], [0, 50, 0], [31.5, 23.5, 1]])"), "transposed"));
  CHECK(mentions(with(R"("R": [[2, 0, 0], [0, 1, 0], [0, 0, 1]])"), "views[0].R: not a rotation"));
  CHECK(mentions(with(R"("P": [[1, 0, 0, 0], [0, 1, 0, 0], [1, 1, 0, 1]])"), "singular"));
  CHECK(mentions(with(R"("eye": [0, 2, 0])"), "'up' lies along"));
  CHECK(mentions(with(R"("fov_y": 180)"), "under 180"));
  CHECK(mentions(with(R"("fov_y": 40, "ortho_height": 1)"), "exclude each other"));
  CHECK(mentions(with(R"("near": 2, "far": 1)"), "views[0].far: must be greater"));
  CHECK(mentions(with(R"("near": 2, "near": 1)"), "twice"));
  CHECK(mentions(with(R"("distortion": [0.1])"), "4, 5 or 8"));
  CHECK(mentions(with(R"("mask": "masks\new.png")"), "backslash"));
  CHECK(mentions(with(R"("mask": "masks\old.png")"), "backslash"));
  std::string crowd = "{\"views\": [0";
  for (int i = 0; i < 100'000; ++i) crowd += ",0";
  CHECK(mentions(folder.error(crowd + "]}"), "limit of 100000"));
}

TEST_CASE("Files are paired with views by name", "[host]") {
  SceneFolder folder;
  const std::vector<fs::path> masks{folder.picture("m/left/1.jpg.png"),
                                    folder.picture("m/right/1.png"),
                                    folder.picture("m/IMG 2_mask.PNG"),
                                    folder.picture("m/r_0.png"),
                                    {}};
  folder.picture("m/right/1.bmp");
  CHECK(pair_files({"left/1.jpg", "right\\1.JPG", "photos/img 2.jpeg", "./train/r_0", "r_1"}, folder / "m") == masks);
  CHECK(mentions(test::error_of([&] { pair_files({"train/r_0", "test/r_0"}, folder / "m"); }), "both"));
  const std::vector<fs::path> counted{folder.picture("n/v2.png"), folder.picture("n/v010.png")};
  CHECK(pair_files({"", ""}, folder / "n") == counted);
  CHECK(mentions(test::error_of([&] { pair_files({""}, folder / "n"); }), "2 pictures for 1 views"));

  folder.options = {.masks = folder / "n", .invert_masks = true};
  const Scene scene = folder.parse("{" + camera_a + R"(, "views": [{"image": "v010.jpg"}, {"image": "v3.jpg"}]})");
  CHECK(scene.views[0].mask == counted[1]);
  CHECK(scene.views[0].invert_mask);
  CHECK(mentions(folder.warnings.at(0).text, "1 of the 2 views, such as 'v3.jpg'"));
  CHECK(mentions(folder.error("{" + camera_a + R"(, "image": "x.jpg"})"), "no file pairs"));
}

TEST_CASE("A COLMAP project is found and read", "[host]") {
  SceneFolder folder;
  folder.write("sparse/0/cameras.txt",
               "# cameras\r\n7 PINHOLE 64 48 50 50 32 24 # A\r\n9 SIMPLE_RADIAL 64 48 50 32 24 -0.2\r\n");
  const std::string observations = GENERATE("\n", "1.5 2.5 -1 3 4 17\n", "");
  folder.write("sparse/0/images.txt",
               "# images\n4 0 0 0 2 1 0 0 9 view 10 b.jpg\n" + observations + "8 1 0 0 0 0 0 0 7 view 9 a.jpg");
  const fs::path photo = folder.picture("images/view 9 a.jpg");
  const fs::path mask = folder.picture("masks/view 10 b.jpg.png");
  for (const char* start : {"", "sparse", "sparse/0", "sparse/0/images.txt"}) {
    const Scene scene = folder.read(start);
    REQUIRE(scene.views.size() == 2);
    CHECK(is_camera_a(scene.views[0].camera));
    CHECK(lands_at(scene.views[1].camera, {0, 0, 2}, {55.25, 23.5}));
    CHECK(lands_at(scene.views[1].camera, {1, 1, 2}, {31.5, -0.25}));
    CHECK(scene.views[0].image == photo);
    CHECK(scene.views[1].mask == mask);
    CHECK(scene.views[1].image.empty());
  }
  CHECK(mentions(folder.error("7 FOV 64 48 50 50 32 24 1", "sparse/0/cameras.txt"),
                 "cameras.txt:1: the camera model 'FOV'"));
  CHECK(mentions(folder.error("7 PINHOLE 64 48 50,5 50 32 24", "sparse/0/cameras.txt"), "decimal comma"));
  CHECK(mentions(folder.error("7 PINHOLE 64 48 50 50 32 24", "sparse/0/cameras.txt"),
                 "images.txt:2: there is no camera 9"));
}

TEST_CASE("A COLMAP image's name may hold a number sign", "[host]") {
  SceneFolder folder;
  const std::string name = GENERATE("shot #1.jpg", "v1.2 # 3.JPG", "#1.png", "plain");
  const std::string comment = GENERATE("", " # like b.jpg, but sharp");
  const std::string observations = GENERATE("\n", "");
  folder.write("cameras.txt", "7 PINHOLE 64 48 50 50 32 24\n");
  folder.write("images.txt", "1 1 0 0 0 0 0 0 7 z.jpg\n" + observations + "2 1 0 0 0 0 0 0 7 " + name + comment);
  const Scene scene = folder.read("");
  REQUIRE(scene.views.size() == 2);
  CHECK(scene.views[0].image.filename() == name);
}

TEST_CASE("Each COLMAP camera model is the same as text and binary", "[host]") {
  struct Case {
    int id;
    std::string name;
    std::vector<double> parameters;
    /// Of the point (1, 0, 1), from the principal point, over the focal length.
    double x;
  };
  const double a = std::atan(1.0);
  const Case model = GENERATE_COPY(
      Case{0, "SIMPLE_PINHOLE", {20, 32, 24}, 1}, Case{1, "PINHOLE", {20, 30, 32, 24}, 1},
      Case{2, "SIMPLE_RADIAL", {20, 32, 24, 0.1}, 1.1}, Case{3, "RADIAL", {20, 32, 24, 0.1, 0.02}, 1.12},
      Case{4, "OPENCV", {20, 30, 32, 24, 0.1, 0.02, 0, 0.01}, 1.15},
      Case{5, "OPENCV_FISHEYE", {20, 30, 32, 24, 0, 0, 0.1, 0.2}, a + 0.1 * std::pow(a, 7) + 0.2 * std::pow(a, 9)},
      Case{6, "FULL_OPENCV", {20, 30, 32, 24, 0.1, 0, 0, 0, 0.1, 0.03, 0.02, 0.01}, 1.2 / 1.06},
      Case{8, "SIMPLE_RADIAL_FISHEYE", {20, 32, 24, 0.1}, a + 0.1 * std::pow(a, 3)},
      Case{9, "RADIAL_FISHEYE", {20, 32, 24, 0, 0.1}, a + 0.1 * std::pow(a, 5)});
  std::string text = "3 " + model.name + " 64 48";
  std::string binary = packed(uint64_t{1}, 3, model.id, uint64_t{64}, uint64_t{48});
  for (const double value : model.parameters) {
    text += " " + std::to_string(value);
    binary += packed(value);
  }
  SceneFolder folder;
  const std::string image = packed(uint64_t{1}, 5, 1.0, Vec3d{}, Vec3d{}, 3, "a.png");
  folder.write("images.bin", image + packed(uint64_t{1}, 1.0, 2.0, int64_t{-1}));
  folder.write("images.txt", "5 1 0 0 0 0 0 0 3 a.png\n\n");
  CHECK(lands_at(folder.parse(text, "cameras.txt").views[0].camera, {1, 0, 1}, {31.5 + 20 * model.x, 23.5}));
  CHECK(lands_at(folder.parse(binary, "cameras.bin").views[0].camera, {1, 0, 1}, {31.5 + 20 * model.x, 23.5}));
  CHECK(mentions(folder.error(image + packed(uint64_t{1} << 61), "images.bin"), "cut off"));
  CHECK(mentions(folder.error(packed(UINT64_MAX) + binary.substr(8), "cameras.bin"), "cut off"));
}

TEST_CASE("The dialects of transforms.json are read", "[host]") {
  SceneFolder folder;
  const fs::path photo = folder.picture("train/r_0.png");
  const auto parse = [&](const std::string& top, const std::string& own = "") {
    const std::string pose = R"("transform_matrix": [[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 0], [0, 0, 0, 1]])";
    return folder.parse("{" + top + R"(, "frames": [{"file_path": "./train/r_0", )" + own + pose + "}]}", "any.json")
        .views[0];
  };
  const View nerf = parse(R"("camera_angle_x": 1.1386263822013238)");
  CHECK(is_camera_a(nerf.camera));
  CHECK(fs::equivalent(nerf.image, photo));

  const View ngp = parse(R"("camera_angle_x": 1, "fl_x": 50, "cx": 32, "cy": 20, "w": 64.0, "h": 48.0, "k1": -0.2,
      "k3": 0, "is_fisheye": false, "scale": 0.5, "integer_depth_scale": 0.25)",
                         R"("depth_path": "d.png", )");
  CHECK(lands_at(ngp.camera, {1, 0, 2}, {55.25, 19.5}));
  CHECK(ngp.depth_scale == 0.25);

  const View studio = parse(R"("camera_model": "OPENCV_FISHEYE", "fl_x": 9, "fl_y": 9, "k4": 0.1)",
                            R"("fl_x": 20, "fl_y": 30, "mask_path": "m.png", "depth_file_path": "d.png", )");
  CHECK(lands_at(studio.camera, {0, 1, 1}, {31.5, 23.5 + 30 * (std::atan(1) + 0.1 * std::pow(std::atan(1), 9))}));
  CHECK(studio.mask == folder / "m.png");
  CHECK(studio.depth_scale == 0.001);
  CHECK(mentions(test::error_of([&] { parse(R"("fl_x": 9, "camera_model": "EQUIRECTANGULAR")"); }), "EQUIRECTANGULAR"));
  CHECK(mentions(test::error_of([&] { parse(R"("camera_angle_x": 40)"); }), "radians"));
  CHECK(mentions(test::error_of([&] { parse(R"("w": 64)"); }), "frames[0]: the focal length is missing"));
}

TEST_CASE("A BOP scene follows one object", "[host]") {
  SceneFolder folder;
  const std::string lens = R"("cam_K": [50, 0, 31.5, 0, 50, 23.5, 0, 0, 1], "depth_scale": 0.1,
                              "cam_R_w2c": [1, 0, 0, 0, 1, 0, 0, 0, 1], "cam_t_w2c": [0, 0, 0])";
  folder.write("scene_camera.json", "{\"10\": {" + lens + "}, \"2\": {" + lens + "}}");
  for (const char* name : {"rgb/000002.jpg", "rgb/000010.png", "depth/000010.png"}) folder.picture(name);
  CHECK(is_camera_a(folder.read("").views.at(1).camera));
  folder.options.object = 5;
  CHECK(mentions(test::error_of([&] { folder.read(""); }), "no objects to choose from"));
  folder.options.object.reset();

  const auto instance = [](const std::string& id) {
    return R"({"cam_R_m2c": [0, -1, 0, 1, 0, 0, 0, 0, 1], "cam_t_m2c": [0, 0, 500], "obj_id": )" + id + "}";
  };
  const fs::path mask = folder.picture("mask/000010_000001.png");
  const fs::path visible = folder.picture("mask_visib/000010_000001.png");
  const Scene scene = folder.parse(
      "{\"2\": [" + instance("5") + "], \"10\": [" + instance("8") + ", " + instance("5") + "]}", "scene_gt.json");
  REQUIRE(scene.views.size() == 2);
  CHECK(lands_at(scene.views[1].camera, {100, 0, 0}, {31, 33}));
  CHECK(scene.views[1].depth_offset == 0.5);
  CHECK(scene.views[1].mask == mask);
  CHECK(scene.views[1].visible == visible);
  CHECK(scene.views[1].depth == folder / "depth/000010.png");
  CHECK(scene.views[1].depth_scale == 0.1);
  CHECK(folder.warnings.at(0).cause == Cause::object_chosen);
  folder.options.object = 8;
  CHECK(folder.read("scene_camera.json").views.size() == 1);
}

TEST_CASE("A Middlebury file is read", "[host]") {
  SceneFolder folder;
  folder.picture("my view.png");
  const fs::path mask = folder.picture("masks/my view.png");
  const std::string line = "my view.png 50 0 31.5 0 50 23.5 0 0 1  1 0 0 0 1 0 0 0 1  0 0 0 # note\r\n";
  const Scene scene = folder.parse("1\r\n" + line, "temple_par.txt");
  CHECK(is_camera_a(scene.views.at(0).camera));
  CHECK(scene.views[0].mask == mask);
  CHECK(folder.read("").views.size() == 1);
  CHECK(mentions(folder.error("2\n" + line, "temple_par.txt"), "says 2 views, but 1 follow"));
}

TEST_CASE("Captures have the same cameras in their original files", "[host][data]") {
  const fs::path original =
      test::data_path("data/captures") /
      GENERATE("dino/dinoSR_par.txt", "lego/transforms_train.json", "colmap-text/cameras.txt", "skull/cameras.npz");
  Warnings warnings;
  const Scene actual = read_scene(original, {}, warnings);
  const Scene expected = read_scene(original.parent_path() / "scene.json", {}, warnings);
  CHECK(warnings.empty());
  const double metre = original.extension() == ".npz" ? 1000 : 1;
  REQUIRE(actual.views.size() == expected.views.size());
  for (size_t i = 0; i < actual.views.size(); ++i) {
    const Camera& camera = expected.views[i].camera;
    const Vec3d point = camera.eye() + transposed(camera.rotation) * Vec3d{0.03, -0.02, 0.7} * metre;
    CHECK(lands_at(actual.views[i].camera, point, project(camera, point).value_or(Vec2d{}), 0.01));
    CHECK(actual.views[i].camera.height == camera.height);
    const View& view = actual.views[i];
    CHECK((view.mask.empty() ? view.image : view.mask).filename() == expected.views[i].mask.filename());
  }
}

TEST_CASE("A binary COLMAP model's points land on their observations", "[host][data]") {
  const fs::path project_folder = test::data_path("data/captures/colmap-binary");
  Warnings warnings;
  std::map<std::string, Camera> cameras;
  for (const View& view : read_scene(project_folder, {}, warnings).views) cameras[view.image.filename()] = view.camera;

  const std::string bytes =
      read_file(project_folder / "sparse/0/points3D.bin") + read_file(project_folder / "sparse/0/images.bin");
  const char* at = bytes.data();
  const auto take = [&]<class T>(T) { return load_bytes<T>(std::exchange(at, at + sizeof(T))); };
  std::map<int64_t, Vec3d> points;
  for (int64_t left = take(int64_t{}); left > 0; --left) {
    const int64_t id = take(int64_t{});
    points[id] = take(Vec3d{});
    at += 3 + sizeof(double);
    const int64_t track = take(int64_t{});
    at += track * 2 * sizeof(int32_t);
  }
  double error = 0;
  int count = 0;
  for (int64_t left = take(int64_t{}); left > 0; --left) {
    const std::string name = at += 7 * sizeof(double) + 2 * sizeof(int32_t);
    at += name.size() + 1;
    for (int64_t observations = take(int64_t{}); observations > 0; --observations) {
      const Vec2d seen = take(Vec2d{}) - Vec2d{0.5, 0.5};
      const int64_t id = take(int64_t{});
      if (id < 0) continue;
      error += length(project(cameras.at(fs::path(name).filename()), points.at(id)).value_or(Vec2d{}) - seen);
      ++count;
    }
  }
  CHECK(count == 5931);
  CHECK(error / count < 1);
  CHECK(error / count == Approx(0.897).margin(0.001));
}

}  // namespace
}  // namespace penumbra::internal
