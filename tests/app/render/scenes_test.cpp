// Renders each of scenes/ small, and compares it with the pictures in its reference/ folder.
#include "image/srgb.h"
#include "io/files.h"
#include "io/image/image_file.h"
#include "io/npy.h"
#include "io/scene/scene_file.h"
#include "tests/support/arrays.h"
#include "tests/support/command.h"
#include "tests/support/reference.h"
#include "tests/support/test.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;
using test::check_reference;
using test::difference_picture;
using test::scenes_folder;

constexpr int reference_height = 128;

/// Renders scenes/`scene` with further `options`, against the references whose names start with `variant`.
void check_scene(const std::string& scene, const std::string& variant = "color",
                 const std::vector<std::string>& options = {}) {
  const fs::path folder = scenes_folder() / scene;
  Warnings warnings;
  const Camera camera = read_scene(folder / "scene.json", {}, warnings).views.front().camera;
  const ImageSize size{camera.width * reference_height / camera.height, reference_height};
  const test::TemporaryFolder out;
  std::vector<std::string> arguments{"render",    folder / "mesh.obj",
                                     "--camera",  folder / "scene.json",
                                     "--size",    to_string(size),
                                     "--outputs", "color",
                                     "--quiet",   "-o",
                                     out.path()};
  arguments.insert(arguments.end(), options.begin(), options.end());
  const test::CommandResult result = test::run_command(arguments);
  INFO(result.err);
  REQUIRE((result.exit_code == 0 && result.err.empty()));
  const std::vector<View> views = read_scene(out / "scene.json", {}, warnings).views;
  for (size_t view = 0; view < views.size(); ++view) {
    check_reference(scene, variant + "-" + std::to_string(view), read_rgba(views[view].image));
  }
}

TEST_CASE("scene: vertex colours and smooth shading", "[scenes]") { check_scene("knot"); }
TEST_CASE("scene: holes, material colours, flat shading and an orthographic view", "[scenes]") { check_scene("cage"); }
TEST_CASE("scene: textures and lights", "[scenes]") { check_scene("still-life"); }
TEST_CASE("scene: unlit textures", "[scenes]") { check_scene("still-life", "unlit", {"--shading", "unlit"}); }
TEST_CASE("scene: lenses, a background and a repeating texture", "[scenes]") { check_scene("arcade"); }
TEST_CASE("scene: soft outlines and colours mixed through depth", "[scenes]") {
  check_scene("knot", "soft", {"--renderer", "soft", "--sigma", "3e-4", "--gamma", "3e-2"});
}
TEST_CASE("scene: soft textures through lenses", "[scenes]") {
  check_scene("arcade", "soft", {"--renderer", "soft", "--sigma", "1e-4", "--gamma", "1e-2", "--alpha", "seamless"});
}

/// Runs `render` with these arguments and a small size, into `out`.
void render_small(std::vector<std::string> arguments, const fs::path& out) {
  arguments.insert(arguments.begin(), {"render", "--size", "192x144", "--quiet", "-o", out});
  const test::CommandResult result = test::run_command(arguments);
  INFO(result.err);
  REQUIRE((result.exit_code == 0 && result.err.empty()));
}

TEST_CASE("scene: objects, shadows, a cut-out, two sides, an atlas, slivers, a cloud and a wide fisheye", "[scenes]") {
  const test::TemporaryFolder out;
  render_small({"--camera", scenes_folder() / "parts/scene.json", "--outputs", "color,object,uv,albedo,camera-normal"},
               out.path());
  for (const std::string view : {"0", "1", "2"})
    check_reference("parts", "color-" + view, read_rgba(out / ("color/000" + view + ".png")));
  for (const std::string output : {"albedo", "camera-normal"})
    check_reference("parts", output, read_rgba(out / output / "0000.png"));

  const Image<uint16_t> labels = decode_image(read_file(out / "object/0000.png"), "labels").uint16;
  const std::vector<double> uvs = read_npy(out / "uv/0000.npy").values;
  Image8 objects(labels.width, labels.height, 4, UINT8_MAX), places = objects;
  for (size_t pixel = 0; pixel < labels.values.size(); ++pixel) {
    for (int k = 0; k < 3; ++k) {
      objects.values[4 * pixel + k] = (labels.values[pixel] >> k & 1) * 200;
      places.values[4 * pixel + k] = k < 2 ? to_byte(static_cast<float>(uvs[2 * pixel + k])) : 0;
    }
  }
  check_reference("parts", "object", objects);
  check_reference("parts", "uv", places);
}

TEST_CASE("scene: metals, gloss, maps and blending, under a sky and in the studio", "[scenes]") {
  const auto check = [](const std::string& name, std::vector<std::string> arguments) {
    const test::TemporaryFolder out;
    arguments.insert(arguments.begin(), {"render", "--size", "240x104", "--quiet", "-o", out / "picture.png"});
    const test::CommandResult result = test::run_command(arguments);
    REQUIRE((result.exit_code == 0 && result.err.empty()));
    constexpr int strays = 12;
    check_reference("metals", name, read_rgba(out / "picture.png"), strays);
  };
  const std::string scene = scenes_folder() / "metals/scene.json";
  check("pbr", {"--camera", scene});
  check("traced", {"--camera", scene, "--shading", "traced", "--background", "environment"});
  check("studio", {scenes_folder() / "metals/mesh.gltf", "--azimuth", "0", "--elevation", "35"});
}

TEST_CASE("scene: clay, from a wide automatic camera", "[scenes]") {
  const test::TemporaryFolder out;
  render_small({scenes_folder() / "parts/scene.json", "--shading", "clay", "--fov", "90", "--elevation", "40"},
               out / "clay.png");
  check_reference("parts", "clay", read_rgba(out / "clay.png"));
}

TEST_CASE("scene: BOP's whole and visible masks", "[scenes]") {
  const test::TemporaryFolder out;
  const test::CommandResult result =
      test::run_command({"render", "--camera", scenes_folder() / "parts/scene.json", "--size", "192x144", "--view", "0",
                         "--layout", "bop", "-o", out.path()});
  REQUIRE(result.exit_code == 0);
  for (const std::string kind : {"mask", "mask_visib"})
    check_reference("parts", "bop-" + kind, read_rgba(out / kind / "000000_000005.png"));
}

TEST_CASE("the difference picture marks a changed pixel", "[host][scenes]") {
  const Image8 before(2, 1, 4, 100);
  Image8 after = before;
  after(0, 0, 2) += test::reference_tolerance;
  CHECK(difference_picture(before, after).empty());
  after(0, 1, 3) += test::reference_tolerance + 1;
  const Image8 sheet = difference_picture(before, after);
  REQUIRE(sheet.width == 6);
  CHECK((sheet(0, 4, 1) == 255 && sheet(0, 5, 1) == 0));
}

}  // namespace
}  // namespace penumbra::internal
