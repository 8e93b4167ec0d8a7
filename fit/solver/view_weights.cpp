#include "fit/solver/view_weights.h"

#include "render/raster/drawing.h"

namespace penumbra::internal {

ViewWeights::ViewWeights(const Observations& seen, const Unknowns& solve)
    : seen_(seen),
      prefers_depths_(seen.use.depth && solve.shape == Unknowns::Shape::fixed),
      outliers_(seen.fitted.size()) {
  if (!seen.masks) return;
  of_masks_ = Buffer<float>(seen.device, std::ssize(outliers_));
  upload_weights(*seen.masks);
}

void ViewWeights::judge(const State& state, Scratch& scratch) {
  if (!seen_.masks) return;
  const MaskViews& masks = *seen_.masks;
  outliers_ =
      masks.find_outliers(own_drawing(state.surface.mesh, masks.projections()), state.surface.topology.edges, scratch);
  upload_weights(masks);
}

void ViewWeights::judge(MeshView<float> mesh) {
  if (!seen_.masks) return;
  const Topology topology = build_topology(seen_.device, mesh.faces, mesh.positions.size());
  Scratch scratch;
  judge({.surface = {mesh, topology.view()}}, scratch);
}

void ViewWeights::upload_weights(const MaskViews& masks) const {
  std::vector<float> weights(outliers_.size());
  constexpr float beside_depths = 0.1F;
  for (size_t view = 0; view < weights.size(); ++view) {
    weights[view] = view_weight(masks.pixels_per_unit(), masks.cameras()[view], outliers_[view]);
    if (prefers_depths_ && !seen_.images[seen_.fitted[view]].depth.empty()) weights[view] *= beside_depths;
  }
  upload(seen_.device, weights, of_masks_.span());
}

}  // namespace penumbra::internal
