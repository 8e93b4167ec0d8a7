#include "geometry/mesh/shapes.h"

#include <numbers>

namespace penumbra::internal {

Mesh subdivided(const Mesh& mesh) {
  const auto edge_key = [](int32_t a, int32_t b) { return int64_t{min(a, b)} << 32 | max(a, b); };
  std::vector<int64_t> edges;
  for (const Face& face : mesh.faces) {
    for (int k = 0; k < 3; ++k) edges.push_back(edge_key(face[k], face[(k + 1) % 3]));
  }
  std::ranges::sort(edges);
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());

  Mesh fine{.positions = mesh.positions};
  for (const int64_t edge : edges) {
    fine.positions.push_back((mesh.positions[edge >> 32] + mesh.positions[edge & INT32_MAX]) * 0.5);
  }
  const auto middle = [&](int32_t a, int32_t b) {
    return static_cast<int32_t>(std::ssize(mesh.positions) +
                                (std::ranges::lower_bound(edges, edge_key(a, b)) - edges.begin()));
  };
  for (const auto& [a, b, c] : mesh.faces) {
    const int32_t ab = middle(a, b);
    const int32_t bc = middle(b, c);
    const int32_t ca = middle(c, a);
    fine.faces.insert(fine.faces.end(), {{a, ab, ca}, {b, bc, ab}, {c, ca, bc}, {ab, bc, ca}});
  }
  return fine;
}

Mesh icosphere(int level) {
  constexpr double g = std::numbers::phi;
  Mesh sphere;
  for (const double s : {1.0, -1.0}) {
    for (const double t : {g, -g}) sphere.positions.insert(sphere.positions.end(), {{0, s, t}, {t, 0, s}, {s, t, 0}});
  }
  // The faces are the triples of corners that lie an edge, 2, from each other.
  const std::vector<Vec3d>& p = sphere.positions;
  const auto joined = [&](int a, int b) { return length(p[a] - p[b]) < 2.5; };
  for (int a = 0; a < 12; ++a) {
    for (int b = a + 1; b < 12; ++b) {
      for (int c = a + 1; c < 12; ++c) {
        const bool outward = c != b && dot(p[a], cross(p[b], p[c])) > 0;
        if (outward && joined(a, b) && joined(b, c) && joined(c, a)) sphere.faces.push_back({a, b, c});
      }
    }
  }
  for (int done = 0; done <= level; ++done) {
    if (done > 0) sphere = subdivided(sphere);
    for (Vec3d& position : sphere.positions) position = normalized(position);
  }
  return sphere;
}

std::vector<Camera> cameras_on_sphere(int count, int size, double turn) {
  std::vector<Camera> cameras;
  for (int k = 0; k < count; ++k) {
    const double y = 1 - (2.0 * k + 1) / count;
    const double angle = k * std::numbers::pi * (3 - std::sqrt(5.0)) + turn;
    const double ring = std::sqrt(1 - y * y);
    cameras.push_back(
        look_at(Vec3d{ring * std::sin(angle), y, ring * std::cos(angle)} * 3, {}, {0, 1, 0}, size, size, 45));
  }
  return cameras;
}

}  // namespace penumbra::internal
