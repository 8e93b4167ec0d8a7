#include "geometry/topology/dihedrals.h"

#include <numbers>

#include "geometry/mesh/shapes.h"
#include "tests/support/test.h"

namespace penumbra::internal::test {
namespace {

TEST_CASE("corner normals are smooth across seams, at any scale, and on each side of a two-sided mesh") {
  const double scale = GENERATE(1e-25, 1.0, 1e25);
  const bool is_two_sided = GENERATE(false, true);
  const Mesh sphere = icosphere(3);
  Mesh loose;
  for (const Face& face : sphere.faces) {
    const auto first = static_cast<int32_t>(loose.positions.size());
    for (int k = 0; k < 3; ++k) loose.positions.push_back(sphere.positions[face[k]] * scale);
    loose.faces.push_back({first, first + 1, first + 2});
    if (is_two_sided) loose.faces.push_back({first, first + 2, first + 1});
  }
  const Dihedrals dihedrals(device(), loose);
  CHECK(dihedrals.has_two_sided_faces() == is_two_sided);
  const std::vector<Vec3f> normals = download(device(), dihedrals.corner_normals());
  double worst = 0;
  for (size_t corner = 0; corner < normals.size(); ++corner) {
    const double side = is_two_sided && corner / 3 % 2 == 1 ? -1 : 1;
    const Vec3d outward = loose.positions[loose.faces[corner / 3][static_cast<int>(corner % 3)]] / scale;
    worst = max(worst, length(cast<double>(normals[corner]) - outward * side));
  }
  // A face's own normal is off by 0.08.
  CHECK(worst < 0.02);
}

TEST_CASE("a cone of many slivers has a flat base, a sharp rim and no normal where a face has no area") {
  constexpr int32_t sides = 20000;
  Mesh cone{.positions = {{0, 0, 0}, {0, 0, 1}}, .faces = {{0, 1, 1}}};
  for (int32_t side = 0; side < sides; ++side) {
    const double angle = 2 * std::numbers::pi * side / sides;
    cone.positions.push_back({std::cos(angle), std::sin(angle), 0});
    const int32_t next = 2 + (side + 1) % sides;
    cone.faces.insert(cone.faces.end(), {{2 + side, 0, next}, {2 + side, next, 1}});
  }
  const std::vector<Vec3f> normals = download(device(), Dihedrals(device(), cone).corner_normals());
  CHECK(normals[0] == Vec3f{});
  double worst = 0;
  for (int32_t side = 0; side < sides; ++side) {
    const Vec3f* base = &normals[3 + 6 * side];
    for (int k = 0; k < 3; ++k) worst = max<double>(worst, length(base[k] - Vec3f{0, 0, -1}));
    worst = max(worst, length(cast<double>(base[3]) - normalized(cone.positions[2 + side] + Vec3d{0, 0, 1})));
    worst = max<double>(worst, length(base[5] - Vec3f{0, 0, 1}));
  }
  CHECK(worst < 1e-5);
}

}  // namespace

}  // namespace penumbra::internal::test
