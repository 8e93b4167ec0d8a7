#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace penumbra::internal {

/// The value that `share` of the others lie below: 0.5 gives the median and 1 the largest. There must be at least one.
inline double quantile(std::vector<double> values, double share) {
  const auto chosen = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, chosen);
  return *chosen;
}

}  // namespace penumbra::internal
