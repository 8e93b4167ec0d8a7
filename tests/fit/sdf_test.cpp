#include "compute/random.h"
#include "fit/sdf/distance_band.h"
#include "fit/sdf/distance_grid.h"
#include "geometry/shapes.h"
#include "tests/geometry/surfaces.h"

namespace penumbra::test {
namespace {

/// Descends on the volume in which the grid and `target` differ.
void pull_towards(const Solid& target, DistanceGrid& grid, int steps) {
  for (int step = 0; step < steps; ++step) {
    const Mesh mesh = download_mesh(device(), grid.surface().view());
    std::vector<Vec3f> gradient(mesh.positions.size());
    for (const Face& face : mesh.faces) {
      const Vec3d corner = mesh.positions[face.x];
      const Vec3d area = cross(mesh.positions[face.y] - corner, mesh.positions[face.z] - corner);
      for (int k = 0; k < 3; ++k)
        gradient[face[k]] += cast<float>(area * clamp(target(mesh.positions[face[k]]), -0.05, 0.05));
    }
    grid.descend(device(), upload(device(), gradient),
                 0.6F * static_cast<float>(steps - step) / static_cast<float>(steps));
  }
}

TEST_CASE("a mesh becomes its signed distances, cut off at the band") {
  const Lattice lattice = unit_lattice(25);
  const auto values = download(
      device(), signed_distances(device(), lattice, upload_mesh(device(), icosphere(3), {.scale = 1.6}).view()));
  const std::vector<float> exact = sampled(ball({}, 1 / 1.6), lattice);
  float near_error = 0;
  float far_error = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const float expected = clamp(exact[i] / lattice.spacing, -band_cells, band_cells);
    float& error = std::fabs(expected) < 0.5F ? near_error : far_error;
    error = std::max(error, std::fabs(values[i] - expected));
  }
  CHECK(near_error < 0.05);
  CHECK(far_error < 0.4);
}

TEST_CASE("the eikonal and alignment gradients agree with finite differences") {
  const Lattice lattice{{3, 4, 5}, {-1, 0, 1}, 0.5F};
  const SlopeTerms terms(device(), lattice);
  Random random(7);
  std::vector<double> at(lattice.samples());
  for (double& value : at) value = random.uniform(-0.9, 0.9);
  std::vector<Vec3f> points(20);
  for (Vec3f& point : points)
    point = cast<float>(Vec3d{random.uniform(-1, 0), random.uniform(0, 1.5), random.uniform(1, 3)});
  const Buffer<Vec3f> positions = upload(device(), points);
  const auto slopes_of = [&](const std::vector<double>& flat) {
    return download(device(), terms.slopes(device(), upload(device(), unflatten<float>(flat)), positions));
  };
  const bool eikonal = GENERATE(true, false);
  const Vec3f normal{0.6F, 0, -0.8F};
  const std::vector<Vec3f> slopes = slopes_of(at);
  const auto loss = [&](const std::vector<double>& flat) {
    double sum = 0;
    for (size_t i = 0; const Vec3f& slope : slopes_of(flat)) {
      const Vec3f facing = dot(slopes[i++], normal) < 0 ? -normal : normal;
      sum += eikonal ? square(length(slope) - 1) : squared_length(slope - facing);
    }
    return sum;
  };
  const Buffer<float> values = upload(device(), unflatten<float>(at));
  const auto grad = zeros<float>(device(), values.size());
  if (eikonal) {
    terms.add_eikonal(device(), values, positions, 2, grad);
  } else {
    terms.add_alignment(device(), values, positions, upload(device(), std::vector(points.size(), normal * 3.0F)),
                        upload(device(), std::vector(points.size(), 2.0F)), grad);
  }
  CHECK(relative_error(flatten(download(device(), grad)), finite_differences(loss, at, 2e-3)) < 1e-3);
}

TEST_CASE("a distance grid opens a hole, closes it again, and stays a distance") {
  const Lattice lattice = unit_lattice(28);
  DistanceGrid grid(device(), lattice, upload_mesh(device(), icosphere(2), {.scale = 1.3}).view());
  pull_towards(ring(0.55, 0.25), grid, 50);
  const Survey opened = survey(grid.surface());
  CHECK(opened.closed_manifold);
  CHECK(opened.euler == 0);
  CHECK(opened.volume == Approx(2 * M_PI * M_PI * 0.55 * 0.25 * 0.25).epsilon(0.07));
  const auto slopes =
      download(device(), SlopeTerms(device(), lattice).slopes(device(), grid.values(), grid.surface().positions));
  double worst = 0;
  for (const Vec3f& slope : slopes) worst = std::max(worst, std::fabs(length(slope) - 1.0));
  CHECK(worst < 0.25);

  pull_towards(ball({}, 0.7), grid, 50);
  CHECK(survey(grid.surface()).euler == 2);
}

}  // namespace
}  // namespace penumbra::test
