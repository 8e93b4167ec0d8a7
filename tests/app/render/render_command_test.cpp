#include <sys/resource.h>

#include <map>

#include "io/image/exr.h"
#include "io/npy.h"
#include "io/scene/scene_file.h"
#include "tests/support/arrays.h"
#include "tests/support/command.h"
#include "tests/support/test.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;
using test::CommandResult;
using test::contents_of;
using Arguments = std::vector<std::string>;

const std::string square_vertices = "v -0.4 0.4 2\nv 0.4 0.4 2\nv 0.4 -0.4 2\nv -0.4 -0.4 2\n";
const std::string square_faces = "f 1 2 3\nf 1 3 4\n";
const std::string square = square_vertices + square_faces;
const std::string floor_mesh = "v -200 1 -10\nv 200 1 -10\nv 200 1 200\nv -200 1 200\n" + square_faces;

/// 64 x 48 pixels at the origin. The square covers its columns 22 to 41 and rows 14 to 33.
std::string camera(const std::string& more = "", const std::string& t = "[0, 0, 0]") {
  return R"({"width": 64, "height": 48, "K": [[50, 0, 31.5], [0, 50, 23.5], [0, 0, 1]],
             "R": [[1, 0, 0], [0, 1, 0], [0, 0, 1]], "t": )" +
         t + more + "}";
}

bool mentions(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

struct Job {
  test::TemporaryFolder folder;
  fs::path out = folder / "out";

  /// An empty `scene` leaves the camera to the command.
  CommandResult render(const std::string& mesh, const std::string& scene = camera(), const Arguments& more = {},
                       const test::CommandSetting& setting = {}) const {
    Arguments arguments{"render", folder.write("mesh.obj", mesh), "-o", out};
    if (!scene.empty()) arguments.insert(arguments.end(), {"--camera", folder.write("camera.json", scene)});
    arguments.insert(arguments.end(), more.begin(), more.end());
    return test::run_command(arguments, setting);
  }

  [[nodiscard]] StoredImage stored(const std::string& name) const {
    return decode_image(contents_of(out / name), name);
  }
  [[nodiscard]] Image8 mask() const { return stored("mask/0000.png").uint8; }
  [[nodiscard]] int64_t covered() const { return std::ranges::count(mask().values, 255); }
  [[nodiscard]] Vec4i color(int y, int x, const std::string& name = "color/0000.png") const {
    const Image8 image = read_rgba(out / name);
    return {image(y, x, 0), image(y, x, 1), image(y, x, 2), image(y, x, 3)};
  }
  [[nodiscard]] Scene scene() const {
    Warnings warnings;
    Scene read = read_scene(out / "scene.json", {}, warnings);
    CHECK(warnings.empty());
    return read;
  }
  /// All files under `out`, by name, with their bytes.
  [[nodiscard]] std::map<fs::path, std::string> files() const {
    std::map<fs::path, std::string> all;
    for (const auto& entry : fs::recursive_directory_iterator(out)) {
      if (entry.is_regular_file()) all[entry.path().lexically_relative(out)] = contents_of(entry);
    }
    return all;
  }
};

TEST_CASE("render writes every output, and a scene that lists them", "[render command]") {
  const Job job;
  const CommandResult result =
      job.render(square, camera(), {"--outputs", "color,mask,depth,depth-preview,normal,face"});
  REQUIRE((result.exit_code == 0 && result.err.empty()));
  CHECK(job.files().size() == 7);
  const Image8 mask = job.mask();
  CHECK((mask.channels == 1 && job.covered() == 400 && mask(14, 22) == 255 && mask(33, 41) == 255));
  CHECK((job.color(14, 22).w == 255 && job.color(13, 22).w == 0));
  CHECK(job.color(20, 30, "normal/0000.png") == Vec4i{128, 128, 0, 255});
  CHECK((job.color(20, 30, "depth-preview/0000.png").w == 255 && job.color(0, 0, "depth-preview/0000.png").w == 0));

  const View view = job.scene().views.at(0);
  CHECK(view.camera.intrinsics[0] == Vec3d{50, 0, 31.5});
  CHECK((fs::exists(view.image) && fs::exists(view.mask) && fs::exists(view.normal)));
  const NpyArray depth = read_npy(view.depth), face = read_npy(view.face);
  CHECK((mentions(contents_of(view.depth), "'<f4'") && mentions(contents_of(view.face), "'<i4'")));
  CHECK(depth.shape == std::vector<int64_t>{48, 64});
  CHECK((std::ranges::count(depth.values, 2) == 400 && std::ranges::count(depth.values, 0) == 64 * 48 - 400));
  CHECK(Vec3d{face.values[0], face.values[30 * 64 + 40], face.values[15 * 64 + 23]} == Vec3d{-1, 0, 1});
}

TEST_CASE("render gives a floor's depth in each format", "[render command]") {
  const Job job;
  const std::string format = GENERATE("npy", "png", "exr");
  REQUIRE(job.render(floor_mesh, camera(), {"--depth-format", format}).exit_code == 0);
  CHECK(job.covered() == 24 * 64);
  const View view = job.scene().views.at(0);
  const auto depth_at = [&](int row) -> double {
    if (format == "png") return job.stored("depth/0000.png").uint16(row, 5) * view.depth_scale;
    return format == "exr" ? decode_exr_depth(contents_of(view.depth), "")(row, 5)
                           : read_npy(view.depth).values[row * 64 + 5];
  };
  CHECK(depth_at(23) == 0);
  for (const int row : {24, 30, 47}) CHECK(depth_at(row) == Approx(50 / (row - 23.5)).epsilon(1e-4).margin(0.002));
}

TEST_CASE("render obeys near, far, --cull, --size and --background", "[render command]") {
  const Job job;
  job.render(floor_mesh, camera(R"(, "near": 3, "far": 10)"));
  CHECK((job.covered() == 12 * 64 && job.mask()(29, 0) == 255 && job.mask()(40, 63) == 255));
  job.render(square_vertices + "f 1 2 3\nf 1 4 3\n", camera(), {"--cull"});
  CHECK((job.mask()(30, 40) == 255 && job.mask()(15, 23) == 0));
  job.render(square, camera(), {"--size", "96x96", "--background", "#102030"});
  CHECK((job.covered() == 1600 && job.mask()(28, 28) == 255 && job.mask()(67, 67) == 255));
  CHECK(job.color(0, 0) == Vec4i{0x10, 0x20, 0x30, 255});
}

TEST_CASE("render shows vertex colours and materials", "[render command]") {
  const Job job;
  const auto shows_only = [&](int channel, int y, int x) {
    const Vec4i color = job.color(y, x);
    return color[channel] > 150 && color[channel] == color.x + color.y + color.z;
  };
  SECTION("vertex colours") {
    job.render("v -0.4 0.4 2 1 0 0\nv 0.4 0.4 2 1 0 0\nv 0.4 -0.4 2 1 0 0\nv -0.4 -0.4 2 1 0 0\n" + square_faces);
    CHECK(shows_only(0, 20, 30));
  }
  SECTION("one material and no usemtl, in a file as people type it") {
    job.folder.write("my scan.mtl", "newmtl grass\r\nKd 0 1 0\r\n");
    CHECK(job.render("mtllib my scan.mtl\r\n" + square_vertices + "f -4 -3 -2 -1\r\n").exit_code == 0);
    CHECK((shows_only(1, 20, 30) && job.covered() == 400));
  }
  SECTION("a missing material file") {
    const CommandResult result = job.render("mtllib gone.mtl\nusemtl a\n" + square);
    CHECK((result.exit_code == 0 && mentions(result.err, "warning") && mentions(result.err, "gone.mtl")));
    CHECK(job.covered() == 400);
  }
  SECTION("two textures, and then one missing") {
    job.folder.write("red.ppm", "P3 1 1 255 255 0 0\n");
    const fs::path blue = job.folder.write("blue.ppm", "P3 1 1 255 0 0 255\n");
    job.folder.write("m.mtl", "newmtl a\nmap_Kd red.ppm\nnewmtl b\nKd 0 1 0\nmap_Kd blue.ppm\n");
    const std::string mesh =
        "mtllib m.mtl\n" + square_vertices + "vt 0 0\nusemtl a\nf 1/1 2/1 3/1\nusemtl b\nf 1/1 3/1 4/1\n";
    job.render(mesh);
    CHECK((shows_only(0, 30, 40) && shows_only(2, 15, 23)));
    fs::remove(blue);
    CHECK(mentions(job.render(mesh).err, "blue.ppm"));
    CHECK((shows_only(0, 30, 40) && shows_only(1, 15, 23)));
  }
}

TEST_CASE("textured models from other tools show their textures", "[data][render command]") {
  const Job job;
  const std::string model =
      GENERATE("meshes/spot-textured/spot_triangulated.obj", "obj/assimp/spider.obj", "obj/trimesh/fuze.obj");
  const fs::path picture = job.folder / "picture.png";
  const CommandResult result = test::run_command({"render", test::data_path("data/" + model), "--size", "96x96",
                                                  "--shading", "unlit", "--samples", "1", "-o", picture});
  INFO(result.err);
  REQUIRE(result.exit_code == 0);
  // Unlit and with one sample, a model without its textures would have one color a material.
  const Image8 image = read_rgba(picture);
  std::map<int, int> reds;
  for (size_t i = 0; i < image.values.size(); i += 4) ++reds[image.values[i]];
  CHECK(reds.size() > 30);
}

TEST_CASE("render draws faces that name missing normals or have no area", "[render command]") {
  const Job job;
  const CommandResult result =
      job.render(square_vertices + "v 0 0 2\nv 0 0 3\nf 1//1 2//2 3//3\nf 1 3 4\nf 1 1 2\nf 1 5 3\nf 1 5 6\n");
  CHECK((result.exit_code == 0 && mentions(result.err, "warning")));
  CHECK((job.covered() == 400 && job.color(20, 30).x > 100));
}

TEST_CASE("render bends through a lens, and nothing folds back", "[render command]") {
  const Job job;
  const std::string barrel = camera(R"(, "distortion": [-0.2, 0, 0, 0])");
  // Its corner at (1, 0, 2) lands at column 55.25; without the lens it would be at 56.5.
  job.render("v 1 -9 2\nv 1 9 2\nv -9 0 2\nf 1 2 3\n", barrel);
  CHECK((job.mask()(23, 55) == 255 && job.mask()(23, 56) == 0));
  CHECK((job.mask()(0, 53) == 255 && job.mask()(0, 55) == 0));
  CHECK(job.scene().views.at(0).camera.lens.coefficients[0] == -0.2);
  const CommandResult result = job.render("v 2.05 -0.2 1\nv 2.15 0 1\nv 2.05 0.2 1\nf 1 2 3\n", barrel);
  CHECK((job.covered() == 0 && mentions(result.err, "field of view")));
}

TEST_CASE("a render that shows nothing says why", "[render command]") {
  const auto [scene, cause] = GENERATE(
      std::pair(camera("", "[0, 0, -5]"), "negating P"), std::pair(camera("", "[9, 0, 0]"), "outside the image"),
      std::pair(camera("", "[0, 0, 2000]"), "same units"), std::pair(camera(R"(, "far": 1)"), "'far'"),
      std::pair(camera(R"(, "near": 3)"), "'near'"));
  const CommandResult result = Job().render(square, scene, {"--quiet"});
  INFO(result.err);
  CHECK((result.exit_code == 0 && result.out.empty() && mentions(result.err, "shows nothing") &&
         mentions(result.err, cause)));
}

TEST_CASE("shards add up to the whole job, at any thread count", "[render command]") {
  const Job whole, parts;
  REQUIRE(whole.render(square, "", {"--orbit", "5", "--size", "32x24", "--threads", "3"}).exit_code == 0);
  CHECK(whole.files().size() == 16);
  parts.render(square, "", {"--orbit", "5", "--size", "32x24", "--shard", "1/2", "--threads", "1"});
  CHECK((parts.files().size() == 7 && fs::exists(parts.out / "mask/0003.png")));
  parts.render(square, "", {"--orbit", "5", "--size", "32x24", "--shard", "0/2"});
  CHECK((parts.files() == whole.files()));
}

TEST_CASE("render frames several meshes in one picture", "[render command]") {
  const Job job;
  const fs::path left = job.folder.write("left.obj", "v -9 0 0 1 0 0\nv -1 0 0 1 0 0\nv -5 6 0 1 0 0\nf 1 2 3\n");
  const fs::path right = job.folder.write("right.obj", "v 1 0 0 0 0 1\nv 9 0 0 0 0 1\nv 5 6 0 0 0 1\nf 1 2 3\n");
  fs::create_directory(job.out);
  test::run_command(
      {"render", left, right, "--size", "80x40", "--azimuth", "0", "--shading", "unlit", "-o", job.out / "Both.PNG"});
  CHECK(job.files().size() == 1);
  CHECK(job.color(25, 20, "Both.PNG") == Vec4i{255, 0, 0, 255});
  CHECK(job.color(25, 60, "Both.PNG") == Vec4i{0, 0, 255, 255});
}

TEST_CASE("render refuses bad input in one line, and writes nothing", "[render command]") {
  Job job;
  CHECK(test::run_command({"render", job.folder / "gone.obj", "-o", job.out}).failed_with(1, {"gone.obj"}));
  CHECK(job.render(square_vertices + "f 0 1 2\n").failed_with(1, {"mesh.obj", "5"}));
  CHECK(job.render(square + "f 1 2 9\n").failed_with(1, {"mesh.obj", "7"}));
  CHECK(job.render(square_vertices, camera(), {"--renderer", "soft"}).failed_with(1, {"mesh.obj", "no faces"}));
  CHECK(job.render(square, "{\"width\": 64,\n\"height\" 48}").failed_with(1, {"camera.json", "2"}));
  CHECK_FALSE(fs::exists(job.out));
  CHECK(job.render(square, camera(), {"--depth-format", "png", "--depth-scale", "1e-6"})
            .failed_with(1, {"--depth-scale"}));
  job.out = job.folder / "mesh.obj" / "out";
  CHECK(job.render(square).failed_with(1, {"mesh.obj/out"}));

  const fs::path scene = job.folder.write("capture/scene.json", camera());
  CHECK(test::run_command({"render", job.folder / "mesh.obj", "--camera", scene, "-o", scene.parent_path()})
            .failed_with(2, {"replace"}));
  CHECK(contents_of(scene) == camera());
}

TEST_CASE("bad usage exits with 2 and names the option", "[host][render command]") {
  Job job;
  for (const Arguments& bad : std::vector<Arguments>{{"--size", "0x5"},
                                                     {"--size", "16385x4"},
                                                     {"--size", "big"},
                                                     {"--orbit", "0"},
                                                     {"--orbit", "2.5"},
                                                     {"--shard", "2/2"},
                                                     {"--outputs", "color,shadow"},
                                                     {"--samples", "4"},
                                                     {"--azimuth", "nan"},
                                                     {"--background", "12345"},
                                                     {"--device", "gpu"},
                                                     {"--threads", "0"},
                                                     {"--view", "1"},
                                                     {"--colour"}}) {
    INFO(bad[0]);
    CHECK(job.render(square, "", bad).failed_with(2, {bad[0]}));
  }
  CHECK(job.render(square, camera(), {"--orbit", "3"}).failed_with(2, {"--orbit", "--camera"}));
  job.out = job.folder / "one.png";
  CHECK(job.render(square, "", {"--orbit", "3"}).failed_with(2, {"--view"}));
  job.out = job.folder / "one.gif";
  CHECK(job.render(square).failed_with(2, {".png"}));
  CHECK(test::run_command({}).failed_with(2, {"render"}));
  CHECK(test::run_command({"draw"}).failed_with(2, {"draw", "render"}));
  CHECK(mentions(test::run_command({"render", "--help"}).out, "Examples:\n  penumbra render"));
  CHECK(test::run_command({"--version"}).out.starts_with("penumbra "));
}

TEST_CASE("without a GPU, cuda is an error and auto is the CPU", "[render command]") {
  const Job job;
  const test::CommandSetting hidden{.environment = {"CUDA_VISIBLE_DEVICES="}};
  CHECK(job.render(square, camera(), {"--device", "cuda"}, hidden).failed_with(1, {"no usable CUDA device"}));
  CHECK(mentions(job.render(square, camera(), {"--device", "auto"}, hidden).out, "on cpu"));
  CHECK(job.covered() == 400);
}

TEST_CASE("a write that runs out of room leaves the earlier output whole", "[host][render command]") {
  const Job job;
  job.render(square, camera(), {"--outputs", "depth"});
  const auto before = job.files();
  const Arguments arguments{
      "render", job.folder.write("floor.obj", floor_mesh), "--size", "512x512", "--outputs", "depth", "-o", job.out};
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  // The limit passes to the command. It is held for no longer than that runs.
  const rlimit tight{100'000, usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &tight);
  const CommandResult result = test::run_command(arguments);
  setrlimit(RLIMIT_FSIZE, &usual);
  CHECK(result.failed_with(1, {"0000.npy"}));
  CHECK((job.files() == before));
}

TEST_CASE("an interrupted render exits with 130 and leaves only whole files", "[render command]") {
  const Job job;
  const auto started = [&](const std::string&) { return fs::exists(job.out / "mask/0000.png"); };
  const CommandResult result = job.render(square, "", {"--orbit", "5000", "--size", "512x512", "--outputs", "mask"},
                                          {.interrupt_when = started});
  CHECK(result.exit_code == 130);
  const auto files = job.files();
  CHECK(files.size() < 5000);
  CHECK(std::ranges::all_of(
      files, [](const auto& file) { return file.first.extension() == ".png" && mentions(file.second, "IEND"); }));
}

TEST_CASE("render does not write over the files that its scene names") {
  const Job job;
  const auto [key, name] = GENERATE(std::pair{"mask", "out/mask/0000.png"}, std::pair{"image", "out/color/0000.png"},
                                    std::pair{"depth", "out/depth/0000.npy"});
  const fs::path kept = job.folder.write(name, "a capture");
  const std::string scene = camera(std::string(", \"") + key + "\": \"" + name + "\"");
  CHECK(job.render(square, scene).failed_with(2, {name, "would replace an input"}));
  CHECK_FALSE(fs::exists(job.out / "scene.json"));
  CHECK(job.render(square, scene, {"--outputs", "normal"}).exit_code == 0);
  CHECK(contents_of(kept) == "a capture");
}

TEST_CASE("render warns of an earlier render's files, and keeps them") {
  const Job job;
  const auto render = [&](Arguments more) {
    more.insert(more.end(), {"--size", "16x16", "--elevation", "20", "--quiet"});
    const CommandResult result = job.render(square_vertices + "v 0 0 1\nf 1 2 5\nf 2 3 5\n" + square_faces, "", more);
    CHECK(result.exit_code == 0);
    return result.err;
  };
  job.folder.write("out/mask/notes.png", "not a render's");
  CHECK(render({"--orbit", "3"}).empty());
  CHECK(render({"--orbit", "3", "--shard", "1/2"}).empty());
  const auto before = job.files().size();
  CHECK(mentions(render({"--orbit", "2"}), "color/0002.png and 2 more are not of this render"));
  CHECK(mentions(render({"--orbit", "3", "--outputs", "color,depth"}), "mask/0000.png and 2 more"));
  CHECK(job.files().size() == before);
  CHECK(mentions(render({"--orbit", "3", "--depth-format", "exr"}), "depth/0000.npy and 2 more"));
}

TEST_CASE("render takes its own scene's photos for no earlier render's") {
  const Job job;
  const std::string mesh = job.folder.write("square.obj", square_vertices + square_faces);
  REQUIRE(test::run_command({"render", mesh, "--size", "16x16", "--outputs", "color,mask", "-o", job.out}).exit_code ==
          0);
  const std::filesystem::path cameras = job.folder / "out/cameras.json";
  std::filesystem::rename(job.folder / "out/scene.json", cameras);
  const CommandResult result =
      test::run_command({"render", mesh, "--camera", cameras, "--outputs", "depth", "--quiet", "-o", job.out});
  CHECK(result.exit_code == 0);
  CHECK(result.err.empty());
}

}  // namespace
}  // namespace penumbra::internal
