#pragma once

#include <vector>

#include "fit/observations/observations.h"
#include "fit/solver/state.h"

namespace penumbra::internal {

/// How far each fitted view is trusted. Only views with masks can be judged.
class ViewWeights {
 public:
  /// All views start trusted. `seen` must outlive it.
  explicit ViewWeights(const Observations& seen);

  [[nodiscard]] const std::vector<bool>& outliers() const { return outliers_; }
  /// Each view's factor on a sum over its mask's pixels: about 1 for most, and near 0 for an outlier.
  [[nodiscard]] Span<const float> of_masks() const { return of_masks_; }

  /// Finds the outliers anew, and weighs them down. Both allocate and wait.
  void judge(const State& state, Scratch& scratch);
  void judge(MeshView<float> mesh);

 private:
  void upload_weights(const MaskViews& masks) const;

  const Observations& seen_;
  std::vector<bool> outliers_;
  Buffer<float> of_masks_;
};

}  // namespace penumbra::internal
