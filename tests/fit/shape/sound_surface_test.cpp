// Hollows, thin walls and templates: what a fit must get right beyond its outlines.
#include <fmt/format.h>

#include "compute/math/random.h"
#include "fit/pose/motion.h"
#include "geometry/camera/lens.h"
#include "geometry/mesh/mesh_statistics.h"
#include "geometry/query/crossings.h"
#include "io/json_reader.h"
#include "io/mesh/mesh_file.h"
#include "tests/fit/synthetic.h"
#include "tests/support/command.h"

namespace penumbra::internal::test {
namespace {

constexpr Layers with_depth{.mask = true, .depth = true};

double farthest_apart(const Mesh& a, const Mesh& b) {
  double farthest = 0;
  for (size_t k = 0; k < a.positions.size(); ++k) farthest = max(farthest, length(a.positions[k] - b.positions[k]));
  return farthest;
}

TEST_CASE("depths dig out a cup, through noise, holes and outliers") {
  const auto shape = GENERATE(Unknowns::Shape::vertices, Unknowns::Shape::distance_grid);
  FitInput input = views_of(cup(), cameras_on_sphere(24, 128), with_depth);
  Random random(1);
  for (ViewImages& images : input.images) {
    for (size_t pixel = 0; pixel < images.depth.values.size(); ++pixel) {
      float& depth = images.depth.values[pixel];
      if (pixel % 128 / 8 % 5 == pixel / 128 / 8 % 5) depth = 0;
      if (depth > 0)
        depth =
            static_cast<float>(random.uniform() < 0.03 ? random.uniform(2, 4) : depth + random.uniform(-0.005, 0.005));
    }
  }
  const FitResult result = fit(device(), input, {.solve = {.shape = shape}, .steps = 40, .triangles = 20'000});
  CHECK(chamfer_distance(result.mesh, cup()) < 0.004);
  CHECK(mesh_statistics(result.mesh).genus == 0);
  CHECK(result.crossing_faces == 0);
}

TEST_CASE("a scan digs out the hull of a cup") {
  FitInput input = views_of(cup(), cameras_on_sphere(12, 96));
  input.points = Mesh{.positions = surface_samples(cup(), 40'000)};
  CHECK(chamfer_distance(fit(device(), input, {.steps = 80, .triangles = 10'000}).mesh, cup()) < 0.006);
}

TEST_CASE("a thin plate keeps its volume") {
  const Mesh plate = cuboid({1.2, 1.2, 0.02});
  const FitResult result = fit(device(), views_of(plate, cameras_on_sphere(16, 128), with_depth), {.steps = 90});
  CHECK(mesh_statistics(result.mesh).volume.value_or(0) == Approx(1.2 * 1.2 * 0.02).epsilon(0.1));
  CHECK(result.crossing_faces == 0);
}

TEST_CASE("depths part the strands of the knot") {
  Warnings warnings;
  Mesh knot = read_mesh(device(), "scenes/knot/mesh.obj", warnings);
  const Frame frame = unit_frame(knot);
  for (Vec3d& position : knot.positions) position = frame.to_local(position);
  const FitInput input = views_of(knot, cameras_on_sphere(24, 256), with_depth);
  CHECK(mesh_statistics(fit(device(), input, {.steps = 0, .triangles = 20'000}).mesh).genus == 1);
}

TEST_CASE("one view with depth gives the side that it shows") {
  const std::vector<Camera> cameras{cameras_on_sphere(12, 96)[5]};
  const FitInput input = views_of(lump(3), cameras, {.mask = GENERATE(false, true), .depth = true});
  const FitResult result = fit(device(), input, {.steps = 45, .triangles = 8000});
  const Image<float> found = views_of(result.mesh, cameras, with_depth).images[0].depth;
  int64_t seen = 0, right = 0;
  for (size_t pixel = 0; pixel < found.values.size(); ++pixel) {
    const float depth = input.images[0].depth.values[pixel];
    seen += depth > 0 ? 1 : 0;
    right += depth > 0 && std::fabs(found.values[pixel] - depth) < 0.005 ? 1 : 0;
  }
  CHECK(10 * right > 8 * seen);
  CHECK_FALSE(result.failure);
}

TEST_CASE("a fit to depths alone that covers little of them is a failure") {
  FitInput input = views_of(lump(), cameras_on_sphere(6, 64), {.depth = true});
  input.start = cuboid({0.3, 0.3, 0.3});
  CHECK(fit(device(), input, {.steps = 2}).failure.value_or(Notice{}).text.find("IoU") != std::string::npos);
}

TEST_CASE("a scan that a plane has cut gets no handles") {
  const int axis = GENERATE(0, 1, 2);
  Mesh scan{.positions = surface_samples(lump(3), 30'000)};
  std::erase_if(scan.positions, [&](const Vec3d& point) { return point[axis] < -0.1; });
  CHECK(mesh_statistics(fit(device(), {.points = scan}, {.steps = 0, .triangles = 6000}).mesh).genus == 0);
}

TEST_CASE("two opposite views are said not to bound the object") {
  const double aside = GENERATE(0.3, 3.0);
  const std::vector cameras{look_at({0, 0, 3}, {}, {0, 1, 0}, 64, 64, 45),
                            look_at({aside, 0, -3}, {}, {0, 1, 0}, 64, 64, 45)};
  const Warnings warnings = fit(device(), views_of(lump(), cameras), {.steps = 0, .triangles = 500}).warnings;
  CHECK(std::ranges::any_of(warnings, [](const Notice& notice) {
          return notice.text.find("do not bound") != std::string::npos;
        }) == (aside < 1));
}

TEST_CASE("a template that is squeezed flat does not pass through itself") {
  FitInput input = views_of(cuboid({1.4, 0.9, 0.01}), cameras_on_sphere(12, 96), with_depth);
  input.start = icosphere(3);
  const FitResult result = fit(device(), input, {});
  CHECK(chamfer_distance(result.mesh, cuboid({1.4, 0.9, 0.01})) < 0.005);
  CHECK(count_crossing_faces(device(), result.mesh) == 0);
  CHECK(mesh_statistics(result.mesh).volume > 0);
}

TEST_CASE("a template that crosses itself already is still free to move") {
  Mesh pair = lump();
  const auto count = static_cast<int32_t>(pair.positions.size());
  for (const Vec3d& position : lump().positions) pair.positions.push_back(position * 0.6 + Vec3d{0, 0.1, 0.3});
  for (const Face& face : lump().faces) pair.faces.push_back(face + Vec3i{count, count, count});
  FitInput input = views_of(pair, cameras_on_sphere(12, 96));
  for (Vec3d& position : pair.positions) position = position * 0.85 + Vec3d{0.1, 0, 0};
  input.start = pair;
  const FitResult result = fit(device(), input, {});
  CHECK(result.mean_iou(false).value_or(0) > 0.98);
  CHECK(result.crossing_faces > 0);
}

TEST_CASE("a template's vertices do not slide") {
  const Mesh truth = lump(3);
  FitInput input = views_of(truth, cameras_on_sphere(16, 160), with_depth);
  input.start = truth;
  const double size = GENERATE(1.0, 1.1);
  for (Vec3d& position : input.start->positions) position *= size;
  CHECK(farthest_apart(fit(device(), input, {}).mesh, truth) < (size == 1 ? 0.01 : 0.02));
}

TEST_CASE("a template of slivers does not fold") {
  const Mesh coarse = lump(3);
  Mesh fine = subdivided(coarse);
  // Each corner face of the four holds an old vertex, towards which its new ones slide.
  Random random(0);
  std::vector<bool> moved(fine.positions.size());
  for (const Face& face : fine.faces) {
    const int32_t old = min(face.x, min(face.y, face.z));
    for (int k = 0; k < 3 && old < std::ssize(coarse.positions); ++k) {
      if (face[k] == old || moved[face[k]]) continue;
      moved[face[k]] = true;
      fine.positions[face[k]] += (fine.positions[old] - fine.positions[face[k]]) * random.uniform(-0.96, 0.96);
    }
  }
  FitInput input = views_of(coarse, cameras_on_sphere(12, 128));
  input.start = fine;
  for (Vec3d& position : input.start->positions) position *= 1.03;
  const FitResult result = fit(device(), input, {});
  const auto normal = [](const Mesh& mesh, const Face& face) {
    return cross(mesh.positions[face.y] - mesh.positions[face.x], mesh.positions[face.z] - mesh.positions[face.x]);
  };
  CHECK(std::ranges::count_if(
            fine.faces, [&](const Face& face) { return dot(normal(fine, face), normal(result.mesh, face)) < 0; }) <= 2);
  CHECK(result.mean_iou(false).value_or(0) > 0.99);
}

TEST_CASE("landmarks turn a ball, which its outlines cannot") {
  const bool by_pixels = GENERATE(false, true);
  const bool as_pose = GENERATE(false, true);
  Mesh truth = icosphere(2);
  for (Vec3d& position : truth.positions) position *= 0.8;
  std::vector<Camera> cameras = cameras_on_sphere(12, 96);
  for (Camera& camera : cameras) camera.lens = {Lens::Model::opencv, {-0.5}};
  FitInput input = views_of(truth, cameras);
  input.start = truth;
  for (Vec3d& position : input.start->positions) position = rotation_of({0, as_pose ? 2 : 0.2, 0, 1}) * position;
  for (int vertex = 0; vertex < 12; ++vertex) {
    if (!by_pixels) input.landmarks.push_back({vertex, truth.positions[vertex]});
    for (int view = 4; view < 7 && by_pixels; ++view)
      input.landmarks.push_back({vertex, {}, view, project(cameras[view], truth.positions[vertex]).value_or(Vec2d{})});
  }
  const Unknowns solve =
      as_pose ? Unknowns{.pose = Unknowns::Pose::rigid} : Unknowns{.shape = Unknowns::Shape::vertices};
  const FitResult result = fit(device(), input, {.solve = solve});
  CHECK(farthest_apart(result.mesh, truth) < 0.03);
  CHECK(result.landmark_distance.value_or(1) < 0.01);
}

TEST_CASE("fit reads landmarks, and says what is wrong with them") {
  const TemporaryFolder folder;
  write_mesh(device(), folder / "ball.obj", icosphere(1));
  write_mesh(device(), folder / "scan.ply", icosphere(3));
  const auto run = [&](const std::string& landmarks, const std::string& start = "") {
    return run_command({"fit", "--points", folder / "scan.ply", "--init",
                        start.empty() ? (folder / "ball.obj").string() : start, "--steps", "60", "--landmarks",
                        folder.write("marks.json", landmarks), "-o", folder / "out.obj", "--report",
                        folder / "report.json"});
  };
  const Vec3d first = icosphere(1).positions[0];
  const std::string good = fmt::format(R"([{{"vertex": 0, "position": [{}, {}, {}]}}])", first.x, first.y, first.z);
  REQUIRE(run(good).exit_code == 0);
  const JsonField report = JsonField::parse(contents_of(folder / "report.json"), "report");
  CHECK(report.at("landmark_distance").number() < 0.05);
  CHECK(report.at("crossing_faces").number() == 0);
  CHECK(run(good, "hull").failed_with(2, {"--landmarks", "--init"}));
  CHECK(run(R"([{"vertex": 42, "position": [0, 0, 0]}])").failed_with(2, {"--landmarks", "vertex 42"}));
  CHECK(run(R"([{"vertex": 1, "view": 0, "pixel": [0, 0]}])").failed_with(2, {"--landmarks", "view 0"}));
  CHECK(run(R"([{"vertex": 1}])").failed_with(1, {"marks.json", "position"}));
  CHECK(run("[]").failed_with(1, {"marks.json", "no landmarks"}));
  CHECK(run(R"([{"vertex": 0, "position": [0, 0, 90]}])").failed_with(3, {"vertex 0", "landmark"}));
}

}  // namespace
}  // namespace penumbra::internal::test
