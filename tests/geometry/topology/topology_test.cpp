#include "geometry/topology/topology.h"

#include <map>
#include <numeric>
#include <set>

#include "compute/math/random.h"
#include "geometry/mesh/device_mesh.h"
#include "geometry/mesh/shapes.h"
#include "geometry/topology/twins.h"
#include "geometry/topology/vertex_normals.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"
#include "tests/support/torus.h"

namespace penumbra::internal::test {
namespace {

using Lists = std::vector<std::vector<int32_t>>;

Lists lists_of(const Buffer<int32_t>& starts, const Buffer<int32_t>& items) {
  const std::vector<int32_t> start = download(device(), starts);
  const std::vector<int32_t> all = download(device(), items);
  Lists lists;
  for (size_t i = 0; i + 1 < start.size(); ++i) lists.emplace_back(all.begin() + start[i], all.begin() + start[i + 1]);
  return lists;
}

/// Checks the whole contract against plain loops, and returns the edges.
std::vector<Edge> checked_edges(const std::vector<Face>& faces, int vertex_count) {
  const Topology topology = build_topology(device(), upload(device(), faces), vertex_count);
  const auto from = [&](int32_t half_edge) { return faces[half_edge / 3][half_edge % 3]; };
  const auto to = [&](int32_t half_edge) { return from(next_corner(half_edge)); };
  Lists corners(vertex_count);
  std::vector<std::set<int32_t>> linked(vertex_count);
  std::vector<int> missing(3 * faces.size());
  for (int32_t corner = 0; corner < std::ssize(missing); ++corner) {
    corners[from(corner)].push_back(corner);
    if (from(corner) == to(corner)) continue;
    missing[corner] = 1;
    linked[from(corner)].insert(to(corner));
    linked[to(corner)].insert(from(corner));
  }
  Lists neighbours;
  for (const auto& set : linked) neighbours.emplace_back(set.begin(), set.end());
  CHECK(lists_of(topology.corner_start, topology.corners) == corners);
  CHECK(lists_of(topology.neighbour_start, topology.neighbours) == neighbours);

  std::vector<Edge> edges = download(device(), topology.edges);
  int wrong_ends = 0;
  for (const Edge& edge : edges) {
    --missing[edge.first];
    wrong_ends += from(edge.first) != edge.a || to(edge.first) != edge.b;
    if (edge.second < 0) continue;
    --missing[edge.second];
    wrong_ends += std::set{from(edge.second), to(edge.second)} != std::set{edge.a, edge.b};
  }
  CHECK(wrong_ends == 0);
  CHECK(missing == std::vector<int>(missing.size()));
  return edges;
}

TEST_CASE("the sides of an edge point to its last, and that to its first") {
  Random random(3);
  std::vector<Face> faces(5000);
  for (Face& face : faces)
    face = cast<int32_t>(Vec3d{random.uniform(0, 40), random.uniform(40, 80), random.uniform(80, 120)});
  const auto ends = [&](int32_t side) { return Vec2i{faces[side / 3][side % 3], faces[side / 3][(side + 1) % 3]}; };
  std::map<std::pair<int32_t, int32_t>, std::vector<int32_t>> edges;
  for (int32_t side = 0; side < 3 * std::ssize(faces); ++side)
    edges[{min(ends(side).x, ends(side).y), max(ends(side).x, ends(side).y)}].push_back(side);
  std::vector<Vec3i> expected(faces.size());
  for (const auto& [edge, sides] : edges) {
    for (const int32_t side : sides) {
      const int32_t other = side == sides.back() ? sides.front() : sides.back();
      expected[side / 3][side % 3] = other == side ? -1 : other / 3 * 2 + (ends(other) == ends(side) ? 1 : 0);
    }
  }
  const Buffer<Vec3i> twins(device(), std::ssize(faces));
  Scratch scratch;
  find_twins(device(), upload(device(), faces), twins, scratch);
  CHECK(download(device(), twins) == expected);
}

TEST_CASE("the topology of a closed mesh pairs every half-edge") {
  const Mesh mesh = torus(1, 0.3, 12, 7);
  CHECK(checked_edges(mesh.faces, 12 * 7).size() == 3 * 12 * 7);
}

TEST_CASE("the topology of any soup keeps its contract") {
  const int vertex_count = GENERATE(1, 4, 30, 2000);
  Random random(vertex_count);
  std::vector<Face> faces(700);
  for (Face& face : faces) {
    for (int k = 0; k < 3; ++k) face[k] = static_cast<int32_t>(random.below(vertex_count));
  }
  checked_edges(faces, vertex_count);
}

TEST_CASE("the topology takes no faces, and a vertex of huge valence") {
  CHECK(checked_edges({}, 0).empty());
  CHECK(checked_edges({}, 3).empty());
  constexpr int valence = 5000;
  std::vector<Face> fan(valence);
  for (int i = 0; i < valence; ++i) fan[i] = {0, 1 + i, 1 + (i + 1) % valence};
  CHECK(checked_edges(fan, valence + 1).size() == 2 * valence);
}

TEST_CASE("a mesh far from the origin goes to the device and back through a frame") {
  Mesh mesh = icosphere(1);
  for (Vec3d& position : mesh.positions) position.x += 1e7;
  const Frame frame = unit_frame(mesh);
  const Mesh back = download_mesh(device(), upload_mesh(device(), mesh, frame).view(), frame);
  CHECK(back.faces == mesh.faces);
  CHECK(relative_error(flatten(back.positions), flatten(mesh.positions)) < 1e-13);
}

TEST_CASE("vertex normals point outwards and their gradient agrees with finite differences") {
  Mesh mesh = icosphere(1);
  mesh.positions.push_back({});
  mesh.faces.push_back({1, 1, 2});
  const int64_t count = std::ssize(mesh.positions);
  const Buffer<Face> faces = upload(device(), mesh.faces);
  const Topology topology = build_topology(device(), faces, count);
  const auto normals_at = [&](const std::vector<double>& flat) {
    const Mesh moved{.positions = unflatten<Vec3d>(flat)};
    std::vector<Vec3d> normals(count);
    for (const Face& face : mesh.faces) {
      for (int k = 0; k < 3; ++k) normals[face[k]] += face_normal(moved, face);
    }
    for (Vec3d& normal : normals) normal = normalized(normal);
    return flatten(normals);
  };
  std::vector<double> at = flatten(mesh.positions), weights(at.size());
  CHECK(relative_error(normals_at(at), at) < 1e-9);
  Random random(3);
  for (double& weight : weights) weight = random.uniform(-1, 1);
  for (double& coordinate : at) coordinate += random.uniform(-0.1, 0.1);

  const Buffer<Vec3f> positions = upload(device(), unflatten<Vec3f>(at)), normals(device(), count);
  vertex_normals(device(), {positions, faces}, topology.view(), normals);
  CHECK(relative_error(flatten(download(device(), normals)), normals_at(at)) < 1e-6);
  const auto grad = zeros<Vec3f>(device(), count);
  vertex_normals_backward(device(), {positions, faces}, topology.view(), upload(device(), unflatten<Vec3f>(weights)),
                          grad, scratch());
  const auto loss = [&](const std::vector<double>& flat) {
    return std::inner_product(weights.begin(), weights.end(), normals_at(flat).begin(), 0.0);
  };
  CHECK(relative_error(flatten(download(device(), grad)), finite_differences(loss, at)) < 1e-6);
}

}  // namespace
}  // namespace penumbra::internal::test
