// Making closed surfaces from formulae, and measuring them with plain loops.
#pragma once

#include <map>

#include "geometry/isosurface/isosurface.h"
#include "tests/support/test.h"

namespace penumbra::internal::test {

using Solid = std::function<double(Vec3d)>;

/// `size` samples a side over [-1, 1].
inline Lattice unit_lattice(int size) {
  return {{size, size, size}, {-1, -1, -1}, 2.0F / static_cast<float>(size - 1)};
}

inline std::vector<float> sampled(const Solid& solid, const Lattice& lattice) {
  std::vector<float> values(lattice.samples());
  for (int64_t i = 0; i < lattice.samples(); ++i) {
    values[i] = static_cast<float>(solid(cast<double>(lattice.position(lattice.sample(i)))));
  }
  return values;
}

inline DeviceMesh surface_of(const Solid& solid, int size) {
  const Lattice lattice = unit_lattice(size);
  return extract_isosurface(device(), lattice, upload(device(), sampled(solid, lattice))).mesh;
}

struct Survey {
  /// Every vertex is used, and its faces make one consistently oriented fan of at least three.
  bool closed_manifold = true;
  int64_t triangles = 0;
  int64_t euler = 0;
  double volume = 0;
  double least_area = INFINITY;
  /// Edges whose faces' normals are more than 90 degrees apart.
  int64_t folded = 0;
  double least_angle_degrees = 180;
  /// Sorted.
  std::vector<double> edge_lengths;
};

inline Survey survey(const DeviceMesh& device_mesh) {
  const Mesh mesh = download_mesh(device(), device_mesh.view());
  const std::vector<Vec3d>& at = mesh.positions;
  Survey result{.triangles = std::ssize(mesh.faces), .euler = std::ssize(at) - std::ssize(mesh.faces) / 2};
  std::vector<std::map<int, int>> fans(at.size());
  for (const Face& face : mesh.faces) {
    result.volume += dot(at[face.x], cross(at[face.y], at[face.z])) / 6;
    for (int k = 0; k < 3; ++k)
      result.closed_manifold &= fans[face[k]].emplace(face[(k + 1) % 3], face[(k + 2) % 3]).second;
  }
  for (size_t vertex = 0; vertex < at.size() && result.closed_manifold; ++vertex) {
    std::map<int, int>& fan = fans[vertex];
    std::vector<Vec3d> spokes;
    for (auto step = fan.empty() ? decltype(fan.extract(0)){} : fan.extract(fan.begin()); !step.empty();
         step = fan.extract(step.mapped())) {
      spokes.push_back(at[step.key()] - at[vertex]);
      result.closed_manifold &= fan.contains(step.mapped()) || at[step.mapped()] - at[vertex] == spokes[0];
    }
    result.closed_manifold &= fan.empty() && spokes.size() >= 3;
    for (size_t i = 0; i < spokes.size(); ++i) {
      const Vec3d next = spokes[(i + 1) % spokes.size()];
      const Vec3d normal = cross(spokes[i], next);
      result.folded += dot(normal, cross(next, spokes[(i + 2) % spokes.size()])) < 0;
      result.least_area = std::min(result.least_area, length(normal) / 2);
      result.least_angle_degrees =
          std::min(result.least_angle_degrees, std::atan2(length(normal), dot(spokes[i], next)) * 180 / M_PI);
      result.edge_lengths.push_back(length(next));
    }
  }
  result.folded /= 2;
  std::ranges::sort(result.edge_lengths);
  return result;
}

inline Solid ball(Vec3d centre, double radius) {
  return [=](Vec3d p) { return length(p - centre) - radius; };
}

inline Solid ring(double radius, double tube) {
  return [=](Vec3d p) { return std::hypot(std::hypot(p.x, p.z) - radius, p.y) - tube; };
}

}  // namespace penumbra::internal::test
