#include "geometry/corner_normals.h"

#include <numeric>
#include <span>

#include "compute/parallel.h"
#include "geometry/weld.h"

namespace penumbra {
namespace {

/// Of 40 degrees: a 45 degree chamfer is a crease, and a cylinder of ten sides is round.
constexpr float crease_cosine = 0.766F;
/// Comparing every pair of faces around a vertex is quadratic, so only this many stand for a larger fan.
constexpr size_t most_compared = 64;
constexpr int64_t vertices_a_task = 4096;

/// The corners, numbered 3 * face + k, grouped by the first vertex that has their position.
struct Fans {
  std::vector<int32_t> starts, corners;

  explicit Fans(const Mesh& mesh) : starts(mesh.positions.size() + 1), corners(3 * mesh.faces.size()) {
    const auto first = first_with_same_position(mesh.positions);
    const auto vertex_of = [&](int32_t corner) { return first[mesh.faces[corner / 3][corner % 3]]; };
    const auto count = static_cast<int32_t>(corners.size());
    for (int32_t corner = 0; corner < count; ++corner) ++starts[vertex_of(corner)];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (int32_t corner = count - 1; corner >= 0; --corner) corners[--starts[vertex_of(corner)]] = corner;
  }

  [[nodiscard]] std::span<const int32_t> of(int64_t vertex) const {
    return {corners.data() + starts[vertex], corners.data() + starts[vertex + 1]};
  }
};

struct Wedge {
  Vec3f normal;
  /// Area keeps a large flat face flat beside a narrow bevel; the angle discounts how a polygon was cut up.
  double weight;
};

Wedge wedge_at(const Mesh& mesh, int32_t corner) {
  const Face face = mesh.faces[corner / 3];
  const Vec3d apex = mesh.positions[face[corner % 3]];
  const Vec3d next = mesh.positions[face[(corner + 1) % 3]] - apex;
  const Vec3d previous = mesh.positions[face[(corner + 2) % 3]] - apex;
  const Vec3d plane = cross(next, previous);
  return {cast<float>(normalized(plane)), length(plane) * std::atan2(length(plane), dot(next, previous))};
}

void smooth_fan(const Mesh& mesh, std::span<const int32_t> fan, std::vector<Wedge>& wedges,
                std::vector<Vec3f>& normals) {
  wedges.clear();
  for (const int32_t corner : fan) wedges.push_back(wedge_at(mesh, corner));
  const size_t stride = divide_up(fan.size(), most_compared);
  for (size_t i = 0; i < fan.size(); ++i) {
    Vec3d sum{};
    for (size_t j = i % stride; j < fan.size(); j += stride) {
      if (dot(wedges[i].normal, wedges[j].normal) > crease_cosine)
        sum += cast<double>(wedges[j].normal) * wedges[j].weight;
    }
    normals[fan[i]] = cast<float>(normalized(sum));
  }
}

/// The corners' indices into the mesh's normals, or -1.
Face own_normals(const Mesh& mesh, size_t face) {
  if (mesh.normals.empty()) return {-1, -1, -1};
  return mesh.normal_faces.empty() ? mesh.faces[face] : mesh.normal_faces[face];
}

}  // namespace

std::vector<Vec3f> corner_normals(const Mesh& mesh, int threads) {
  std::vector<Vec3f> normals(3 * mesh.faces.size());
  const auto lacks_normals = [](const Face& face) { return face.x < 0; };
  if (mesh.normals.empty() || std::ranges::any_of(mesh.normal_faces, lacks_normals)) {
    const Fans fans(mesh);
    const auto vertices = static_cast<int64_t>(mesh.positions.size());
    parallel_for(threads, divide_up(vertices, vertices_a_task), [&](int64_t task) {
      std::vector<Wedge> wedges;
      for (int64_t vertex = task * vertices_a_task; vertex < min(vertices, (task + 1) * vertices_a_task); ++vertex) {
        smooth_fan(mesh, fans.of(vertex), wedges, normals);
      }
    });
  }
  for (size_t face = 0; face < mesh.faces.size(); ++face) {
    const Face own = own_normals(mesh, face);
    for (int k = 0; k < 3 && !lacks_normals(own); ++k) normals[3 * face + k] = normalized(mesh.normals[own[k]]);
  }
  return normals;
}

}  // namespace penumbra
