#include <libdeflate.h>

#include "io/image/image_file.h"
#include "io/mesh/mesh_file.h"
#include "tests/fit/synthetic.h"
#include "tests/support/command.h"

namespace penumbra::internal::test {
namespace {

/// The type of each chunk of a PNG whose checksums and sequence numbers are right.
std::vector<std::string> chunk_types(const std::string& png) {
  const auto number = [&](size_t at) {
    uint32_t value = 0;
    for (size_t k = 0; k < 4; ++k) value = value << 8 | static_cast<uint8_t>(png.at(at + k));
    return value;
  };
  std::vector<std::string> types;
  uint32_t sequence = 0;
  for (size_t at = 8; at < png.size(); at += number(at) + 12) {
    REQUIRE(number(at + 8 + number(at)) == libdeflate_crc32(0, &png[at + 4], number(at) + 4));
    types.push_back(png.substr(at + 4, 4));
    if (types.back() == "fcTL" || types.back() == "fdAT") REQUIRE(number(at + 8) == sequence++);
  }
  return types;
}

int count_color(const Image8& image, int red, int green, int blue) {
  int count = 0;
  for (size_t k = 0; k < image.values.size(); k += 4)
    count += image.values[k] == red && image.values[k + 1] == green && image.values[k + 2] == blue ? 1 : 0;
  return count;
}

}  // namespace

TEST_CASE("fit previews a pose and its colours, and reports the transform and the PSNR") {
  const TemporaryFolder folder;
  Mesh mesh = lump(1);
  write_mesh(test::device(), folder / "true.obj", mesh);
  for (Vec3d& position : mesh.positions) position.x += 2;
  write_mesh(test::device(), folder / "start.obj", mesh);
  REQUIRE(run_command({"render", folder / "true.obj", "--orbit", "4", "--size", "96x64", "-o", folder / "views"})
              .exit_code == 0);
  std::vector<std::string> arguments{"fit",        folder / "views/scene.json",
                                     "--init",     folder / "start.obj",
                                     "-o",         folder / "out.ply",
                                     "--solve",    "pose,color",
                                     "--hold-out", "4",
                                     "--steps",    "18",
                                     "--report",   folder / "report.json",
                                     "--preview"};

  SECTION("a folder that cannot be made is refused before the fit") {
    arguments.push_back(folder / "true.obj/preview");
    CHECK(run_command(arguments).failed_with(1, {"true.obj"}));
    CHECK_FALSE(std::filesystem::exists(folder / "out.ply"));
  }
  SECTION("every picture is written") {
    arguments.push_back(folder / "new/preview");
    REQUIRE(run_command(arguments).exit_code == 0);
    const std::string report = contents_of(folder / "report.json");
    CHECK(report.find("\"transform\": [") != std::string::npos);
    CHECK(report.find("\"held_out_psnr\": ") != std::string::npos);
    CHECK(report.find("null") == std::string::npos);

    const auto picture = [&](const char* name) { return read_rgba(folder / "new/preview" / name); };
    CHECK(count_color(picture("view-000.png"), 90, 255, 60) > 800);
    CHECK(count_color(picture("view-003.png"), 0, 220, 255) > 800);
    // The search, the refinement and the colours each have a curve.
    const Image8 chart = picture("loss.png");
    CHECK(count_color(chart, 226, 88, 34) + count_color(chart, 30, 110, 200) > 1000);
    CHECK(min(count_color(chart, 30, 110, 200), count_color(chart, 40, 150, 90)) > 100);
    const Image8 sheet = picture("turntable.png");
    CHECK(sheet(480, 1120, 0) > sheet(0, 0, 0) + 30);
    CHECK(picture("animation.png")(160, 160, 0) == sheet(160, 160, 0));
    const std::vector<std::string> types = chunk_types(contents_of(folder / "new/preview/animation.png"));
    CHECK(types.at(1) == "acTL");
    CHECK(std::ranges::count(types, "fdAT") == 19);
  }
}

TEST_CASE("fit does not write over its inputs, and previews without photos") {
  namespace fs = std::filesystem;
  const TemporaryFolder folder;
  const std::string mesh = folder / "m.obj", scene = folder / "v/scene.json", out = folder / "out.obj";
  write_mesh(test::device(), mesh, lump(1));
  REQUIRE(run_command({"render", mesh, "--orbit", "3", "--size", "48x32", "-o", folder / "v"}).exit_code == 0);

  SECTION("an output that is an input or another output is refused") {
    const std::string before = contents_of(mesh) + contents_of(scene);
    fs::create_symlink(mesh, folder / "link.obj");
    fs::create_symlink(folder / "v/color/0001.png", folder / "view-001.png");
    for (const std::vector<std::string>& arguments :
         std::vector<std::vector<std::string>>{{"fit", scene, "-o", out, "--report", scene},
                                               {"fit", folder / "v", "-o", out, "--report", scene},
                                               {"fit", scene, "-o", out, "--report", folder / "v/mask/0002.png"},
                                               {"fit", scene, "-o", out, "--report", folder / "v/../out.obj"},
                                               {"fit", scene, "-o", out, "--preview", folder.path()},
                                               {"fit", scene, "--init", mesh, "-o", folder / "link.obj"},
                                               {"fit", "--points", mesh, "-o", mesh}}) {
      CAPTURE(arguments);
      CHECK(run_command(arguments).failed_with(2, {"would replace"}));
    }
    CHECK(contents_of(mesh) + contents_of(scene) == before);
    CHECK_FALSE(fs::exists(out));
  }
  SECTION("masks stand in for photos that are missing or broken") {
    fs::remove(folder / "v/color/0000.png");
    folder.write("v/color/0001.png", "not a picture");
    const CommandResult result =
        run_command({"fit", scene, "--init", mesh, "--steps", "0", "-o", out, "--preview", folder / "p"});
    REQUIRE(result.exit_code == 0);
    CHECK(result.err.find("masks in place of 2 of the photos") != std::string::npos);
    const auto mask_pixels = [&](const char* name) {
      return count_color(read_rgba(folder / "p" / name), 150, 150, 150);
    };
    CHECK(mask_pixels("view-000.png") > 5000);
    CHECK(mask_pixels("view-001.png") > 5000);
    CHECK(mask_pixels("view-002.png") < 5000);
    const CommandResult colored = run_command({"fit", scene, "--solve", "shape,color", "--steps", "10", "-o", out});
    CAPTURE(colored.err);
    CHECK(colored.exit_code == 1);
    for (const char* part : {"color/0000", "color/0001", "too few views"})
      CHECK(colored.err.find(part) != std::string::npos);
  }
}

}  // namespace penumbra::internal::test
