#pragma once

#include <filesystem>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "compute/span.h"
#include "compute/vec.h"
#include "image/image.h"

namespace penumbra {

/// Three vertex numbers, counter-clockwise as seen from the front.
using Face = Vec3i;

struct Material {
  std::string name;
  /// sRGB in [0, 1]. A texture takes its place.
  Vec3f colour{0.8F, 0.8F, 0.8F};
  /// sRGB RGBA, or null. UV (0, 0) is its bottom-left corner, and it repeats.
  std::shared_ptr<const Image8> texture;
};

/// A triangle mesh on the host, or a point cloud if it has no faces. Every optional array is empty or complete.
struct Mesh {
  /// Double, so that a model far from the origin keeps its detail until a Frame brings it near.
  std::vector<Vec3d> positions;
  std::vector<Face> faces;
  /// Per vertex, sRGB in [0, 1].
  std::vector<Vec3f> colours;
  /// Per vertex if `normal_faces` is empty, else indexed by it.
  std::vector<Vec3f> normals;
  /// Per face; -1 in all three corners where a face has none.
  std::vector<Face> normal_faces;
  std::vector<Vec2f> uvs;
  /// Per face, into `uvs`; -1 in all three corners where a face has none.
  std::vector<Face> uv_faces;
  std::vector<Material> materials;
  /// Per face, into `materials`; -1 for none.
  std::vector<int32_t> face_materials;
};

/// Triangles in a device's memory.
template <class T>
struct MeshView {
  Span<const Vec3<T>> positions;
  Span<const Face> faces;
};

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

/// The box of the vertices that faces use, or of all the points of a cloud.
Box bounds(const Mesh& mesh);

/// The frame in which that box is centred and the farthest of those vertices lies at radius 1.
Frame unit_frame(const Mesh& mesh);

std::vector<Vec3f> local_positions(const Mesh& mesh, const Frame& frame = {});

}  // namespace penumbra
