#include <numbers>

#include "compute/random.h"
#include "fit/pose/motion.h"
#include "geometry/surface_samples.h"
#include "io/mesh_file.h"
#include "tests/fit/synthetic.h"
#include "tests/support/cases.h"

namespace penumbra::test {
namespace {

Mesh moved(Mesh mesh, const Similarity& motion) {
  for (Vec3d& position : mesh.positions) position = motion(position);
  return mesh;
}

/// A turn of `degrees` and a shift of `distance`, in directions that the seed picks.
Similarity displacement(uint64_t seed, double degrees, double distance) {
  Random random(seed);
  const auto direction = [&] {
    return normalized(Vec3d{random.uniform(-1, 1), random.uniform(-1, 1), random.uniform(-1, 1)});
  };
  const double half = degrees * std::numbers::pi / 360;
  const Vec3d axis = direction() * std::sin(half);
  return {rotation_of({axis.x, axis.y, axis.z, std::cos(half)}), direction() * distance};
}

/// The farthest that a vertex in use lies from its true place, in radii.
double worst_error(const Mesh& fitted, const Mesh& truth) {
  double worst = 0;
  for (const Face& face : truth.faces) {
    for (int k = 0; k < 3; ++k) worst = max(worst, length(fitted.positions[face[k]] - truth.positions[face[k]]));
  }
  return worst / unit_frame(truth).scale;
}

std::vector<Camera> three_cameras(int size) {
  const std::vector<Camera> all = cameras_on_sphere(24, size);
  return {all[3], all[11], all[19]};
}

FitResult place(FitInput input, const Mesh& start, FitOptions options = {}) {
  input.start = start;
  options.solve = {.pose = true};
  return fit(device(), std::move(input), options);
}

std::vector<Vec4d> transform_of(const FitResult& result) { return result.transform.value_or(std::vector<Vec4d>(4)); }

Similarity motion_in(const FitResult& result) {
  const std::vector<Vec4d> rows = transform_of(result);
  return {{{rows[0].xyz(), rows[1].xyz(), rows[2].xyz()}}, {rows[0].w, rows[1].w, rows[2].w}};
}

}  // namespace

TEST_CASE("a pose system's gradient is that of its loss, and its solution is the minimum", "[host]") {
  Random random(1);
  const auto vector = [&] { return Vec3d{random.uniform(-1, 1), random.uniform(-1, 1), random.uniform(-1, 1)}; };
  const Twist<double> wanted{{0.002, -0.001, 0.003, 0.001, 0.002, -0.002, 0.001}};
  std::vector<std::pair<Vec3d, Vec3d>> planes(40);
  for (auto& [point, direction] : planes) point = vector(), direction = vector();
  const auto residual = [&](const Twist<double>& twist, const Vec3d& point, const Vec3d& direction) {
    return dot(direction, motion_of(twist)(point) - motion_of(wanted)(point));
  };
  PoseSystem<double> system;
  for (const auto& [point, direction] : planes) system.add(point, direction, 2, residual({}, point, direction));
  const auto loss = [&](const std::vector<double>& values) {
    Twist<double> twist{};
    std::ranges::copy(values, twist.values);
    double sum = 0;
    for (const auto& [point, direction] : planes) sum += square(residual(twist, point, direction));
    return sum;
  };
  const auto list = [](const Twist<double>& twist) { return std::vector(twist.values, std::end(twist.values)); };
  CHECK(relative_error(list(system.gradient), finite_differences(loss, list({}))) < 1e-6);
  CHECK(relative_error(list(system.solve(true)), list(wanted)) < 0.01);
  CHECK(system.solve(false).growth() == 0);
  CHECK(list(PoseSystem<double>{}.solve(true)) == list({}));
}

TEST_CASE("three masks give the pose from any start, and the transform is the motion") {
  const Mesh truth = lump();
  const FitInput input = views_of(truth, three_cameras(160));
  const auto [degrees, distance] = GENERATE(std::pair{40.0, 0.5}, std::pair{170.0, 1e4});
  Mesh start = moved(truth, displacement(1, degrees, distance));
  start.normals.assign(start.positions.size(), {0, 0, 1});
  const FitResult result = place(input, start);
  CHECK(result.failure.empty());
  CHECK(worst_error(result.mesh, truth) < 0.005);
  CHECK(result.mesh.faces == start.faces);

  const std::vector<Vec4d> rows = transform_of(result);
  const Similarity motion = motion_in(result);
  CHECK(rows[3] == Vec4d{0, 0, 0, 1});
  CHECK(determinant(motion.rotation) == Approx(1).epsilon(1e-12));
  CHECK(worst_error(moved(start, motion), result.mesh) < 1e-9);
  CHECK(length(cast<double>(result.mesh.normals[0]) - motion.rotation * Vec3d{0, 0, 1}) < 1e-6);
}

TEST_CASE("a pose is the same to the bit on every run") {
  const FitInput input = views_of(lump(), three_cameras(64), {.mask = true, .depth = true});
  const Mesh start = moved(lump(), displacement(2, 30, 0.3));
  CHECK(transform_of(place(input, start, {.steps = 18})) == transform_of(place(input, start, {.steps = 18})));
  CHECK(place(input, start, {.steps = 7}).losses.size() == 7);
}

TEST_CASE("a mesh in the wrong units fails to fit, until it may scale") {
  const Mesh truth = lump();
  const FitInput input = views_of(truth, three_cameras(160));
  Similarity motion = displacement(3, 35, 0.4);
  motion.scale = 1.2;
  CHECK(place(input, moved(truth, motion)).failure.find("--scale") != std::string::npos);
  motion.scale = 1000;
  const FitResult result = place(input, moved(truth, motion), {.pose_scale = true});
  CHECK(result.failure.empty());
  CHECK(worst_error(result.mesh, truth) < 0.005);
}

TEST_CASE("a square finds a mask that it does not overlap, in one view") {
  // Moved by 0.9, its left edge halves column 44 and its right edge is off the image. A hard mask would round that by
  // half a pixel, which is all of the 0.02 allowed.
  FitInput input = views_of(moved(sheet(), {.translation = {0.9, 0, 0}}), {plain_camera()});
  for (int y = 14; y <= 33; ++y) input.images[0].mask(y, 44) = 128;
  const FitResult result = place(input, sheet());
  CHECK(result.failure.empty());
  CHECK(transform_of(result)[0].w == Approx(0.9).margin(0.02));
  for (size_t k = 0; k < 4; ++k)
    CHECK(length(result.mesh.positions[k] - sheet().positions[k] - Vec3d{0.9, 0, 0}) < 0.02);

  // One view cannot tell size from distance, but the square must not shrink away.
  const FitResult scaled = place(input, sheet(), {.pose_scale = true});
  CHECK(scaled.mean_iou(false).value_or(0) > 0.94);
  CHECK(unit_frame(scaled.mesh).scale == Approx(unit_frame(sheet()).scale).epsilon(0.1));
  CHECK(scaled.warnings.size() == 1);
}

TEST_CASE("a symmetric object is turned no further than it must be") {
  Mesh egg = icosphere(2);
  for (Vec3d& position : egg.positions) position = position * Vec3d{1, 0.7, 0.4};
  const FitResult result = place(views_of(egg, three_cameras(160)), moved(egg, displacement(4, 40, 0.5)));
  CHECK(worst_error(result.mesh, egg) < 0.01);
}

TEST_CASE("one depth map gives the pose") {
  const Mesh truth = lump();
  FitInput input = views_of(truth, {three_cameras(128)[0]}, {.depth = true});
  const bool has_wall = GENERATE(false, true);
  if (has_wall) std::ranges::replace(input.images[0].depth.values, 0.0F, 7.0F);
  const FitResult result = place(input, moved(truth, has_wall ? displacement(5, 30, 0.3) : displacement(5, 120, 5)));
  CHECK(result.failure.empty());
  CHECK(worst_error(result.mesh, truth) < 0.005);
}

TEST_CASE("a scan of one side, with strays, gives the pose") {
  const Mesh truth = lump();
  Mesh scan{.positions = surface_samples(truth, 1500)};
  std::erase_if(scan.positions, [](const Vec3d& point) { return point.y + point.z < -0.1; });
  for (uint64_t seed = 0; seed < 30; ++seed) scan.positions.push_back(displacement(seed, 0, 1.5).translation);
  const FitResult result = place({.points = scan}, moved(truth, displacement(7, 150, 20)));
  CHECK(result.failure.empty());
  CHECK(worst_error(result.mesh, truth) < 0.005);
}

TEST_CASE("the pose comes before the shape") {
  const Mesh truth = lump();
  FitInput input = views_of(truth, cameras_on_sphere(6, 64));
  input.start = truth;
  for (Vec3d& position : input.start->positions) position = displacement(6, 90, 3)(position * Vec3d{1, 0.85, 1.1});
  const FitResult result = fit(device(), input, {.solve = {.shape = true, .pose = true}, .steps = 90});
  CHECK(result.mean_iou(false).value_or(0) > 0.97);
  // The start has another shape, so no rotation is exact: this one undoes the quarter turn to within 15 degrees.
  const Mat3d left = motion_in(result).rotation * displacement(6, 90, 3).rotation;
  CHECK((left[0].x + left[1].y + left[2].z - 1) / 2 > std::cos(std::numbers::pi / 12));
}

TEST_CASE("three masks place real meshes from starts 40 degrees and half a radius off", "[data]") {
  const std::string name = GENERATE("spot", "stanford-bunny", "rocker-arm");
  // The CPU takes only the first.
  const int starts = device().is_cuda() ? 100 : name == "spot" ? 1 : 0;
  if (starts == 0) return;
  Warnings warnings;
  const Mesh read = read_mesh(data_path("data/meshes/" + name + ".obj"), warnings);
  const Mesh truth = moved(read, to_world(unit_frame(read)).inverted());
  const FitInput input = views_of(truth, three_cameras(512));
  int missed = 0;
  double worst = 0, slowest = 0, total = 0;
  for (int seed = 0; seed < starts; ++seed) {
    const FitResult result = place(input, moved(truth, displacement(seed, 40, 0.5)));
    missed += worst_error(result.mesh, truth) < 0.005 && result.failure.empty() ? 0 : 1;
    worst = max(worst, worst_error(result.mesh, truth));
    slowest = max(slowest, result.seconds);
    total += result.seconds;
  }
  CAPTURE(name, worst, slowest, total / starts);
  CHECK(missed <= starts / 20);
}

}  // namespace penumbra::test
