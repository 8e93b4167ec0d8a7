// Choosing a few of many values.
#pragma once

#include <array>
#include <vector>

#include "compute/math/random.h"
#include "compute/math/vec.h"

namespace penumbra::internal {

/// At most `count` of the values, evenly spread.
template <class T>
std::vector<T> thinned(const std::vector<T>& values, size_t count) {
  std::vector<T> kept(min(count, values.size()));
  for (size_t k = 0; k < kept.size(); ++k) kept[k] = values[k * values.size() / kept.size()];
  return kept;
}

/// Different values. There must be that many.
template <size_t size, class T>
std::array<T, size> random_sample(const std::vector<T>& values, Random& random) {
  std::array<int64_t, size> places{};
  std::array<T, size> sample{};
  for (size_t k = 0; k < size;) {
    places[k] = random.below(std::ssize(values));
    sample[k] = values[places[k]];
    if (std::count(places.begin(), places.begin() + k, places[k]) == 0) ++k;
  }
  return sample;
}

/// How many samples RANSAC needs to draw one without outliers, 999 times in 1,000 (Fischler and Bolles 1981).
inline double samples_needed(double inlier_share, int sample_size) {
  return std::log(1e-3) / std::log1p(-clamp(std::pow(inlier_share, sample_size), 1e-9, 0.999));
}

}  // namespace penumbra::internal
