#include "geometry/query/deviation.h"

#include "geometry/mesh/shapes.h"
#include "tests/support/test.h"

namespace penumbra::internal {

// Were the repeats searched, either case would open 4e11 of them.
TEST_CASE("Repeated points and faces are searched once, and the first of them is the nearest", "[distance]") {
  constexpr size_t repeats = 640'000;
  Mesh mesh = icosphere(1);
  const auto first_point = static_cast<int32_t>(mesh.positions.size());
  const auto first_face = static_cast<int32_t>(mesh.faces.size());
  mesh.positions.resize(first_point + repeats, {0, 0, 0});
  mesh.positions.push_back({0, 0, 3});
  mesh.faces.resize(first_face + repeats, {first_point, first_point, first_point});
  mesh.faces.push_back(Face{1, 1, 1} * static_cast<int32_t>(first_point + repeats));
  std::vector<Vec3d> queries(repeats, {0, 0.25, 0});
  queries.push_back({0, 0, 3.5});
  const Box box = bounds({.positions = queries});

  const Deviations to_faces = Reference(test::device(), mesh, box, Sealed{mesh, true}).measure(queries);
  CHECK((to_faces.nearest.front() == first_face && to_faces.nearest.back() == std::ssize(mesh.faces) - 1));
  CHECK((to_faces.distances.front() == -0.25 && to_faces.distances.back() == 0.5));
  mesh.faces.clear();
  const Deviations to_points = Reference(test::device(), mesh, box).measure(queries);
  CHECK((to_points.nearest.front() == first_point && to_points.nearest.back() == std::ssize(mesh.positions) - 1));
  CHECK((to_points.distances.front() == 0.25 && to_points.distances.back() == 0.5));
}

TEST_CASE("A point that the search cannot reach is infinitely far", "[distance]") {
  Mesh mesh = icosphere(1);
  if (GENERATE(false, true)) mesh.faces.clear();
  const std::vector<Vec3d> queries{{1e30, 0, 0}, {0, NAN, 0}, mesh.positions[0]};
  const Deviations found = Reference(test::device(), mesh, bounds(mesh)).measure(queries);
  CHECK((found.distances == std::vector<double>{HUGE_VAL, HUGE_VAL, 0}));
  CHECK((found.nearest[0] == -1 && found.nearest[1] == -1 && found.nearest[2] >= 0));
}

}  // namespace penumbra::internal
