// Renders each of scenes/ small, and compares it with the pictures in its reference/ folder.
#include <cstdlib>

#include "io/image/image_file.h"
#include "io/scene/scene_file.h"
#include "tests/support/command.h"
#include "tests/support/test.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

constexpr int reference_height = 128;
/// The back ends' powers and logarithms differ in their last bits, and each mip level can pass that on.
constexpr int tolerance = 2;

fs::path build_folder() { return fs::read_symlink("/proc/self/exe").parent_path(); }

fs::path scenes_folder() { return fs::exists("scenes") ? fs::path("scenes") : build_folder().parent_path() / "scenes"; }

/// The reference, the new picture and, in red, the pixels that differ, side by side. Empty if none differ.
Image8 difference_picture(const Image8& expected, const Image8& actual) {
  const int width = expected.width;
  Image8 sheet(3 * width, expected.height, 4, UINT8_MAX);
  bool any = false;
  for (int y = 0; y < expected.height; ++y) {
    for (int x = 0; x < width; ++x) {
      bool differs = false;
      for (int channel = 0; channel < 4; ++channel) {
        sheet(y, x, channel) = expected(y, x, channel);
        sheet(y, width + x, channel) = actual(y, x, channel);
        differs = differs || std::abs(expected(y, x, channel) - actual(y, x, channel)) > tolerance;
      }
      if (differs) sheet(y, 2 * width + x, 1) = sheet(y, 2 * width + x, 2) = 0;
      any = any || differs;
    }
  }
  return any ? sheet : Image8();
}

void compare(const fs::path& reference, const fs::path& rendered, const std::string& name) {
  if (std::getenv("PENUMBRA_RENEW_SCENES") != nullptr) {
    fs::create_directories(reference.parent_path());
    fs::copy_file(rendered, reference, fs::copy_options::overwrite_existing);
  }
  const Image8 expected = read_rgba(reference);
  const Image8 actual = read_rgba(rendered);
  REQUIRE((expected.width == actual.width && expected.height == actual.height));
  const Image8 sheet = difference_picture(expected, actual);
  const fs::path path = build_folder() / ("difference-" + name + "-" + test::device().name() + ".png");
  if (!sheet.empty()) write_png(path, sheet);
  INFO("see " << path << "; if the change is meant: PENUMBRA_RENEW_SCENES=1 build/penumbra-tests '[scenes]'");
  CHECK(sheet.empty());
}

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
    const std::string name = variant + "-" + std::to_string(view);
    compare(folder / "reference" / (name + ".png"), views[view].image, (scene + "-").append(name));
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

TEST_CASE("the difference picture marks a changed pixel", "[host][scenes]") {
  const Image8 before(2, 1, 4, 100);
  Image8 after = before;
  after(0, 0, 2) += tolerance;
  CHECK(difference_picture(before, after).empty());
  after(0, 1, 3) += tolerance + 1;
  const Image8 sheet = difference_picture(before, after);
  REQUIRE(sheet.width == 6);
  CHECK((sheet(0, 4, 1) == 255 && sheet(0, 5, 1) == 0));
}

}  // namespace
}  // namespace penumbra::internal
