#pragma once

#include <filesystem>
#include <limits>
#include <vector>

#include "compute/math/vec.h"
#include "penumbra/mesh.h"

namespace penumbra::internal {

struct Box {
  static constexpr double endless = std::numeric_limits<double>::infinity();
  Vec3d low{endless, endless, endless};
  Vec3d high{-endless, -endless, -endless};

  void include(const Vec3d& point) {
    low = min(low, point);
    high = max(high, point);
  }
  [[nodiscard]] bool empty() const { return low.x > high.x; }
  [[nodiscard]] Vec3d centre() const { return (low + high) * 0.5; }
};

/// Working coordinates, (world - centre) / scale. Devices compute in float, so work is moved near the origin first.
struct Frame {
  Vec3d centre{};
  double scale = 1;

  [[nodiscard]] Vec3d to_local(const Vec3d& world) const { return (world - centre) / scale; }
  [[nodiscard]] Vec3d to_world(const Vec3d& local) const { return local * scale + centre; }
};

/// Throws ArgumentError, naming `argument`, unless every optional array is complete and every index in range.
void check_mesh(const Mesh& mesh, const std::string& argument);

/// The same, and unless it has faces and its positions are finite.
void check_surface(const Mesh& mesh, const std::string& argument);

/// The box of the vertices that faces use, or of all the points of a cloud.
Box bounds(const Mesh& mesh);

/// The frame in which that box is centred and the farthest of those vertices lies at radius 1.
Frame unit_frame(const Mesh& mesh);

std::vector<Vec3f> local_positions(const Mesh& mesh, const Frame& frame = {});

}  // namespace penumbra::internal
