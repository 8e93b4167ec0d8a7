// Keeps collapses from pushing one side of a thin wall, or of a narrow gap, through the other.
#pragma once

#include "geometry/query/crossings.h"
#include "geometry/simplify/collapse_rules.h"

namespace penumbra::internal {

class CollapseGuard {
 public:
  /// The faces of `mesh` that cross already are excused from now on.
  CollapseGuard(const Device& device, MeshView<float> mesh, const std::atomic<bool>* stop);

  /// How many vertices those have.
  [[nodiscard]] int64_t excused_count() const { return std::ranges::count(excused_, 1); }
  /// For each vertex, what its last collapse would have cost without a crossing.
  [[nodiscard]] const std::vector<float>& least_costs() const { return least_costs_; }
  void forget_costs() { std::ranges::fill(least_costs_, 0); }

  /// `next` is what the selection makes of the rules' mesh. Returns true if no faces of it cross. Otherwise each
  /// collapse that made some cross is moved, if `may_move` and the threshold allows, or else dropped or excused.
  bool accepts(const CollapseRules& rules, MeshView<float> next, Selection& selection, bool may_move);

 private:
  /// For each vertex, whether one of its faces crosses another.
  [[nodiscard]] std::vector<uint32_t> crossed_vertices(const FaceTree& tree, const CrossingOptions& options) const;

  Device device_;
  const std::atomic<bool>* stop_;
  std::vector<uint8_t> excused_;
  std::vector<float> least_costs_;
};

}  // namespace penumbra::internal
