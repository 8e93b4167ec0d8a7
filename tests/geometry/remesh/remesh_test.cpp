#include "geometry/remesh/remesh.h"

#include "compute/math/random.h"
#include "geometry/mesh/shapes.h"
#include "geometry/remesh/sizing.h"
#include "tests/geometry/surfaces.h"
#include "tests/support/torus.h"

namespace penumbra::internal::test {
namespace {

double turned_box(Vec3d p) {
  return std::max({std::fabs(0.8 * p.x + 0.6 * p.y), std::fabs(0.6 * p.x - 0.8 * p.y), std::fabs(p.z)}) - 0.5;
}

double two_balls(Vec3d p) { return std::min(ball({-0.5, 0, 0}, 0.4)(p), ball({0.5, 0.1, 0}, 0.3)(p)); }

Mesh tetrahedron() {
  return {.positions = {{0.5, 0.5, 0.5}, {0.5, -0.5, -0.5}, {-0.5, 0.5, -0.5}, {-0.5, -0.5, 0.5}},
          .faces = {{0, 1, 2}, {0, 3, 1}, {0, 2, 3}, {1, 3, 2}}};
}

std::vector<Vec3d> positions_of(const DeviceMesh& mesh) { return download_mesh(device(), mesh.view()).positions; }

/// Over the vertices and the middles of the edges.
double farthest_from(const Solid& solid, const DeviceMesh& device_mesh) {
  const Mesh mesh = download_mesh(device(), device_mesh.view());
  double farthest = 0;
  for (const Face& face : mesh.faces) {
    for (int k = 0; k < 3; ++k) {
      const Vec3d corner = mesh.positions[face[k]];
      const Vec3d middle = (corner + mesh.positions[face[(k + 1) % 3]]) / 2.0;
      farthest = std::max({farthest, std::fabs(solid(corner)), std::fabs(solid(middle))});
    }
  }
  return farthest;
}

TEST_CASE("remeshing turns marching cubes into an even mesh of the same shape") {
  const Solid solid = GENERATE(ball({}, 0.7), ring(0.6, 0.25), Solid(turned_box), Solid(two_balls));
  const float target = GENERATE(0.05F, 0.13F);
  const DeviceMesh raw = surface_of(solid, 30);
  const DeviceMesh even = remesh(device(), raw.view(), {.edge_length = target});
  const Survey before = survey(raw);
  const Survey after = survey(even);
  REQUIRE(after.closed_manifold);
  CHECK(after.euler == before.euler);
  CHECK(after.volume == Approx(before.volume).epsilon(0.01));
  CHECK(after.folded == 0);
  CHECK(after.least_angle_degrees > 15);
  CHECK(after.edge_lengths[after.edge_lengths.size() / 20] > 0.7 * target);
  CHECK(after.edge_lengths.back() < 1.6 * target);
  CHECK(after.triangles == Approx(expected_triangles(device(), raw.view(), target)).epsilon(0.2));
  CHECK(farthest_from(solid, even) < farthest_from(solid, raw) + 0.15 * target);
}

TEST_CASE("refining rounds out a faceted ball but keeps the corners of a tetrahedron") {
  const DeviceMesh round = remesh(device(), upload_mesh(device(), icosphere(1)).view(), {.edge_length = 0.15F});
  CHECK(farthest_from(ball({}, 1), round) < 0.01);
  const DeviceMesh sharp = remesh(device(), upload_mesh(device(), tetrahedron()).view(), {.edge_length = 0.1F});
  CHECK(survey(sharp).volume == Approx(1.0 / 3).epsilon(0.005));
  CHECK(farthest_from(ball({}, 0), sharp) == Approx(std::sqrt(0.75)).epsilon(0.02));
}

TEST_CASE("remeshing keeps a rod far thinner than its edges") {
  const Vec3d axis = normalized(Vec3d{1, 0.5, 0.3});
  const Solid pin = [&](Vec3d p) {
    return std::min(length(p - axis * clamp(dot(p, axis), 0.0, 0.9)) - 0.04, ball({}, 0.3)(p));
  };
  const DeviceMesh raw = surface_of(pin, 48);
  const DeviceMesh coarse = remesh(device(), raw.view(), {.edge_length = 0.2F});
  CHECK(farthest_from(ball({}, 0), coarse) > 0.9);
  CHECK(farthest_from(pin, coarse) < farthest_from(pin, raw) + 0.15 * 0.2);
  CHECK(survey(coarse).volume == Approx(survey(raw).volume).epsilon(0.02));
}

TEST_CASE("remeshing smooths out faces that have folded over") {
  Mesh mesh = icosphere(3);
  Random random(4);
  for (Vec3d& position : mesh.positions) {
    position =
        normalized(position + Vec3d{random.uniform(-0.1, 0.1), random.uniform(-0.1, 0.1), random.uniform(-0.1, 0.1)});
  }
  const DeviceMesh tangled = upload_mesh(device(), mesh);
  CHECK(survey(tangled).folded > 100);
  CHECK(survey(remesh(device(), tangled.view(), {.edge_length = 0.15F})).folded == 0);
}

TEST_CASE("remeshing a sponge of noise keeps it a closed manifold of its genus") {
  Random random(GENERATE(1, 2, 3));
  const DeviceMesh raw = surface_of([&](Vec3d) { return random.uniform(-1, 1); }, 7);
  const Survey after = survey(remesh(device(), raw.view(), {.edge_length = GENERATE(0.2F, 5.0F)}));
  CHECK(after.closed_manifold);
  CHECK(after.euler == survey(raw).euler);
  CHECK(after.least_area > 0);
  CHECK(std::isfinite(after.volume));
}

TEST_CASE("remeshing gives the same bytes on every back end, at any thread count and at any power-of-two scale") {
  const Mesh raw = download_mesh(device(), surface_of(ring(0.6, 0.25), 40).view());
  const auto run = [&](const Device& on, float scale) {
    const Frame frame{.scale = 1 / scale};
    const DeviceMesh result = remesh(on, upload_mesh(on, raw, frame).view(), {.edge_length = 0.06F * scale});
    const Mesh mesh = download_mesh(on, result.view(), frame);
    return std::pair{mesh.positions, mesh.faces};
  };
  const auto expected = run(Device::cpu(1), 1);
  CHECK((run(Device::cpu(5), 1) == expected));
  CHECK((run(device(), 1) == expected));
  CHECK((run(device(), 1024) == expected));
}

TEST_CASE("remeshing drops unused vertices") {
  Mesh mesh = icosphere(3);
  mesh.positions.push_back({});
  const DeviceMesh result =
      remesh(device(), upload_mesh(device(), mesh).view(), {.edge_length = GENERATE(0.08F, 0.3F)});
  CHECK(survey(result).closed_manifold);
  CHECK(result.positions.size() == result.faces.size() / 2 + 2);
}

TEST_CASE("a triangle budget is never exceeded, and is nearly used") {
  const DeviceMesh raw = surface_of(ring(0.6, 0.25), 24);
  const int budget = GENERATE(40, 301, 1500, 4000);
  const Survey after = survey(remesh(device(), raw.view(), {.edge_length = 1e-6F, .most_triangles = budget}));
  CHECK(after.closed_manifold);
  CHECK(after.euler == 0);
  CHECK(after.triangles <= budget);
  CHECK(after.triangles > 0.75 * budget);
}

TEST_CASE("remeshing refuses what it cannot do") {
  const auto error_for = [](const Mesh& mesh, const RemeshOptions& options = {.edge_length = 0.5F}) {
    return error_of([&] { remesh(device(), upload_mesh(device(), mesh).view(), options); });
  };
  const auto changed = [](const std::function<void(Mesh&)>& change) {
    Mesh mesh = tetrahedron();
    change(mesh);
    return mesh;
  };
  const auto pinch = [](Mesh& mesh) {
    mesh.positions.insert(mesh.positions.end(), {{2, 1, 1}, {1, 2, 1}, {1, 1, 2}});
    mesh.faces.insert(mesh.faces.end(), {{0, 5, 4}, {0, 4, 6}, {0, 6, 5}, {4, 5, 6}});
  };
  for (const Mesh& mesh :
       {changed([](Mesh& m) { m.faces.pop_back(); }), changed([](Mesh& m) { m.faces[0] = {0, 2, 1}; }),
        changed([](Mesh& m) { m.faces.push_back({0, 1, 2}); }), changed([](Mesh& m) { m.faces.push_back({1, 1, 2}); }),
        changed([](Mesh& m) { m.faces = {{0, 1, 2}, {0, 2, 1}}; }), changed(pinch)}) {
    CHECK(error_for(mesh).ends_with("manifold"));
  }
  CHECK(error_for(tetrahedron(), {}).ends_with("not positive"));
  CHECK(error_for(changed([](Mesh& m) { m.positions[1].y = NAN; })).ends_with("not positive"));
  CHECK(
      error_for(torus(1, 0.3, 12, 6), {.edge_length = 0.5F, .most_triangles = 10}).starts_with("cannot remesh to 10"));
  CHECK(error_for(icosphere(2), {.edge_length = 0.5F, .most_triangles = 4}).empty());
  // Were it found only by splitting, this would first take tens of gigabytes.
  CHECK(error_for(icosphere(2), {.edge_length = 1e-5F}).ends_with("ask for longer edges"));
  CHECK(error_for({}).empty());
}

TEST_CASE("sizing is fine where the surface curves, graded, bounded, and foretells the count") {
  const DeviceMesh box = surface_of(turned_box, 40);
  const Topology topology = build_topology(device(), box.faces, box.positions.size());
  const SizingOptions options{.tolerance = 0.002F, .least_length = 0.04F, .greatest_length = 0.15F};
  const Buffer<float> sizes = curvature_sizing(device(), box.view(), topology.view(), options);
  const std::vector<float> lengths = download(device(), sizes);
  const std::vector<Vec3d> positions = positions_of(box);
  CHECK(std::ranges::min(lengths) == options.least_length);
  CHECK(std::ranges::max(lengths) == options.greatest_length);
  double excess = 0;
  for (const Edge& edge : download(device(), topology.edges)) {
    excess = std::max(excess, std::fabs(lengths[edge.a] - lengths[edge.b]) -
                                  SizingOptions::grading * length(positions[edge.a] - positions[edge.b]));
  }
  CHECK(excess < 1e-3);

  const Survey after = survey(remesh(device(), box.view(), {.edge_lengths = sizes}));
  CHECK(after.triangles == Approx(expected_triangles(device(), box.view(), 0, sizes)).epsilon(0.1));
  CHECK(after.edge_lengths.back() > 2.5 * after.edge_lengths[after.edge_lengths.size() / 10]);
}

TEST_CASE("sizing gives a ball the chord of its tolerance") {
  const DeviceMesh sphere = upload_mesh(device(), icosphere(3));
  const Topology topology = build_topology(device(), sphere.faces, sphere.positions.size());
  const auto lengths =
      download(device(), curvature_sizing(device(), sphere.view(), topology.view(),
                                          {.tolerance = 0.005F, .least_length = 0.01F, .greatest_length = 1}));
  CHECK(relative_error(flatten(lengths), std::vector<double>(lengths.size(), 0.2)) < 0.05);
}

}  // namespace
}  // namespace penumbra::internal::test
