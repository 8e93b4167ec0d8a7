// The flags, scene keys and file formats that go with pbr and traced shading.
#include "image/srgb.h"
#include "io/files.h"
#include "io/image/image_file.h"
#include "io/scene/scene_file.h"
#include "tests/support/command.h"
#include "tests/support/reference.h"
#include "tests/support/test.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;
using test::CommandResult;
using test::contents_of;
using Arguments = std::vector<std::string>;

struct LightJob {
  test::TemporaryFolder folder;
  fs::path mesh =
      folder.write("tile.obj", "mtllib tile.mtl\nusemtl a\nv -1 0 1\nv 1 0 1\nv 1 1 -1\nv -1 1 -1\nf 1 2 3 4\n");
  fs::path materials = folder.write("tile.mtl", "newmtl a\nKd 0.5 0.5 0.5\nKe 3 0.5 0\n");
  fs::path sky = folder.write("sky.hdr", contents_of(test::scenes_folder() / "metals/sky.hdr"));

  [[nodiscard]] CommandResult render(const std::string& out, Arguments more) const {
    more.insert(more.begin(), {"render", mesh, "--size", "24x16", "-o", folder / out});
    return test::run_command(more);
  }
};

TEST_CASE("colour is written as JPEG, and unclipped as EXR and HDR") {
  const LightJob job;
  for (const char* name : {"a.png", "a.JPEG", "a.exr", "a.hdr"}) {
    const CommandResult result =
        job.render(name, {"--shading", "traced", "--paths", "9", "--environment-strength", "0"});
    REQUIRE((result.exit_code == 0 && result.err.empty()));
  }
  const Image<float> exr = decode_image(read_file(job.folder / "a.exr"), "").float32;
  CHECK((exr.channels == 4 && exr(8, 12, 1) == 0.5F && exr(8, 12, 3) == 1 && exr(0, 0, 3) == 0));
  const Image<float> hdr = read_linear_rgb(job.folder / "a.hdr");
  CHECK((hdr(8, 12, 0) == 3 && hdr(8, 12, 1) == 0.5F && hdr(8, 12, 2) == 0 && hdr(0, 0, 0) == 0));
  CHECK(read_linear_rgb(job.folder / "a.exr")(8, 12, 0) == 3);
  CHECK(read_rgba(job.folder / "a.png")(8, 12, 1) == to_byte(linear_to_srgb(0.5F)));
  const Image8 jpeg = read_rgba(job.folder / "a.JPEG");
  CHECK((std::abs(jpeg(8, 12, 1) - 188) < 8 && jpeg(0, 0, 1) < 8));
  REQUIRE(job.render("set", {"--layout", "bop", "--color-format", "jpeg", "--shading", "traced", "--paths", "2"})
              .exit_code == 0);
  CHECK(contents_of(job.folder / "set/rgb/000000.jpg").starts_with("\xFF\xD8"));
}

TEST_CASE("a folder's scene draws the same pictures again, in any shards") {
  const LightJob job;
  write_png(job.folder / "wall.png", Image8(3, 2, 3, 90));
  const Arguments first{"--orbit",
                        "3",
                        "--up",
                        "z",
                        "--shading",
                        "traced",
                        "--paths",
                        "6",
                        "--bounces",
                        "1",
                        "--ground",
                        "--environment",
                        job.sky,
                        "--environment-rotation",
                        "40",
                        "--environment-strength",
                        "0.5",
                        "--exposure",
                        "-1.5",
                        "--tone-mapping",
                        "neutral",
                        "--background",
                        job.folder / "wall.png"};
  REQUIRE(job.render("first", first).exit_code == 0);
  for (const char* shard : {"0/2", "1/2"})
    REQUIRE(job.render("again", {"--camera", job.folder / "first/scene.json", "--shard", shard}).exit_code == 0);
  for (const char* name : {"color/0000.png", "color/0001.png", "color/0002.png"})
    CHECK(contents_of(job.folder / "first" / name) == contents_of(job.folder / "again" / name));
}

TEST_CASE("a scene's point lights, spot lights and environment are read and written", "[host]") {
  const test::TemporaryFolder folder;
  Warnings warnings;
  const auto look_of = [&](const std::string& keys) {
    const auto file = folder.write(
        "scene.json", R"({"width": 4, "height": 4, "eye": [0, 0, 3], "target": [0, 0, 0], "fov_y": 40, )" + keys + "}");
    write_scene(folder / "copy.json", read_scene(file, {}, warnings));
    return read_scene(folder / "copy.json", {}, warnings).look;
  };
  const Look look =
      look_of(R"("lights": [{"position": [1, 2, 3], "color": [1, 2, 3], "intensity": 1e8}, {"direction": [0, 1, 0]},
      {"position": [0, 0, 1], "direction": [1, 0, 0], "cone": 30}], "environment": "sky.exr", "background": "environment",
      "ground": {"height": -2})");
  REQUIRE((look.point_lights.size() == 2 && look.lights.value_or(std::vector<DirectionalLight>()).size() == 1));
  CHECK((look.point_lights[0].color == Vec3f{1e8F, 2e8F, 3e8F} && !look.point_lights[0].cone));
  CHECK(look.point_lights[1].cone == Vec2d{0, 30});
  CHECK((look.environment.value_or(Environment{}).file.filename() == "sky.exr" && look.shows_environment));
  CHECK(look.ground.value_or(Ground{}).height == -2);
  CHECK(warnings.empty());
  for (const auto& [keys, cause] :
       {std::pair(R"("lights": [{"position": [0, 0, 0], "direction": [1, 0, 0]}])", "cone"),
        {R"("lights": [{"position": [0, 0, 0], "direction": [1, 0, 0], "cone": [30, 20]}])", "rising"},
        {R"("environment": {"strength": -1})", "strength"},
        {R"("environment": 3)", "studio"},
        {R"("paths": 0)", "paths"},
        {R"("tone_mapping": "aces")", "'clip' or 'neutral'"}}) {
    CHECK(test::error_of([&] { look_of(keys); }).find(cause) != std::string::npos);
  }
}

TEST_CASE("light that cannot be had gets one error, before any file is written") {
  const LightJob job;
  const std::string sky = contents_of(job.sky);
  for (const size_t length : {size_t{5}, size_t{30}, sky.size() / 2, sky.size() - 1})
    CHECK(job.render("out", {"--environment", job.folder.write("cut.hdr", sky.substr(0, length))})
              .failed_with(1, {"cut.hdr"}));
  CHECK(job.render("out", {"--environment", "none.hdr"}).failed_with(1, {"none.hdr"}));
  CHECK(job.render("out", {"--background", "none.jpg"}).failed_with(1, {"none.jpg"}));
  CHECK(job.render("out", {"--paths", "8"}).failed_with(2, {"--shading traced"}));
  CHECK(job.render("out", {"--layout", "bop", "--color-format", "exr"}).failed_with(2, {"PNG or JPEG"}));
  CHECK_FALSE(fs::exists(job.folder / "out"));
  CHECK(job.render("a.jpg", {"--outputs", "mask"}).failed_with(2, {"only color"}));
  CHECK(job.render("sky.hdr", {"--environment", job.sky}).failed_with(2, {"replace an input"}));
  CHECK(contents_of(job.sky) == sky);
}

TEST_CASE("what a shading leaves out is named") {
  const LightJob job;
  CHECK(job.render("a.png", {}).err.find("only by pbr and traced shading: emissive") != std::string::npos);
  CHECK(job.render("a.png", {"--environment", job.sky, "--shading", "flat"}).err.find("an environment") !=
        std::string::npos);
}

}  // namespace
}  // namespace penumbra::internal
