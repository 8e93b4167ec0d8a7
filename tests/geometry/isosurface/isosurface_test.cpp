#include <numeric>

#include "compute/math/random.h"
#include "geometry/topology/components.h"
#include "tests/geometry/surfaces.h"

namespace penumbra::internal::test {
namespace {

Survey survey_of(const Lattice& lattice, const std::vector<float>& values) {
  return survey(extract_isosurface(device(), lattice, upload(device(), values)).mesh);
}

TEST_CASE("the isosurfaces of a ball and a ring have their volume and genus") {
  const Survey sphere = survey(surface_of(ball({0.1, 0, -0.2}, 0.6), 33));
  CHECK(sphere.closed_manifold);
  CHECK(sphere.euler == 2);
  CHECK(sphere.volume == Approx(4 * M_PI / 3 * 0.6 * 0.6 * 0.6).epsilon(0.01));
  const Survey hoop = survey(surface_of(ring(0.6, 0.25), 33));
  CHECK(hoop.euler == 0);
  CHECK(hoop.volume == Approx(2 * M_PI * M_PI * 0.6 * 0.25 * 0.25).epsilon(0.02));
}

TEST_CASE("every pattern of signs in a cell gives one closed, outward surface or several") {
  for (unsigned signs = 1; signs < 256; ++signs) {
    std::vector<float> values(8);
    for (int corner = 0; corner < 8; ++corner) values[corner] = (signs >> corner & 1) != 0 ? -1 : 1;
    const Survey surface = survey_of({{2, 2, 2}}, values);
    INFO(signs);
    REQUIRE((surface.closed_manifold && surface.volume > 0));
  }
}

TEST_CASE("the isosurface of noise, zeros and values that are not finite is a closed manifold") {
  const Vec3i size = GENERATE(Vec3i{1, 1, 1}, Vec3i{30, 5, 4}, Vec3i{31, 4, 5}, Vec3i{32, 6, 6}, Vec3i{63, 5, 7});
  const Lattice lattice{size};
  const std::vector<float> choices{-1, -1e-30F, -3e38F, -INFINITY, -0.3F, 0, 0, 3e38F, 2, NAN, INFINITY};
  Random random(size.x);
  std::vector<float> values(lattice.samples());
  for (float& value : values) value = choices[random.below(std::ssize(choices))];
  values[0] = -1;
  const Survey surface = survey_of(lattice, values);
  CHECK(surface.closed_manifold);
  CHECK(surface.volume > 0);
  CHECK(surface.least_area > 0);
}

TEST_CASE("a grid with nothing inside has no surface") {
  const DeviceMesh mesh = surface_of(ball({}, -1), 5);
  CHECK(mesh.faces.empty());
  CHECK(without_small_components(device(), mesh.view(), 0.1F).positions.empty());
}

TEST_CASE("the isosurface's gradient agrees with finite differences") {
  const Lattice lattice{{4, 3, 5}, {-1, 0, 0.5F}, 0.25F};
  Random random(5);
  std::vector<double> at(lattice.samples());
  for (double& value : at) value = random.uniform(0.3, 1) * (random.below(2) == 0 ? -1 : 1);
  const Buffer<float> values = upload(device(), unflatten<float>(at));
  const Isosurface surface = extract_isosurface(device(), lattice, values);
  std::vector<double> weights(3 * surface.mesh.positions.size());
  for (double& weight : weights) weight = random.uniform(-1, 1);
  const auto grad = zeros<float>(device(), lattice.samples());
  isosurface_backward(device(), lattice, values, surface, upload(device(), unflatten<Vec3f>(weights)), grad);
  const auto loss = [&](const std::vector<double>& flat) {
    const Isosurface moved = extract_isosurface(device(), lattice, upload(device(), unflatten<float>(flat)));
    return std::inner_product(weights.begin(), weights.end(), flatten(download(device(), moved.mesh.positions)).begin(),
                              0.0);
  };
  CHECK(relative_error(flatten(download(device(), grad)), finite_differences(loss, at, 1e-2)) < 1e-3);
}

TEST_CASE("specks and voids are removed, and sizeable parts stay") {
  const Solid parts = [](Vec3d p) {
    const double hollow = std::max(ball({-0.4, 0, 0}, 0.5)(p), -ball({-0.4, 0, 0}, 0.3)(p));
    return std::min({hollow, ball({0.6, 0, 0}, 0.25)(p), ball({0.5, 0.7, 0.7}, 0.08)(p)});
  };
  const DeviceMesh mesh = surface_of(parts, 28);
  CHECK(survey(mesh).euler == 8);
  const auto [share, count] = GENERATE(std::pair{0.0F, 3}, std::pair{0.01F, 2}, std::pair{1.0F, 1});
  const Survey kept = survey(without_small_components(device(), mesh.view(), share));
  CHECK(kept.closed_manifold);
  CHECK(kept.euler == 2 * count);
  CHECK(kept.volume > 0.5);
}

}  // namespace
}  // namespace penumbra::internal::test
