#include "geometry/mesh/corner_normals.h"

#include <numeric>
#include <span>

#include "compute/runtime/parallel.h"
#include "geometry/topology/weld.h"

namespace penumbra::internal {
namespace {

/// Of 44 degrees: a 45 degree chamfer is a crease, and a cylinder of nine sides is round.
constexpr float crease_cosine = 0.719F;
constexpr int64_t vertices_a_task = 4096;

/// The corners, numbered 3 * face + k, grouped by the first vertex that has their position.
class Fans {
 public:
  explicit Fans(const Mesh& mesh)
      : faces_(welded_faces(mesh)), starts_(mesh.positions.size() + 1), corners_(3 * mesh.faces.size()) {
    const auto count = static_cast<int32_t>(corners_.size());
    for (int32_t corner = 0; corner < count; ++corner) ++starts_[vertex(corner, 0)];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (int32_t corner = count - 1; corner >= 0; --corner) corners_[--starts_[vertex(corner, 0)]] = corner;
  }

  /// The vertex that is `steps` further around the corner's face.
  [[nodiscard]] int32_t vertex(int32_t corner, int steps) const { return faces_[corner / 3][(corner + steps) % 3]; }

  [[nodiscard]] std::span<const int32_t> around(int64_t centre) const {
    return {corners_.data() + starts_[centre], corners_.data() + starts_[centre + 1]};
  }

 private:
  std::vector<Face> faces_;
  std::vector<int32_t> starts_, corners_;
};

/// Splits the faces around a vertex into patches at the creases, and gives each patch one normal.
class FanSmoother {
 public:
  FanSmoother(const Mesh& mesh, const Fans& fans) : mesh_(mesh), fans_(fans) {}

  void smooth(int64_t vertex, std::vector<Vec3f>& normals) {
    const std::span<const int32_t> fan = fans_.around(vertex);
    wedges_.clear();
    spokes_.clear();
    for (const int32_t corner : fan) add(corner);
    std::ranges::sort(spokes_);
    for (size_t i = 1; i < spokes_.size(); ++i) {
      const auto [end, wedge] = spokes_[i];
      const auto [other_end, other] = spokes_[i - 1];
      if (end == other_end && dot(wedges_[wedge].normal, wedges_[other].normal) > crease_cosine) join(wedge, other);
    }
    for (size_t i = 0; i < fan.size(); ++i) normals[fan[i]] = cast<float>(normalized(wedges_[patch_of(i)].sum));
  }

 private:
  struct Wedge {
    Vec3d normal;
    /// Of the whole patch, if this is its own parent.
    Vec3d sum;
    size_t parent;
  };

  void add(int32_t corner) {
    const Vec3d apex = mesh_.positions[fans_.vertex(corner, 0)];
    const Vec3d next = mesh_.positions[fans_.vertex(corner, 1)] - apex;
    const Vec3d previous = mesh_.positions[fans_.vertex(corner, 2)] - apex;
    const Vec3d plane = cross(next, previous);
    const size_t number = wedges_.size();
    // Area keeps a large flat face flat beside a narrow bevel; the angle discounts how a polygon was cut up.
    wedges_.push_back({normalized(plane), plane * std::atan2(length(plane), dot(next, previous)), number});
    for (int steps = 1; steps < 3 && plane != Vec3d{}; ++steps)
      spokes_.emplace_back(fans_.vertex(corner, steps), number);
  }

  size_t patch_of(size_t wedge) {
    for (; wedges_[wedge].parent != wedge; wedge = wedges_[wedge].parent) {
      wedges_[wedge].parent = wedges_[wedges_[wedge].parent].parent;
    }
    return wedge;
  }

  void join(size_t first, size_t second) {
    const size_t from = patch_of(first);
    const size_t to = patch_of(second);
    if (from == to) return;
    wedges_[from].parent = to;
    wedges_[to].sum += wedges_[from].sum;
  }

  const Mesh& mesh_;
  const Fans& fans_;
  std::vector<Wedge> wedges_;
  /// The far end of each edge from the vertex, with a wedge that has that edge.
  std::vector<std::pair<int32_t, size_t>> spokes_;
};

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
      FanSmoother smoother(mesh, fans);
      for (int64_t vertex = task * vertices_a_task; vertex < min(vertices, (task + 1) * vertices_a_task); ++vertex) {
        smoother.smooth(vertex, normals);
      }
    });
  }
  for (size_t face = 0; face < mesh.faces.size(); ++face) {
    const Face own = own_normals(mesh, face);
    for (int k = 0; k < 3 && !lacks_normals(own); ++k) normals[3 * face + k] = normalized(mesh.normals[own[k]]);
  }
  return normals;
}

}  // namespace penumbra::internal
