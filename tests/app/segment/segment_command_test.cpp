#include "io/image/image_file.h"
#include "io/scene/scene_file.h"
#include "tests/support/command.h"
#include "tests/support/test.h"

namespace penumbra::internal::test {
namespace {

namespace fs = std::filesystem;

bool mentions(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

/// 255 in a square of 16 pixels that begins at column `left`.
Image8 square(int left) {
  Image8 mask(60, 40);
  for (int y = 12; y < 28; ++y) std::fill_n(&mask(y, left), 16, 255);
  return mask;
}

TEST_CASE("segment cuts out each photo of a folder, and counts those that it cannot") {
  const TemporaryFolder folder;
  const fs::path photos = folder / "photos", cut = folder / "cut";
  folder.write("photos/notes.txt", "taken on Monday");
  folder.write("photos/.hidden.png", "");
  CHECK(run_command({"segment", photos, "-o", cut}).failed_with(1, {"neither cameras nor photos", "notes.txt"}));
  write_png(photos / "wall.png", Image8(60, 40));
  CHECK(run_command({"segment", photos, "-o", cut}).failed_with(1, {"wall.png: nothing to cut out"}));

  const auto turned = static_cast<Orientation>(6);
  write_png(photos / "left.png", square(10));
  write_png(photos / "right.png", square(30), turned);
  folder.write("photos/short.png", contents_of(photos / "left.png").substr(0, 50));
  const CommandResult result = run_command({"segment", photos, "-o", cut, "--preview", cut});
  REQUIRE(result.exit_code == 0);
  CHECK((mentions(result.err, "notes.txt") && mentions(result.err, "left out 2 of the 4 photos") &&
         mentions(result.out, "2 masks")));
  CHECK((read_rgba(cut / "mask/left.png") == to_rgba(square(10))));
  CHECK((read_rgba(cut / "mask/right.png") == to_rgba(square(30))));
  CHECK(read_image_header(cut / "mask/right.png").orientation == turned);
  CHECK(read_image_header(cut / "right.png").orientation == turned);
  CHECK(std::distance(fs::directory_iterator(cut / "mask"), {}) == 2);
  CHECK(run_command({"segment", photos, "-o", cut, "--preview", photos}).failed_with(2, {"would replace an input"}));

  write_png(photos / "left.jpg", square(20));
  REQUIRE(run_command({"segment", photos, "-o", photos}).exit_code == 0);
  CHECK((read_rgba(photos / "mask/left.jpg.png") == to_rgba(square(20))));
  CHECK(run_command({"fit", photos, "-o", folder / "a.obj"}).failed_with(1, {"photos", "penumbra cameras"}));
}

TEST_CASE("segment leaves out the views whose photos cannot be read") {
  const TemporaryFolder folder;
  write_png(folder / "a.png", square(10));
  write_png(folder / "d.png", square(30));
  folder.write("b.png", "not a picture");
  const fs::path scene = folder.write("scene.json", R"({"width": 60, "height": 40, "fov_y": 40, "views": [
      {"eye": [0, 0, 3], "image": "a.png"}, {"eye": [1, 0, 3], "image": "b.png"}, {"eye": [2, 0, 3], "image": "c.png"},
      {"eye": [3, 0, 3]}, {"eye": [4, 0, 3], "image": "d.png"}]})");
  const CommandResult result = run_command({"segment", scene, "-o", folder / "cut"});
  REQUIRE(result.exit_code == 0);
  CHECK((mentions(result.err, "2 of the 5 views") && mentions(result.err, "left out 1 of the 3 views")));
  Warnings warnings;
  const std::vector<View> views = read_scene(folder / "cut", {}, warnings).views;
  REQUIRE(views.size() == 2);
  CHECK(views[1].camera.eye().x == Approx(4));
  CHECK((read_rgba(views[1].mask) == to_rgba(square(30))));
}

}  // namespace
}  // namespace penumbra::internal::test
