// A collapse that makes faces cross moves its vertex along the normal until they do not. So the two sides of a wall
// that is thinner than the error come to lie outside and inside it, as progressive hulls do (Sander et al. 2000).
#include "geometry/simplify/collapse_guard.h"

#include "compute/kernel/atomic.h"
#include "compute/kernel/for_each.cuh"
#include "geometry/mesh/stopping.h"
#include "geometry/query/tree_walk.h"
#include "geometry/query/triangle_crossing.h"

namespace penumbra::internal {
namespace {

struct MarkCrossedVertices {
  Span<const Face> faces;
  Span<const uint32_t> face_marks;
  Span<uint32_t> crossed;

  PENUMBRA_HD void operator()(int64_t face) const {
    if ((face_marks[face] & crossing) == 0) return;
    for (int k = 0; k < 3; ++k) atomic_or(&crossed[faces[face][k]], 1);
  }
};

struct Relocation {
  Collapse collapse;
  /// If not, the collapse is as it was, but costs by the size of the faces that cross.
  bool is_clear;
};

struct Relocate {
  /// Offsets on each side, from a quarter of the collapse's own error to some forty times that error.
  static constexpr int offsets = 16;
  static constexpr float growth = 1.4F;
  /// The room that is left, as a share of the error. With less, later collapses need spikes to clear the other wall.
  static constexpr float clearance = 0.5F;
  CollapseRules rules;
  TreeView<UprightTriangle<float>> next;
  Span<const uint8_t> excused;
  Span<Relocation> relocations;

  PENUMBRA_HD void operator()(int64_t index) const {
    const Collapse given = relocations[index].collapse;
    Vec3f normal{};
    float size = 0;
    for_each_base(given, [&](int32_t from, int32_t to) {
      const Vec3f side = rules.mesh.positions[from] - given.position;
      const Vec3f own = cross(side, rules.mesh.positions[to] - given.position);
      normal += dot(own, normal) < 0 ? -own : own;
      size = max(size, length(side));
    });
    const Quadric quadric = rules.states[given.kept].quadric + rules.states[given.removed].quadric;
    const float error = max(std::sqrt(given.cost), 1e-4F * size);
    relocations[index].collapse.cost = max(given.cost, square(size));
    for (const Vec3f& direction : {normalized(normal), -normalized(normal)}) {
      float offset = error / 4;
      for (int k = 0; k < offsets; ++k, offset *= growth) {
        Collapse barely = given, moved = given;
        barely.position += direction * offset;
        moved.shift = direction * (offset + clearance * error);
        moved.position += moved.shift;
        const double rise = quadric.at(cast<double>(moved.position)) - quadric.at(cast<double>(given.position));
        moved.cost += static_cast<float>(max(rise, 0.0) * rules.cost_scale(given.kept, given.removed));
        moved.cost = max(moved.cost, square(size_factor * rules.harm_to_faces(moved).size));
        if (moved.cost < relocations[index].collapse.cost && !crosses(barely) && !crosses(moved))
          relocations[index] = {moved, true};
      }
    }
  }

  /// Calls `visit` with the other two vertices of each face that the kept vertex will have.
  template <class Visit>
  PENUMBRA_HD void for_each_base(const Collapse& collapse, const Visit& visit) const {
    const auto visit_corner = [&](int32_t corner) {
      visit(rules.vertex_at(next_corner(corner)), rules.vertex_at(previous_corner(corner)));
    };
    rules.for_each_surviving_corner(collapse.kept, collapse.removed, visit_corner);
    rules.for_each_surviving_corner(collapse.removed, collapse.kept, visit_corner);
  }

  [[nodiscard]] PENUMBRA_HD bool crosses(const Collapse& collapse) const {
    bool found = false;
    for_each_base(collapse, [&](int32_t from, int32_t to) {
      if (found || (excused[from] | excused[to]) != 0) return;
      const Vec3f corners[] = {collapse.position, rules.mesh.positions[from], rules.mesh.positions[to]};
      const Face face{0, 1, 2};
      const FaceProbe probe({{corners, 3}, {&face, 1}}, 0);
      const PlanarTriangle own(probe.face);
      const auto try_face = [&](const UprightTriangle<float>& triangle, int32_t row) {
        const auto [a, b, c] = next.source.faces[row];
        if (a == collapse.kept || b == collapse.kept || c == collapse.kept) return;
        found = found || ((excused[a] | excused[b] | excused[c]) == 0 &&
                          cross_each_other(own, PlanarTriangle(triangle), CrossingOptions{}.depth));
      };
      walk(next, [&](const OrientedBox& box) { return !found && probe.to(box) <= 0; }, try_face);
    });
    return found;
  }
};

}  // namespace

CollapseGuard::CollapseGuard(const Device& device, MeshView<float> mesh, const std::atomic<bool>* stop)
    : device_(device), stop_(stop), least_costs_(mesh.positions.size()) {
  const std::vector<uint32_t> crossed = crossed_vertices(FaceTree(device, mesh), {});
  excused_.assign(crossed.begin(), crossed.end());
}

std::vector<uint32_t> CollapseGuard::crossed_vertices(const FaceTree& tree, const CrossingOptions& options) const {
  const MeshView<float> mesh = tree.view().source;
  const auto face_marks = zeros<uint32_t>(device_, mesh.faces.size());
  const auto crossed = zeros<uint32_t>(device_, mesh.positions.size());
  throw_if_stopped(stop_);
  mark_crossings(device_, tree, face_marks, options);
  throw_if_stopped(stop_);
  for_each(device_, "simplify: crossed", face_marks.size(), MarkCrossedVertices{mesh.faces, face_marks, crossed});
  return download(device_, crossed);
}

bool CollapseGuard::accepts(const CollapseRules& rules, MeshView<float> next, Selection& selection, bool may_move) {
  // A moved collapse may cost this multiple of the threshold, since one that waits is hemmed in by its neighbours.
  constexpr float allowance = 4;
  std::vector<uint8_t> moved(excused_.size());
  for (const Collapse& collapse : selection.collapses) {
    moved[collapse.kept] = 1;
    excused_[collapse.kept] |= excused_[collapse.removed];
    least_costs_[collapse.kept] = 0;
  }
  const FaceTree tree(device_, next);
  const Buffer<uint8_t> excused = upload(device_, excused_);
  const std::vector<uint32_t> crossed =
      crossed_vertices(tree, {.suspects = upload(device_, moved), .excused = excused});
  std::vector<Relocation> relocations;
  for (const Collapse& collapse : selection.collapses) {
    if (crossed[collapse.kept] != 0) relocations.push_back({collapse, false});
  }
  if (relocations.empty()) return true;
  std::erase_if(selection.collapses, [&](const Collapse& collapse) { return crossed[collapse.kept] != 0; });
  if (!may_move) return false;

  const Buffer<Relocation> tried = upload(device_, relocations);
  for_each(device_, "simplify: relocate", tried.size(), Relocate{rules, tree.view(), excused, tried});
  for (const auto& [collapse, is_clear] : download(device_, tried)) {
    least_costs_[collapse.kept] = least_costs_[collapse.removed] = collapse.cost;
    if (collapse.cost > (is_clear ? allowance : 1) * selection.threshold) continue;
    selection.collapses.push_back(collapse);
    if (!is_clear) excused_[collapse.kept] = 1;
  }
  return false;
}

}  // namespace penumbra::internal
