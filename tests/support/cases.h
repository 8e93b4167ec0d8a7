// Small cameras and meshes whose pictures are known exactly.
#pragma once

#include "geometry/camera/camera.h"
#include "geometry/mesh/mesh.h"

namespace penumbra::internal::test {

/// At the origin, looking along z, with a focal length of 50 pixels.
inline Camera plain_camera(int width = 64, int height = 48) {
  return {.width = width,
          .height = height,
          .intrinsics = {{{50, 0, (width - 1) / 2.0}, {0, 50, (height - 1) / 2.0}, {0, 0, 1}}}};
}

/// The square of x and y in [-half, half] at z = 2 + tilt.(x, y), in 2 * cells^2 triangles. With the defaults it covers
/// columns 22 to 41 and rows 14 to 33 of the plain camera.
inline Mesh sheet(double half = 0.4, int cells = 1, const Vec2d& tilt = {}) {
  Mesh mesh;
  for (int row = 0; row <= cells; ++row) {
    for (int column = 0; column <= cells; ++column) {
      const Vec2d at{half * (2.0 * column / cells - 1), half * (2.0 * row / cells - 1)};
      mesh.positions.push_back({at.x, at.y, 2 + dot(tilt, at)});
      const int last = row * (cells + 1) + column;
      const int first = last - cells - 2;
      if (row == 0 || column == 0) continue;
      mesh.faces.push_back({first, last, first + 1});
      mesh.faces.push_back({first, last - 1, last});
    }
  }
  return mesh;
}

/// y = 1, from behind the plain camera to far in front of it.
inline Mesh long_floor() {
  return {.positions = {{-200, 1, -10}, {200, 1, -10}, {200, 1, 200}, {-200, 1, 200}}, .faces = {{0, 1, 2}, {0, 2, 3}}};
}

}  // namespace penumbra::internal::test
