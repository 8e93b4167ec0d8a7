#include <sstream>

#include "compute/runtime/program.h"
#include "io/files.h"
#include "penumbra/io.h"
#include "tests/sfm/captures.h"
#include "tests/support/command.h"

namespace penumbra::internal::test {
namespace {

namespace fs = std::filesystem;

Scene scene_at(const fs::path& path) {
  Warnings warnings;
  Scene scene = load_scene(path, warnings);
  CHECK(warnings.empty());
  return scene;
}

/// A JPEG that is stored on its side, with a place in its EXIF data.
std::string sideways_jpeg(const Image8& photo) {
  const std::string exif = std::string("Exif\0\0", 6) + exif_block(Orientation::right_top) + "GPS 51.5N";
  const std::string file = encode_jpeg(oriented(photo, Orientation::left_bottom));
  return file.substr(0, 2) + std::string{'\xFF', '\xE1', '\0', static_cast<char>(exif.size() + 2)} + exif +
         file.substr(2);
}

}  // namespace

TEST_CASE("cameras writes a COLMAP project of upright pinhole photos, whose points land where it says", "[sfm]") {
  const TemporaryFolder folder;
  const std::vector<Camera> truth = ring_cameras(8);
  const std::vector<Image8> photos = bare_photos(truth);
  const fs::path given = saved_photos(folder / "images", {photos.begin(), photos.begin() + 5}),
                 project = folder / "project";
  for (int k = 5; k < 8; ++k) folder.write(fmt::format("images/{} side.JPG", k), sideways_jpeg(photos[k]));
  CHECK(run_command({"cameras", given, "-o", folder.path()}).failed_with(1, {"would replace those in"}));
  CHECK(run_command({"cameras", given, "-o", given / "0.png"}).failed_with(2, {"would replace an input"}));
  CHECK(run_command({"cameras", given / "0.png", "-o", project})
            .failed_with(1, {"neither a folder of photos nor a video"}));
  const CommandResult result = run_command({"cameras", given, "-o", project});
  REQUIRE(result.exit_code == 0);
  CHECK(result.out.find("placed 8 of 8 photos") != std::string::npos);
  const Scene scene = scene_at(project);
  CHECK(rig_error(scene.views, truth) < 1);
  CHECK(scene.views[7].image.filename() == "7_side.JPG");
  CHECK(read_file(scene.views[7].image).find("GPS") == std::string::npos);
  CHECK(read_image_header(scene.views[7].image).size == ImageSize{320, 280});

  Warnings warnings;
  const Mesh cloud = load_mesh(device(), project / "sparse/0/points3D.txt", warnings);
  std::istringstream lines(read_file(project / "sparse/0/images.txt"));
  for (const View& view : scene.views) {
    CHECK(!has_distortion(view.camera));
    CHECK(view.camera.rotation[1].y < -0.6);
    const Image8 picture = load_image(view.image);
    std::string line;
    std::getline(std::getline(lines, line), line);
    std::istringstream words(line);
    double error = 0, color_error = 0, count = 0;
    Vec2d pixel{};
    for (size_t point = 0; words >> pixel.x >> pixel.y >> point; ++count) {
      error += length(internal::project(view.camera, cloud.positions.at(point - 1)).value_or(Vec2d{}) +
                      Vec2d{0.5, 0.5} - pixel);
      color_error += std::fabs(picture(static_cast<int>(pixel.y), static_cast<int>(pixel.x)) / 255.0 -
                               cloud.colors.at(point - 1).x);
    }
    CHECK(count > 100);
    CHECK(error / count < 0.4);
    CHECK(color_error / count < 0.06);
  }
  CHECK(run_command({"cameras", given, "-o", project, "-q"}).err.empty());
}

TEST_CASE("reconstruct makes an upright model from a folder of photos", "[sfm]") {
  const TemporaryFolder folder;
  const fs::path photos = folder / "photos", masks = folder / "cut-outs";
  const FitInput views = photographs(bowl(), ring_cameras(12, 30));
  std::vector<Image8> images(views.images.size());
  std::ranges::transform(views.images, images.begin(), &ViewImages::image);
  saved_photos(photos, images);
  std::ranges::transform(views.images, images.begin(), &ViewImages::mask);
  saved_photos(masks, images);
  CHECK(run_command({"reconstruct", photos, "--images", masks, "-o", folder / "a.glb"})
            .failed_with(2, {"has no cameras"}));
  const CommandResult result = run_command(
      {"reconstruct", photos, "--masks", masks, "--draft", "-o", folder / "a.glb", "--save-scene", folder / "a.json"});
  REQUIRE(result.exit_code == 0);
  const Scene scene = scene_at(folder / "a.json");
  REQUIRE(scene.views.size() == 12);
  CHECK(scene.views[11].mask.filename() == "11.png");
  CHECK(dot(transposed(scene.views[0].camera.rotation)[1], transposed(views.scene.views[0].camera.rotation)[1]) >
        0.999);
  Warnings warnings;
  const Mesh model = load_mesh(device(), folder / "a.glb", warnings);
  CHECK(std::ranges::min(model.positions, {}, &Vec3d::y).y == Approx(0).margin(0.01));
}

TEST_CASE("cameras saves a video's frames beside the scene, or names the package that it needs", "[sfm]") {
  const TemporaryFolder folder;
  const fs::path video = folder.write("a walk's.mp4", "not a video"), output = folder / "scene.json";
  CHECK(run_command({"cameras", video, "-o", output}, {.environment = {"PATH=" + folder.path().string()}})
            .failed_with(1, {"install the package ffmpeg"}));
  if (!os::Program({"ffmpeg", "-version"}).has_started()) {
    WARN("ffmpeg is not installed, so no video is read");
    return;
  }
  CHECK(run_command({"cameras", video, "-o", output}).failed_with(1, {"not a video that ffmpeg can read"}));
  const std::vector<Camera> truth = ring_cameras(8, 15);
  const fs::path frames = saved_photos(folder / "given", bare_photos(truth)) / "%d.png";
  // Each picture is held for three frames.
  std::string complaint;
  REQUIRE(
      os::Program({"ffmpeg", "-nostdin", "-y", "-framerate", "4", "-i", frames, "-c:v", "mjpeg", "-q:v", "1", video})
          .finish(complaint));
  REQUIRE(run_command({"cameras", video, "-o", output}).exit_code == 0);
  std::vector<View> views = scene_at(output).views;
  CHECK(views.size() <= 2 * truth.size());
  CHECK(views[0].image == folder / "scene-frames/000000ms.jpg");
  const auto repeats = std::ranges::unique(views, {}, [](const View& view) { return read_file(view.image); });
  views.erase(repeats.begin(), repeats.end());
  CHECK(rig_error(views, truth) < 1);
}

TEST_CASE("cameras gives advice if nearly all that it placed prove too uncertain to keep", "[sfm]") {
  const auto [fov, count] = GENERATE(std::pair{10, 3}, std::pair{38, 7});
  const TemporaryFolder folder;
  REQUIRE(run_command({"render", "scenes/bowl/mesh.obj", "--orbit", "20", "--elevation", "40", "--fov",
                       std::to_string(fov), "--size", "110", "--shading", "unlit", "--background", "black", "--outputs",
                       "color", "-o", folder / "views"})
              .exit_code == 0);
  for (int k = count; k < 20; ++k) fs::remove(folder / fmt::format("views/color/{:04}.png", k));
  const CommandResult result = run_command({"cameras", folder / "views/color", "-o", folder / "a.json", "-q"});
  // Photos this small are on the edge, so a change of rounding may let them be placed.
  if (result.exit_code == 0) {
    CHECK(scene_at(folder / "a.json").views.size() >= 3);
  } else {
    CHECK(result.failed_with(1, {"overlap too little"}));
  }
}

}  // namespace penumbra::internal::test
