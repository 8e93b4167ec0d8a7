#include "geometry/simplify/collapses.h"

#include <optional>

#include "compute/algorithm/sorting.h"
#include "compute/kernel/for_each.cuh"
#include "geometry/mesh/stopping.h"
#include "geometry/simplify/collapse_guard.h"

namespace penumbra::internal {
namespace {

struct InitializeQuadrics {
  CollapseRules rules;
  Span<Quadric> quadrics;

  PENUMBRA_HD void operator()(int64_t vertex) const {
    const Span<const int32_t> corners = rules.topology.corners_of(vertex);
    const Vec3d own = cast<double>(rules.mesh.positions[vertex]);
    const auto edge_to = [&](int32_t corner) {
      return cast<double>(rules.mesh.positions[rules.vertex_at(corner)]) - own;
    };
    Quadric sum{};
    for (int64_t k = 0; k < corners.size(); ++k) {
      const Vec3d normal = cross(edge_to(next_corner(corners[k])), edge_to(previous_corner(corners[k])));
      sum = sum + Quadric::of_plane(normalized(normal), own, length(normal));
    }
    quadrics[vertex] = sum;
  }
};

/// Writes to copies of what the rules read.
struct ApplyCollapses {
  CollapseRules rules;
  Span<const Collapse> collapses;
  Span<Vec3f> positions;
  Span<int32_t> vertices, wedges;

  PENUMBRA_HD void operator()(int64_t index) const {
    const Collapse collapse = collapses[index];
    const Span<const int32_t> corners = rules.topology.corners_of(collapse.removed);
    const CollapseRules::WedgeMap map = rules.wedge_map(collapse);
    positions[collapse.kept] = collapse.position;
    for (int64_t k = 0; k < corners.size(); ++k) {
      vertices[corners[k]] = collapse.kept;
      wedges[corners[k]] = map(rules.wedge_at(corners[k]));
    }
  }
};

struct MergeVertices {
  Span<const Collapse> collapses;
  Span<Quadric> quadrics;
  Span<Wedge> wedges;

  PENUMBRA_HD void operator()(int64_t index) const {
    const Collapse collapse = collapses[index];
    // The planes follow half of the shift. With none, later collapses bring the wall back to where it touches; with
    // all, it drifts.
    quadrics[collapse.kept] =
        (quadrics[collapse.kept] + quadrics[collapse.removed]).shifted(cast<double>(collapse.shift) / 2);
    if (collapse.wedge >= 0) wedges[collapse.wedge].values = collapse.values;
  }
};

struct MarkNondegenerate {
  Span<const Face> faces;
  Span<uint32_t> places;

  PENUMBRA_HD void operator()(int64_t index) const {
    places[index] = index < faces.size() && !repeats_vertex(faces[index]) ? 1 : 0;
  }
};

struct CompactFaces {
  Span<const uint32_t> places;
  Span<const Face> faces, wedge_faces;
  Span<Face> kept_faces, kept_wedge_faces;

  PENUMBRA_HD void operator()(int64_t index) const {
    if (places[index] == places[index + 1]) return;
    kept_faces[places[index]] = faces[index];
    kept_wedge_faces[places[index]] = wedge_faces[index];
  }
};

class Simplifier {
 public:
  Simplifier(const Device& device, const WedgeMesh& start, const CollapseOptions& options)
      : device_(device),
        options_(options),
        current_{{clone(device, start.mesh.positions.span()), clone(device, start.mesh.faces.span())},
                 clone(device, start.wedge_faces.span()),
                 clone(device, start.wedges.span())},
        topology_(build_topology(device, current_.mesh.faces, vertices())),
        quadrics_(device, vertices()),
        states_(device, vertices()) {
    throw_if_stopped(options.stop);
    for_each(device_, "simplify: quadrics", vertices(), InitializeQuadrics{rules(), quadrics_});
  }

  [[nodiscard]] int64_t faces() const { return current_.mesh.faces.size(); }
  const CollapseGuard& start_guard() { return guard_.emplace(device_, current_.mesh.view(), options_.stop); }
  Collapsed result() { return {std::move(current_), std::move(changes_)}; }

  /// Collapses towards the budget until at most `triangles` are left, or the rounds gain too little.
  void run(int64_t triangles) {
    // Within so many rounds, this share of the faces must be reached. Deferred collapses are then tried again.
    constexpr int most_rounds = 150;
    constexpr double checkpoint_share = 0.8;
    int64_t at_checkpoint = faces();
    for (int rounds = 0; faces() > triangles && rounds < most_rounds; ++rounds, ++round_) {
      throw_if_stopped(options_.stop);
      find_vertex_states(device_, rules(), quadrics_, states_);
      throw_if_stopped(options_.stop);
      const Buffer<float> least_costs = guard_ ? upload(device_, guard_->least_costs()) : Buffer<float>();
      apply(select_collapses(device_, rules(), least_costs, faces() - options_.triangles, round_));
      if (static_cast<double>(faces()) > checkpoint_share * static_cast<double>(at_checkpoint)) continue;
      if (guard_) guard_->forget_costs();
      at_checkpoint = faces();
      rounds = 0;
    }
  }

 private:
  [[nodiscard]] int64_t vertices() const { return current_.mesh.positions.size(); }

  [[nodiscard]] CollapseRules rules() const {
    // A vertex has six faces, and each weighs twice its area.
    const double usual_weight = max(24 * options_.area / static_cast<double>(faces()), 1e-30);
    return {current_.mesh.view(), current_.wedge_faces,   current_.wedges, topology_.view(), states_,
            usual_weight,         options_.has_attributes};
  }

  /// Without its wedges, which stay where they are.
  WedgeMesh collapsed(Span<const Collapse> collapses, int64_t faces_left) {
    WedgeMesh next{{clone(device_, current_.mesh.positions.span()), Buffer<Face>(device_, faces_left)},
                   Buffer<Face>(device_, faces_left)};
    const Buffer<Face> all = clone(device_, current_.mesh.faces.span());
    const Buffer<Face> all_wedges = clone(device_, current_.wedge_faces.span());
    for_each(device_, "simplify: apply", collapses.size(),
             ApplyCollapses{rules(), collapses, next.mesh.positions, all.span().as<int32_t>(),
                            all_wedges.span().as<int32_t>()});
    const Buffer<uint32_t> places(device_, faces() + 1);
    for_each(device_, "simplify: mark faces", places.size(), MarkNondegenerate{all, places});
    exclusive_sum(device_, places, places, scratch_);
    for_each(device_, "simplify: compact", faces(),
             CompactFaces{places, all, all_wedges, next.mesh.faces, next.wedge_faces});
    return next;
  }

  void apply(Selection selection) {
    for (bool is_first = true; !selection.collapses.empty(); is_first = false) {
      throw_if_stopped(options_.stop);
      int64_t faces_left = faces();
      for (const Collapse& collapse : selection.collapses) faces_left -= collapse.faces;
      const Buffer<Collapse> collapses = upload(device_, selection.collapses);
      WedgeMesh next = collapsed(collapses, faces_left);
      if (guard_ && !guard_->accepts(rules(), next.mesh.view(), selection, is_first)) continue;
      for_each(device_, "simplify: merge", collapses.size(), MergeVertices{collapses, quadrics_, current_.wedges});
      std::ranges::copy_if(selection.collapses, std::back_inserter(changes_),
                           [](const Collapse& collapse) { return collapse.change != TopologyChange::none; });
      current_.mesh = std::move(next.mesh);
      current_.wedge_faces = std::move(next.wedge_faces);
      topology_ = build_topology(device_, current_.mesh.faces, vertices());
      return;
    }
  }

  Device device_;
  CollapseOptions options_;
  Scratch scratch_;
  WedgeMesh current_;
  Topology topology_;
  Buffer<Quadric> quadrics_;
  Buffer<VertexState> states_;
  std::optional<CollapseGuard> guard_;
  std::vector<Collapse> changes_;
  int round_ = 0;
};

}  // namespace

Collapsed collapse_edges(const Device& device, const WedgeMesh& start, const CollapseOptions& options) {
  // The guard more than doubles a round's time, so it starts at this multiple of the budget: before that, vertices
  // hardly move. If they have made more than one crossing in so many faces even so, all is done again with the guard.
  constexpr int64_t guarded_multiple = 8, faces_per_crossing = 500;
  std::optional<Simplifier> simplifier(std::in_place, device, start, options);
  simplifier->run(guarded_multiple * options.triangles);
  const int64_t made = simplifier->start_guard().excused_count() - simplifier->faces() / faces_per_crossing;
  if (made > 0 && simplifier->faces() < start.mesh.faces.size() &&
      made > CollapseGuard(device, start.mesh.view(), options.stop).excused_count()) {
    simplifier.emplace(device, start, options).start_guard();
  }
  simplifier->run(options.triangles);
  return simplifier->result();
}

}  // namespace penumbra::internal
