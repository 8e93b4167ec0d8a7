#include <numbers>

#include "geometry/mesh/mesh_statistics.h"
#include "io/files.h"
#include "io/image/image_file.h"
#include "io/json_reader.h"
#include "io/mesh/mesh_file.h"
#include "tests/fit/synthetic.h"
#include "tests/support/cases.h"
#include "tests/support/command.h"
#include "tests/support/torus.h"

namespace penumbra::internal::test {
namespace {

Mesh ring() { return torus(0.7, 0.25, 48, 24); }

Mesh ellipsoid() {
  Mesh mesh = icosphere(3);
  for (Vec3d& position : mesh.positions) position = position * Vec3d{0.9, 0.6, 0.4};
  return mesh;
}

/// A ball with a hollow that no silhouette shows.
Mesh dented_ball() {
  Mesh mesh = icosphere(4);
  for (Vec3d& position : mesh.positions)
    position *= 0.9 - 0.35 * std::exp(-6 * squared_length(position - Vec3d{0, 0, 1}));
  return mesh;
}

double iou(const FitResult& result, bool held_out = false) { return result.mean_iou(held_out).value_or(0); }

TEST_CASE("a fit finds a ring in any units and at any position") {
  const Frame frame = GENERATE(Frame{}, Frame{{4e5, -3e6, 100}, 1e-2});
  const Mesh truth = ring();
  FitInput input = views_of(truth, cameras_on_sphere(24, 160));
  for (View& view : input.scene.views) view.camera = in_frame(view.camera, {frame.to_local({}), 1 / frame.scale});
  FitResult result = fit(device(), input, {.hold_out = 4, .steps = 80});
  for (Vec3d& position : result.mesh.positions) position = frame.to_local(position);
  const MeshStatistics statistics = mesh_statistics(result.mesh);
  CHECK(statistics.closed);
  CHECK(statistics.genus == 1);
  CHECK(statistics.volume > 0);
  CHECK(iou(result, true) > 0.97);
  CHECK(chamfer_distance(result.mesh, truth) < 0.008);
  CHECK(result.losses.size() == 80);
  CHECK(result.losses.back() < result.losses.front() / 2);
  CHECK(result.warnings.empty());
}

TEST_CASE("a fit gives the same bytes on every run, back end and thread count") {
  const FitInput input = views_of(ring(), cameras_on_sphere(8, 96));
  const FitOptions options{.steps = 20, .triangles = 4000};
  const Mesh first = fit(Device::cpu(1), input, options).mesh;
  CHECK(first.faces.size() <= 4000);
  for (int run = 0; run < 5; ++run) {
    const Mesh again = fit(device().is_cuda() ? device() : Device::cpu(run + 1), input, options).mesh;
    CHECK((again.positions == first.positions && again.faces == first.faces));
  }
}

TEST_CASE("held-out views take no part in a fit") {
  FitInput input = views_of(ellipsoid(), cameras_on_sphere(8, 96));
  const FitOptions options{.hold_out = 4, .steps = 10, .triangles = 2000};
  const FitResult before = fit(device(), input, options);
  input.images[3].mask = Image8(96, 96, 1, 255);
  const FitResult after = fit(device(), input, options);
  CHECK(after.mesh.positions == before.mesh.positions);
  CHECK((after.views[3].held_out && after.views[7].held_out && !after.views[4].held_out));
  CHECK(after.views[3].iou.value_or(1) < 0.3);
}

TEST_CASE("a fit copes with cameras of every kind") {
  std::vector<Camera> cameras = cameras_on_sphere(12, 128);
  const std::string kind =
      GENERATE("cut by the border", "orthographic", "mirrored and skewed", "close", "with a lens", "tiny");
  for (size_t k = 0; k < cameras.size(); ++k) {
    Camera& camera = cameras[k];
    if (kind == "cut by the border" && k % 2 == 0) camera = cropped(camera, 50, 0, 78, 90);
    if (kind == "mirrored and skewed") camera.rotation[0] *= -1.0;
    if (kind == "mirrored and skewed") camera.intrinsics[0].y = 30;
    if (kind == "close") camera = look_at(camera.eye() * 0.4, {}, {0, 1, 0}, 128, 128, 110);
    if (kind == "with a lens") camera.lens = {Lens::Model::opencv, {-0.8}};
    if (kind == "tiny") camera = scaled(camera, 0.4);
    if (kind != "orthographic") continue;
    camera.orthographic = true;
    camera.intrinsics[0].x = camera.intrinsics[1].y = 55;
  }
  INFO(kind);
  const FitResult result = fit(device(), views_of(ellipsoid(), cameras), {.steps = 60, .triangles = 3000});
  CHECK(iou(result) > 0.96);
  CHECK(chamfer_distance(result.mesh, ellipsoid()) < 0.012);
}

TEST_CASE("tight framing makes no phantoms, and pinholes in masks no tunnels") {
  std::vector<Camera> cameras(8);
  for (int k = 0; k < 8; ++k)
    cameras[k] =
        look_at({9 * std::sin(k * 0.8), 1, 9 * std::cos(k * 0.8)}, {}, {0, 1, 0}, k % 4 == 0 ? 150 : 110, 110, 9);
  FitInput input = views_of(ellipsoid(), cameras);
  for (int y = 50; y < 56; ++y) std::fill_n(&input.images[1].mask(y, 50), 6, 0);
  const MeshStatistics statistics = mesh_statistics(fit(device(), input, {.steps = 0, .triangles = 3000}).mesh);
  CHECK(statistics.components == 1);
  CHECK(statistics.genus == 0);
}

TEST_CASE("a sphere start reaches the masks") {
  const FitResult result = fit(device(), views_of(ellipsoid(), cameras_on_sphere(12, 128)),
                               {.start = StartShape::sphere, .steps = 200, .triangles = 3000});
  CHECK(iou(result) > 0.98);
  CHECK(mesh_statistics(result.mesh).genus == 0);
}

TEST_CASE("a given mesh keeps its vertices, colours and seams") {
  FitInput input = views_of(ellipsoid(), cameras_on_sphere(12, 128));
  const Mesh sphere = icosphere(2);
  Mesh soup;
  for (const Face& face : sphere.faces) {
    const auto first = static_cast<int32_t>(soup.positions.size());
    for (int k = 0; k < 3; ++k) soup.positions.push_back(sphere.positions[face[k]] * 0.5);
    soup.faces.push_back({first, first + 1, first + 2});
  }
  soup.colors.assign(soup.positions.size(), {1, 0, 0});
  soup.uvs.assign(soup.positions.size(), {0.25F, 0.5F});
  soup.uv_faces = soup.faces;
  input.start = soup;
  const FitResult result = fit(device(), input, {});
  CHECK(iou(result) > 0.97);
  CHECK((result.mesh.faces == soup.faces && result.mesh.colors == soup.colors && result.mesh.uvs == soup.uvs));
  CHECK(mesh_statistics(result.mesh).closed);
}

TEST_CASE("a mask that disagrees is named, and does not dent the shape") {
  Mesh ball = icosphere(4);
  for (Vec3d& position : ball.positions) position *= 0.8;
  std::vector<Camera> cameras = cameras_on_sphere(24, 512);
  cameras[5].intrinsics[0].z += 25;
  FitInput input = views_of(ball, cameras);
  input.scene.views[5].camera.intrinsics[0].z -= 25;
  const FitResult result = fit(device(), input, {.steps = 100, .triangles = 6000});
  for (size_t view = 0; view < 24; ++view) CHECK(result.views[view].outlier == (view == 5));
  REQUIRE(result.warnings.size() == 1);
  CHECK(result.warnings[0].text.starts_with("view 5 "));
  CHECK(std::ranges::all_of(result.mesh.positions,
                            [](const Vec3d& position) { return std::fabs(length(position) / 0.8 - 1) < 0.04; }));
}

TEST_CASE("a view of a thin part from its edge is no outlier, unless it is wrong") {
  // A disc two pixels thick, and a start that is thicker by a third of a pixel on each side.
  const auto disc = [](double half_thickness) {
    Mesh mesh = icosphere(3);
    for (Vec3d& position : mesh.positions) position = position * Vec3d{0.9, 0.9, half_thickness};
    return mesh;
  };
  constexpr int size = 64;
  std::vector<Camera> cameras;
  for (const double tilt : {0.0, 0.1, 0.2, 0.3, -0.1, -0.2, -0.3, std::numbers::pi / 2}) {
    Camera& camera = cameras.emplace_back(plain_camera(size, size));
    camera.rotation = {{{1, 0, 0}, {0, std::cos(tilt), -std::sin(tilt)}, {0, std::sin(tilt), std::cos(tilt)}}};
    camera.translation = {0, 0, 2.5};
  }
  FitInput input = views_of(disc(0.06), cameras);
  const bool is_wrong = GENERATE(false, true);
  if (is_wrong) input.scene.views.back().camera.intrinsics[1].z += 2;
  input.start = disc(0.078);
  const FitResult result = fit(device(), input, {.solve = {.pose = Unknowns::Pose::rigid}, .steps = 1});
  for (size_t view = 0; view < cameras.size(); ++view) CHECK(result.views[view].outlier == (is_wrong && view == 7));
}

TEST_CASE("ignored pixels do not carve") {
  FitInput input = views_of(ellipsoid(), cameras_on_sphere(12, 128));
  for (size_t view = 0; view < 12; view += 2) {
    ViewImages& images = input.images[view];
    images.ignore = Image8(128, 128);
    for (int y = 0; y < 128; ++y) {
      for (int x = 55; x < 70; ++x) {
        images.ignore(y, x) = 255;
        images.mask(y, x) = 0;
      }
    }
  }
  const FitResult result = fit(device(), input, {.steps = 60, .triangles = 3000});
  CHECK(iou(result) > 0.98);
  CHECK(chamfer_distance(result.mesh, ellipsoid()) < 0.012);
}

TEST_CASE("depths and normals find a hollow that masks cannot") {
  FitInput input = views_of(dented_ball(), cameras_on_sphere(12, 96), {.mask = true, .depth = true, .normal = true});
  // Every seventh pixel is missing, as from a sensor.
  for (ViewImages& images : input.images) {
    for (size_t pixel = 0; pixel < images.depth.values.size(); pixel += 7) {
      images.depth.values[pixel] = 0;
      std::fill_n(&images.normal.values[3 * pixel], 3, 0);
    }
  }
  const auto depth_of_hollow = [&](const Evidence& use) {
    const Mesh mesh = fit(device(), input, {.use = use, .triangles = 3000}).mesh;
    return Reference(device(), mesh, bounds(mesh)).measure(std::vector<Vec3d>{{0, 0, 0.55}}).distances[0];
  };
  CHECK(depth_of_hollow({.mask = true}) > 0.08);
  CHECK(depth_of_hollow({.mask = true, .depth = true}) < 0.01);
  CHECK(depth_of_hollow({.mask = true, .normal = true}) < 0.02);
}

/// Twelve rendered views of an ellipsoid, on disk.
struct Capture {
  TemporaryFolder folder;
  std::string scene = folder / "views/scene.json";
  std::string output = folder / "out.obj";

  Capture() {
    write_mesh(test::device(), folder / "truth.obj", ellipsoid());
    REQUIRE(run_command({"render", folder / "truth.obj", "--orbit", "12", "--size", "96x96", "--outputs", "mask", "-o",
                         folder / "views"})
                .exit_code == 0);
  }

  [[nodiscard]] std::filesystem::path a_mask() const {
    return std::filesystem::directory_iterator(folder / "views/mask")->path();
  }

  [[nodiscard]] CommandResult fit(std::vector<std::string> options, const CommandSetting& setting = {}) const {
    options.insert(options.begin(), {"fit", scene, "-o", output});
    return run_command(options, setting);
  }
};

TEST_CASE("fit reads what render wrote, and reports") {
  const Capture capture;
  const std::filesystem::path file = capture.folder / "report.json";
  REQUIRE(capture.fit({"--steps", "40", "--triangles", "2000", "--hold-out", "4", "--report", file}).exit_code == 0);
  const JsonField report = JsonField::parse(contents_of(file), file);
  Warnings warnings;
  const Mesh mesh = read_mesh(test::device(), capture.output, warnings);
  CHECK(report.at("iou").number() > 0.97);
  CHECK(report.at("held_out_iou").number() > 0.94);
  CHECK(report.at("steps").number() == 40);
  CHECK(report.at("vertices").number() == static_cast<double>(mesh.positions.size()));
  CHECK(report.at("triangles").number() == static_cast<double>(mesh.faces.size()));
  CHECK(report.at("device").string() == device().name());
  CHECK(report.at("views").items().at(11).at("held_out").boolean());
  const JsonField seconds = report.at("seconds");
  CHECK(seconds.at("total").number() > seconds.at("load").number() + seconds.at("fit").number());
}

TEST_CASE("fit says what is wrong with its input, and writes nothing") {
  const Capture capture;
  CHECK(run_command({"fit", capture.folder / "none.json", "-o", capture.output}).failed_with(1, {"none.json"}));
  CHECK(run_command({"fit", capture.folder.write("broken.json", "{\"views\": [\n{]}"), "-o", capture.output})
            .failed_with(1, {"broken.json", "2"}));
  CHECK(run_command({"fit", capture.scene, "-o", capture.folder / "truth.obj/out.obj"}).failed_with(1, {"truth.obj"}));
  CHECK(
      capture.fit({"--init", capture.folder.write("bad.obj", "v 0 0 0\nf 1 2 3\n")}).failed_with(1, {"bad.obj", "2"}));
  CHECK(capture.fit({"--solve", "color", "--init", capture.folder / "truth.obj"})
            .failed_with(1, {"--solve color", "photos"}));
  CHECK(capture.fit({"--solve", "pose"}).failed_with(2, {"--solve pose", "--init"}));
  CHECK(capture.fit({"--use", "depth"}).failed_with(1, {"--use depth", "depth maps"}));
  CHECK(capture.fit({"--use", "image"}).failed_with(1, {"--use image", "photos"}));
  CHECK(capture.fit({"--hold-out", "1"}).failed_with(2, {"--hold-out"}));
  const std::filesystem::path mask = capture.a_mask();
  const auto spoil_all = [&](const Image8& image) {
    for (const auto& entry : std::filesystem::directory_iterator(mask.parent_path())) write_png(entry.path(), image);
  };
  spoil_all(Image8(96, 96));
  CHECK(capture.fit({}).failed_with(1, {".png", "empty"}));
  spoil_all(Image8(50, 96, 1, 255));
  CHECK(capture.fit({}).failed_with(1, {".png", "50", "96"}));
  CHECK(!std::filesystem::exists(capture.output));
}

TEST_CASE("a view whose mask is empty, or of another size, is named and left out") {
  const Capture capture;
  write_png(capture.a_mask(), GENERATE(Image8(96, 96), Image8(50, 96, 1, 255)));
  const CommandResult result = capture.fit({"--steps", "20"});
  CAPTURE(result.err);
  CHECK(result.exit_code == 0);
  CHECK(result.err.find("left out") != std::string::npos);
  CHECK(result.err.find(capture.a_mask().filename()) != std::string::npos);
}

TEST_CASE("a template keeps its polygons and groups") {
  const Capture capture;
  const auto box =
      capture.folder.write("box.obj",
                           "v -1 -1 -1\nv 1 -1 -1\nv 1 1 -1\nv -1 1 -1\nv -1 -1 1\nv 1 -1 1\nv 1 1 1\nv -1 1 1\n"
                           "g ends\nf 4 3 2 1\nf 5 6 7 8\ng sides\nf 1 2 6 5\nf 2 3 7 6\nf 3 4 8 7\nf 4 1 5 8\n");
  const CommandResult result = capture.fit({"--init", box, "--steps", "5"});
  CAPTURE(result.err);
  Warnings warnings;
  const Mesh given = read_mesh(device(), box, warnings);
  const Mesh fitted = read_mesh(device(), capture.output, warnings);
  CHECK(fitted.positions != given.positions);
  CHECK(fitted.polygon_sizes == std::vector<int32_t>(6, 4));
  CHECK(fitted.face_groups == given.face_groups);
  REQUIRE(fitted.groups.size() == 2);
  CHECK(fitted.groups[1].name == "sides");
}

TEST_CASE("a fit that ends far from its masks exits with 3, and writes its mesh") {
  const Capture capture;
  const auto speck = capture.folder.write("speck.obj", "v 0 0 0\nv 0.1 0 0\nv 0 0.1 0\nf 1 2 3\n");
  CHECK(capture.fit({"--init", speck, "--steps", "3"}).failed_with(3, {"IoU"}));
  CHECK(std::filesystem::exists(capture.output));
}

TEST_CASE("an interrupted fit returns its best mesh, not its last") {
  // Steps can only shake a start that has no loss, as the truth has in masks that need no resampling. They better a
  // ball.
  const bool fits = GENERATE(true, false);
  FitInput input = views_of(ellipsoid(), cameras_on_sphere(8, 256));
  input.start = fits ? ellipsoid() : icosphere(3);
  std::atomic<bool> stop = false;
  const FitResult result = fit(
      device(), input, {.on_progress = [&](const std::string&, int done, int) { stop = done >= 50; }, .stop = &stop});
  CHECK(result.interrupted);
  CHECK(result.losses.size() == 50);
  CHECK(iou(result) > (fits ? 0.9999 : 0.95));
}

TEST_CASE("an interrupted fit saves its mesh") {
  const Capture capture;
  const CommandResult result =
      capture.fit({"--steps", "20000", "--triangles", "300"},
                  {.interrupt_when = [](const std::string& err) { return err.find("fitting") != std::string::npos; }});
  CHECK(result.exit_code == 130);
  Warnings warnings;
  CHECK(chamfer_distance(read_mesh(test::device(), capture.output, warnings), ellipsoid()) < 0.05);

  const std::string earlier = contents_of(capture.output);
  const CommandResult again =
      capture.fit({"--steps", "20000", "--triangles", "200"},
                  {.interrupt_when = [](const std::string& err) { return err.find("fitting") != std::string::npos; }});
  CHECK(again.exit_code == 130);
  CHECK((contents_of(capture.output) == earlier));
  CHECK(again.err.find(".partial-1.") != std::string::npos);
}

}  // namespace
}  // namespace penumbra::internal::test
