#include "compute/math/random.h"
#include "geometry/mesh/mesh_statistics.h"
#include "geometry/mesh/shapes.h"
#include "geometry/mesh/surface_samples.h"
#include "geometry/query/deviation.h"
#include "penumbra/fit.h"
#include "tests/fit/synthetic.h"
#include "tests/support/torus.h"

namespace penumbra::internal {
namespace {

using test::device;

const FitOptions quick{.steps = 150, .triangles = 7000};

/// The largest distance from the points to the mesh.
double farthest(const std::vector<Vec3d>& points, const Mesh& mesh) {
  return std::ranges::max(Reference(device(), mesh, bounds({.positions = points})).measure(points).distances);
}

/// A ball of radius 0.8 with a hollow, 0.15 deep, that faces +z and whose floor no outline shows.
Mesh dented_ball() {
  Mesh ball = icosphere(4);
  for (Vec3d& p : ball.positions) p *= 0.8 - (p.z > 0 ? 0.15 * std::exp(-squared_length(p.xy()) / 0.08) : 0);
  return ball;
}

Mesh front_of(const Mesh& mesh) {
  Mesh scan{.positions = surface_samples(mesh, 12000)};
  std::erase_if(scan.positions, [](const Vec3d& point) { return point.z < 0.3; });
  return scan;
}

FitInput masks_of_ball() { return test::views_of(dented_ball(), cameras_on_sphere(20, 160)); }

double back_error(const Mesh& mesh) {
  double worst = 0;
  for (const Vec3d& position : mesh.positions) {
    if (position.z < 0) worst = max(worst, std::fabs(length(position) - 0.8));
  }
  return worst;
}

TEST_CASE("a scan alone gives a closed mesh with its hole, despite outliers, in any units") {
  constexpr double unit = 1e-3;
  const Vec3d place{5000, -20, 3};
  Mesh ring = torus(0.7, 0.3, 60, 30);
  for (Vec3d& position : ring.positions) position = position * unit + place;
  Mesh scan{.positions = surface_samples(ring, 8000)};
  Random random(1);
  for (int k = 0; k < 400; ++k) {
    const Vec3d stray{random.uniform(-2, 2), random.uniform(-2, 2), random.uniform(-2, 2)};
    scan.positions.push_back(place + stray * (k < 10 ? 1 : unit));
  }
  scan.positions.insert(scan.positions.end(), 20000, Vec3d{});
  const FitResult result = fit(device(), {.points = scan}, quick);
  CHECK(!result.failure);
  CHECK(result.warnings.size() == 1);
  CHECK(mesh_statistics(result.mesh).genus == 1);
  CHECK(farthest(result.mesh.positions, ring) < 0.02 * unit);
  CHECK(farthest(ring.positions, result.mesh) < 0.02 * unit);
}

TEST_CASE("a scan of one side carves a hollow and leaves the other side to the masks or the template") {
  const bool has_masks = GENERATE(true, false);
  FitInput input = has_masks ? masks_of_ball() : FitInput{.start = icosphere(3)};
  if (input.start) std::ranges::for_each(input.start->positions, [](Vec3d& position) { position *= 0.8; });
  const Mesh scan = front_of(dented_ball());
  input.points = scan;
  const FitResult result = fit(device(), input, has_masks ? quick : FitOptions{.steps = quick.steps});
  CHECK(farthest(scan.positions, result.mesh) < 0.02);
  CHECK(back_error(result.mesh) < 0.03);
}

TEST_CASE("a template is drawn into the waist of a scan from all sides") {
  Mesh peanut = icosphere(4);
  for (Vec3d& p : peanut.positions) {
    const double width = 0.2 + 0.9 * square(p.x);
    p = {p.x, p.y * width, p.z * width};
  }
  const Mesh scan{.positions = surface_samples(peanut, 4000)};
  const FitResult result = fit(device(), {.start = icosphere(3), .points = scan}, {.steps = 200});
  CHECK(result.mesh.faces == icosphere(3).faces);
  CHECK(farthest(result.mesh.positions, peanut) < 0.05);
}

TEST_CASE("a flat scan becomes a slab, with the same bytes each time") {
  Mesh sheet;
  for (int k = 0; k < 1600; ++k) sheet.positions.push_back(cast<double>(Vec3i{k % 40, k / 40, 0}));
  const FitOptions options{.steps = 40, .triangles = 1000};
  const FitResult result = fit(device(), {.points = sheet}, options);
  CHECK(result.points_distance.value_or(1) < 0.1);
  CHECK(mesh_statistics(result.mesh).volume > 3 * 39 * 39);
  CHECK((fit(device(), {.points = sheet}, options).mesh.positions == result.mesh.positions));
}

TEST_CASE("a scan that is too small, or in another frame, is refused") {
  const auto error = [](const FitInput& input) { return test::error_of([&] { fit(device(), input, quick); }); };
  CHECK(error({.points = Mesh{.positions = std::vector<Vec3d>(100)}}).find("1 distinct") != std::string::npos);
  FitInput input = masks_of_ball();
  input.points = front_of(dented_ball());
  for (Vec3d& position : input.points->positions) position *= 1000;
  CHECK(error(input).find("frame and units") != std::string::npos);
}

}  // namespace
}  // namespace penumbra::internal
