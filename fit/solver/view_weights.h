#pragma once

#include <vector>

#include "fit/observations/observations.h"
#include "fit/solver/state.h"

namespace penumbra::internal {

/// How far each fitted view is trusted. Only views with masks can be judged.
class ViewWeights {
 public:
  /// All views start trusted. `seen` must outlive it.
  explicit ViewWeights(const Observations& seen, const Unknowns& solve = {});

  [[nodiscard]] const std::vector<bool>& outliers() const { return outliers_; }
  /// Each view's factor on a sum over its mask's pixels: about 1 for most, and near 0 for an outlier. A pose
  /// follows a view's depths rather than its mask, which may be a detector's.
  [[nodiscard]] Span<const float> of_masks() const { return of_masks_; }

  /// Finds the outliers anew, and weighs them down. Both allocate and wait.
  void judge(const State& state, Scratch& scratch);
  void judge(MeshView<float> mesh);

 private:
  void upload_weights(const MaskViews& masks) const;

  const Observations& seen_;
  bool prefers_depths_;
  std::vector<bool> outliers_;
  Buffer<float> of_masks_;
};

}  // namespace penumbra::internal
