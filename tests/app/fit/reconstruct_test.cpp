// From photos in files to a model in a file, and the steps of that on their own.
#include <nlohmann/json.hpp>

#include "geometry/camera/upright.h"
#include "geometry/mesh/mesh_statistics.h"
#include "io/image/image_file.h"
#include "io/npy.h"
#include "io/scene/view_images.h"
#include "penumbra/cause.h"
#include "penumbra/io.h"
#include "tests/fit/photographs.h"
#include "tests/support/command.h"

namespace penumbra::internal::test {
namespace {

namespace fs = std::filesystem;

Mesh loaded(const fs::path& path) {
  Warnings warnings;
  Mesh mesh = load_mesh(device(), path, warnings);
  CHECK(warnings.empty());
  return mesh;
}

/// The width and height of what a tile in a preview's first row shows.
Vec2i drawn_size(const Image8& sheet, int tile) {
  constexpr int side = 320;
  Vec2i low{side, side}, high{};
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      if (std::equal(&sheet(0, 0), &sheet(0, 0) + 3, &sheet(y, tile * side + x))) continue;
      low = min(low, Vec2i{x, y});
      high = max(high, Vec2i{x, y});
    }
  }
  return high - low;
}

std::vector<Camera> cameras_in(const fs::path& path) {
  Warnings warnings;
  std::vector<Camera> cameras;
  for (const View& view : load_scene(path, warnings).views) cameras.push_back(view.camera);
  return cameras;
}

fs::path saved(const TemporaryFolder& folder, FitInput input) {
  for (size_t view = 0; view < input.images.size(); ++view) {
    save_png(input.scene.views[view].image = folder / ("photo-" + std::to_string(view) + ".png"),
             input.images[view].image);
    save_png(input.scene.views[view].mask = folder / ("mask-" + std::to_string(view) + ".png"),
             input.images[view].mask);
  }
  Warnings warnings;
  save_scene(folder / "scene.json", input.scene, warnings);
  return folder / "scene.json";
}

/// Between two meshes' unlit pictures from new sides, where both show.
double psnr(const Mesh& first, const Mesh& second) {
  std::vector<Camera> cameras = cameras_on_sphere(5, 200);
  for (Camera& camera : cameras) camera = look_at(camera.eye() * Vec3d{-1, 1, 1}, {}, {0, 1, 0}, 200, 200, 45);
  const FitInput a = photographs(first, cameras, 0), b = photographs(second, cameras, 0);
  double sum = 0, count = 0;
  for (size_t view = 0; view < cameras.size(); ++view) {
    for (size_t k = 0; k < a.images[view].image.values.size(); ++k) {
      if (k % 4 == 3 || min(a.images[view].mask.values[k / 4], b.images[view].mask.values[k / 4]) < UINT8_MAX) continue;
      sum += square(a.images[view].image.values[k] - b.images[view].image.values[k]);
      ++count;
    }
  }
  return 10 * std::log10(square(255.0) * count / sum);
}

TEST_CASE("reconstruct makes a small unlit GLB of shaken photos, and saves their cameras") {
  const TemporaryFolder folder;
  const std::vector<Camera> truth = cameras_on_sphere(28, 200);
  const CommandResult result =
      run_command({"reconstruct", saved(folder, shaken(photographs(bowl(), truth), 1)), "-o", folder / "a.glb",
                   "--triangles", "3000", "--hold-out", "7", "--save-scene", folder / "model", "--report",
                   folder / "report.json", "--preview", folder / "preview", "-q"});
  REQUIRE(result.err.empty());
  REQUIRE(result.exit_code == 0);
  const Mesh mesh = loaded(folder / "a.glb");
  CHECK((mesh.faces.size() == 3000 && mesh.baked_light && mesh_statistics(mesh).genus == 0));
  CHECK(chamfer_distance(mesh, bowl()) < 0.004);
  CHECK(fs::file_size(folder / "a.glb") < 400'000);
  CHECK(camera_error(cameras_in(folder / "model"), truth, bowl()) < 0.15);
  const auto report = nlohmann::json::parse(contents_of(folder / "report.json"));
  CHECK(report["psnr"] > 22);
  CHECK(report["views"][6]["correction"] > 0.1);
  CHECK(report["held_out_cameras"] != "as given");
  CHECK(fs::exists(folder / "preview" / "agreement.png"));
}

TEST_CASE("an upright model's saved scene has its frame, depths too") {
  const TemporaryFolder folder;
  FitInput input = photographs(bowl(), cameras_on_sphere(24, 96));
  for (View& view : input.scene.views)
    view.camera = moved(view.camera, {rotation_from_quaternion(1, {1, 0, 0}), {5, 0, 0}});
  // Both lights are at the first camera.
  input.scene.look = {.lights = {{{input.scene.views[0].camera.rotation[2]}}},
                      .point_lights = {{input.scene.views[0].camera.eye()}},
                      .environment = Environment{}};
  input.scene.views[0].depth = folder / "depth.npy";
  write_npy(input.scene.views[0].depth, {96, 96}, input.images[0].depth.values);
  const std::vector<std::string> command{"reconstruct", saved(folder, input), "-o", folder / "a.glb",
                                         "--draft",     "--triangles",        "500"};
  const auto run = [&](std::vector<std::string> flags) {
    flags.insert(flags.begin(), command.begin(), command.end());
    return run_command(flags);
  };
  const CommandResult result =
      run({"--upright", "--height", "3", "--save-scene", folder / "upright.json", "--preview", folder / "preview"});
  REQUIRE(result.exit_code == 0);
  CHECK(result.err.find("[3/4] shaping the object") != std::string::npos);
  CHECK(result.out.find("The model is the object alone") != std::string::npos);
  CHECK(result.out.find("It is good") != std::string::npos);
  const Box box = bounds(loaded(folder / "a.glb")), truth = bounds(bowl());
  const double scale = 3 / (truth.high.y - truth.low.y);
  CHECK(box.high.y == Approx(3));
  CHECK(box.low.y == Approx(0).margin(1e-6));
  Warnings warnings;
  const Scene upright = load_scene(folder / "upright.json", warnings);
  const View& view = upright.views[0];
  CHECK(dot(upright.look.lights.value_or(std::vector<DirectionalLight>()).at(0).direction, view.camera.rotation[2]) >
        0.999);
  CHECK(length(upright.look.point_lights.at(0).position - view.camera.eye()) < 1e-3);
  CHECK(upright.look.point_lights[0].color.x == Approx(square(view.depth_scale)));
  CHECK_FALSE(upright.look.environment);
  CHECK(view.depth_scale == Approx(scale).epsilon(0.08));
  CHECK(length(view.camera.eye() - box.centre()) == Approx(3 * view.depth_scale).epsilon(0.05));
  const Image8 turntable = read_rgba(folder / "preview/turntable.png");
  // An upright bowl has the same outline from all sides.
  const Vec2i size = drawn_size(turntable, 0);
  for (int tile = 1; tile < 4; ++tile) CHECK(length(cast<double>(drawn_size(turntable, tile) - size)) < 0.1 * size.x);

  CHECK(run({"--bounds", "0,0,0,1,1"}).failed_with(2, {"--bounds", "6 numbers"}));
  CHECK(run({"--bounds=-1,0,0,1,0,1"}).failed_with(2, {"--bounds", "Y0 < Y1"}));
  CHECK(run({"--height", "0"}).failed_with(2, {"--height", "positive"}));
  CHECK(run({"--subject", "table"}).failed_with(2, {"--subject", "object, scene"}));
}

TEST_CASE("an interrupted reconstruct leaves the earlier model, and no other") {
  const TemporaryFolder folder;
  const fs::path scene = saved(folder, views_of(lump(), cameras_on_sphere(24, 200), {.color = true, .mask = true}));
  const fs::path model = folder.write("out/model.glb", "earlier");
  const auto has_begun = [](const std::string& err) { return err.find("fitting") != std::string::npos; };
  CHECK(run_command({"reconstruct", scene, "-o", model}, {.interrupt_when = has_begun}).exit_code == 130);
  CHECK((contents_of(model) == "earlier"));
  CHECK(std::distance(fs::directory_iterator(model.parent_path()), {}) == 1);
}

TEST_CASE("any mesh gets a texture, whatever the photos' exposures") {
  const std::vector<Camera> cameras = cameras_on_sphere(16, 200);
  const auto painted = [&](double unevenness) {
    FitInput input = photographs(bowl(), cameras, unevenness);
    input.start = Mesh{.positions = bowl().positions, .faces = bowl().faces};
    return fit(device(), input, {.solve = {.color = true}, .texture_size = 512}).mesh;
  };
  const Mesh even = painted(0);
  REQUIRE(even.materials.size() == 1);
  CHECK(even.materials[0].texture->width == 512);
  CHECK(psnr(even, bowl()) > 30);
  CHECK(psnr(even, painted(0.1)) > 36);
}

TEST_CASE("views that are read at a smaller size give cameras at the full one") {
  const TemporaryFolder folder;
  const std::vector<Camera> truth = cameras_on_sphere(16, 301);
  Warnings warnings;
  FitInput input{.scene = load_scene(saved(folder, shaken(photographs(lump(3), truth), 4)), warnings), .reduction = 2};
  input.images = read_view_images(input.scene.views, {.mask = true}, 2, warnings, 2);
  const FitResult result =
      fit(device(), input, {.solve = {.shape = Unknowns::Shape::vertices, .cameras = true}, .steps = 30});
  CHECK(result.cameras[0].width == 301);
  CHECK(camera_error(result.cameras, truth, lump(3)) < 0.9);
  CHECK(result.mean_iou(false).value_or(0) > 0.98);
  CHECK(photo_reduction(std::vector(300, View{.camera = {.width = 4000, .height = 3000}})) == 3);
}

TEST_CASE("a COLMAP model holds the cameras, or is refused before any work", "[host]") {
  const TemporaryFolder folder;
  std::vector<Camera> cameras = cameras_on_sphere(9, 64);
  cameras[1].lens = {Lens::Model::opencv, {0.1, 0.01, 0.001}};
  cameras[2].lens = {Lens::Model::fisheye, {0.1}};
  cameras[3].lens = {Lens::Model::opencv, {0.1, 0, 0, 0, 0, 0.2}};
  const auto save = [&](const char* name) {
    return run_command(
        {"fit", saved(folder, photographs(lump(), cameras)), "--steps", "0", "--save-scene", folder / name});
  };
  REQUIRE(save("model").exit_code == 0);
  const std::vector<Camera> read = cameras_in(folder / "model");
  const Vec3d point{0.5, -0.7, 0.3};
  for (size_t view = 0; view < cameras.size(); ++view)
    CHECK(length(project(read.at(view), point).value_or(Vec2d{}) -
                 project(cameras[view], point).value_or(Vec2d{1, 1})) < 1e-9);
  CHECK(save("scene.json").failed_with(2, {"scene.json"}));
  cameras[4].intrinsics[0].y = 1;
  CHECK(save("skewed").failed_with(1, {"view 4 has skew", ".json"}));
  CHECK_FALSE(fs::exists(folder / "skewed"));
}

TEST_CASE("GLB keeps a mesh's shape, paint and names, far from the origin too", "[host]") {
  const TemporaryFolder folder;
  Warnings warnings;
  Mesh mesh = GENERATE(loaded("scenes/still-life/mesh.obj"), loaded("scenes/knot/mesh.obj"));
  const Frame frame = unit_frame(mesh);
  const Vec3d far{4e6, 0, 0};
  for (Vec3d& position : mesh.positions) position = frame.to_local(position);
  if (!mesh.materials.empty()) mesh.materials[0].name = "a \"b\"\n\\ \u00e9";
  Mesh moved = mesh;
  for (Vec3d& position : moved.positions) position += far;
  save_mesh(device(), folder / "a.glb", moved, warnings);
  Mesh back = loaded(folder / "a.glb");
  for (Vec3d& position : back.positions) position -= far;
  CHECK(back.faces.size() == mesh.faces.size());
  CHECK(chamfer_distance(back, mesh) < 1e-6);
  CHECK(psnr(back, mesh) > 55);
  CHECK_FALSE(back.baked_light);
  if (!mesh.materials.empty()) CHECK(std::ranges::count(back.materials, mesh.materials[0].name, &Material::name) == 1);

  save_mesh(device(), folder / "cloud.glb", {.positions = {{1, 2, 3}, {0, 0, -4}}}, warnings);
  CHECK(loaded(folder / "cloud.glb").positions == std::vector<Vec3d>{{1, 2, 3}, {0, 0, -4}});
}

TEST_CASE("convert moves, simplifies and unwraps") {
  const TemporaryFolder folder;
  const auto convert = [&](std::vector<std::string> flags) {
    flags.insert(flags.begin(), {"convert", "scenes/bowl/mesh.obj", "-o", folder / "a.obj"});
    return run_command(flags);
  };
  const CommandResult result = convert({"--scale", "2", "--matrix=-1,0,0,10,0,1,0,0,0,0,1,0", "--triangles", "1000",
                                        "--unwrap", "--texture-size", "256"});
  REQUIRE(result.exit_code == 0);
  Warnings warnings;
  const Mesh mesh = load_mesh(device(), folder / "a.obj", warnings);
  CHECK(mesh.materials.at(0).texture != nullptr);
  // It has gained a normal map.
  CHECK((warnings.size() == 1 && warnings[0].cause == Cause::features_need_pbr));
  CHECK((mesh.faces.size() == 1000 && mesh.uv_faces.size() == 1000));
  CHECK(bounds(mesh).centre().x == Approx(10).margin(0.02));
  CHECK(mesh_statistics(mesh).volume.value_or(0) ==
        Approx(8 * mesh_statistics(bowl()).volume.value_or(0)).epsilon(0.01));
  REQUIRE(convert({"--matrix", "0.6,0.8,0,1,-0.8,0.6,0,2,0,0,1,3", "--upright", "--height", "2"}).exit_code == 0);
  const Box box = bounds(loaded(folder / "a.obj")), given = bounds(bowl());
  CHECK(length(box.centre() - Vec3d{0, 1, 0}) < 1e-5);
  CHECK(box.high.z == Approx((given.high.z - given.low.z) / (given.high.y - given.low.y)).epsilon(0.03));
  CHECK(convert({"--matrix", "1,0,0"}).failed_with(2, {"12 or 16"}));
  CHECK(convert({"--matrix", "1,0,0,0,0,1,0,0,0,0,1,0,5,0,0,1"}).failed_with(2, {"row by row"}));
  CHECK(convert({"--matrix", "1,0,0,0,1,0,0,0,0,0,1,0"}).failed_with(2, {"flatten"}));
}

}  // namespace
}  // namespace penumbra::internal::test
