#include "geometry/query/crossings.h"

#include "compute/math/random.h"
#include "geometry/isosurface/tunnels.h"
#include "geometry/mesh/mesh_statistics.h"
#include "geometry/mesh/shapes.h"
#include "geometry/remesh/remesh.h"
#include "geometry/remesh/uncrossed.h"
#include "tests/support/test.h"
#include "tests/support/torus.h"

namespace penumbra::internal::test {
namespace {

/// Whether an edge of one face passes through the other, by signed volumes.
bool pierces(const Mesh& mesh, const Face& edges, const Face& face) {
  const auto side = [&](int32_t a, int32_t b, int32_t c, int32_t d) {
    const std::vector<Vec3d>& p = mesh.positions;
    return dot(cross(p[b] - p[a], p[c] - p[a]), p[d] - p[a]) > 0;
  };
  for (int from = 0, to = 2; from < 3; to = from++) {
    const int32_t a = edges[from], b = edges[to];
    const bool way = side(a, b, face.x, face.y);
    if (side(face.x, face.y, face.z, a) != side(face.x, face.y, face.z, b) && way == side(a, b, face.y, face.z) &&
        way == side(a, b, face.z, face.x)) {
      return true;
    }
  }
  return false;
}

TEST_CASE("crossing faces are those that trying every pair finds") {
  Random random(GENERATE(1, 2));
  const auto any = [&] { return Vec3d{random.uniform(-1, 1), random.uniform(-1, 1), random.uniform(-1, 1)}; };
  Mesh soup;
  for (int32_t face = 0; face < 300; ++face) {
    const Vec3d centre = any();
    for (int k = 0; k < 3; ++k) soup.positions.push_back(centre + any() * 0.2);
    soup.faces.push_back({3 * face, 3 * face + 1, 3 * face + 2});
  }
  std::vector<int32_t> expected;
  for (int32_t row = 0; row < 300; ++row) {
    const Face own = soup.faces[row];
    const auto crosses = [&](const Face& other) {
      return other != own && (pierces(soup, own, other) || pierces(soup, other, own));
    };
    if (std::ranges::any_of(soup.faces, crosses)) expected.push_back(row);
  }
  REQUIRE(expected.size() > 20);
  CHECK(crossing_faces(device(), upload_mesh(device(), soup).view()) == expected);
}

TEST_CASE("faces that touch do not cross, and those that share a corner may") {
  const std::vector<Vec3d> base{{0, 0, 0}, {4, 0, 0}, {0, 4, 0}};
  const auto count = [&](const Vec3d& a, const Vec3d& b, const Vec3d& c) {
    return count_crossing_faces(device(),
                                {.positions = {base[0], base[1], base[2], a, b, c}, .faces = {{0, 1, 2}, {3, 4, 5}}});
  };
  CHECK(count({1, 1, 0}, {2, 1, 0}, {1, 1, 3}) == 0);
  CHECK(count(base[0], base[1], {1, 1, 0.001}) == 0);
  CHECK(count(base[0], base[1], base[2]) == 0);
  CHECK(count(base[0], {-1, -1, 1}, {-1, -1, -1}) == 0);
  CHECK(count(base[0], {1, 1, 1}, {1, 1, -1}) == 2);
  CHECK(count_crossing_faces(device(), torus(0.7, 0.25, 48, 24)) == 0);
}

TEST_CASE("remeshing a thin curved wall coarsely need not make it cross") {
  Mesh shell = icosphere(3);
  const auto count = static_cast<int32_t>(shell.positions.size());
  for (const Vec3d& position : icosphere(3).positions) shell.positions.push_back(position * 0.996);
  for (const Face& face : icosphere(3).faces)
    shell.faces.push_back(Vec3i{face.z, face.y, face.x} + Vec3i{count, count, count});
  const DeviceMesh given = upload_mesh(device(), shell);
  const RemeshOptions options{.edge_length = 0.3F};
  REQUIRE_FALSE(crossing_faces(device(), remesh_own(device(), given.view(), options).view()).empty());
  CHECK(crossing_faces(device(), remesh_uncrossed(device(), given.view(), options).view()).empty());
}

TEST_CASE("narrow tunnels are closed, unless they are sure") {
  // A slab with tunnels of 3 cells, 3 sure cells and 9 cells.
  const Lattice lattice{{48, 24, 16}};
  std::vector<float> values(lattice.samples());
  std::vector<uint8_t> sure(values.size());
  for (int64_t index = 0; index < lattice.samples(); ++index) {
    const Vec3i at = lattice.sample(index);
    const auto within = [&](int middle, int half) { return max(std::abs(at.x - middle), std::abs(at.y - 12)) <= half; };
    const bool in_slab = at.z > 5 && at.z < 10 && at.x > 3 && at.x < 44 && at.y > 3 && at.y < 20;
    values[index] = in_slab && !within(9, 1) && !within(19, 1) && !within(33, 4) ? -1 : 1;
    sure[index] = within(19, 0) ? 1 : 0;
  }
  const Buffer<float> solid = upload(device(), values);
  const auto genus = [&] {
    return mesh_statistics(download_mesh(device(), extract_isosurface(device(), lattice, solid).mesh.view())).genus;
  };
  REQUIRE(genus() == 3);
  close_tunnels(device(), lattice, solid, upload(device(), sure));
  CHECK(genus() == 2);
  const auto filled = [](const std::vector<float>& all) {
    return std::ranges::count_if(all, [](float value) { return value < 0; });
  };
  CHECK(filled(download(device(), solid)) - filled(values) <= 18);
}

}  // namespace
}  // namespace penumbra::internal::test
