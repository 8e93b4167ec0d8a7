// For the tests and the benchmark.
#pragma once

#include <numbers>

#include "geometry/mesh/mesh.h"

namespace penumbra::internal {

/// A ring around the y axis, of radius `ring` to the middle of a tube of radius `tube`; 2 * around * across triangles.
inline Mesh torus(double ring, double tube, int around, int across) {
  Mesh mesh;
  const auto vertex = [&](int i, int j) { return i % around * across + j % across; };
  for (int i = 0; i < around; ++i) {
    for (int j = 0; j < across; ++j) {
      const double u = 2 * std::numbers::pi * i / around;
      const double v = 2 * std::numbers::pi * j / across;
      const double radius = ring + tube * std::cos(v);
      mesh.positions.push_back({radius * std::sin(u), tube * std::sin(v), radius * std::cos(u)});
      mesh.faces.push_back({vertex(i, j), vertex(i + 1, j), vertex(i + 1, j + 1)});
      mesh.faces.push_back({vertex(i, j), vertex(i + 1, j + 1), vertex(i, j + 1)});
    }
  }
  return mesh;
}

}  // namespace penumbra::internal
