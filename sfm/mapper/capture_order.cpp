#include "sfm/mapper/capture_order.h"

#include "compute/runtime/parallel.h"

namespace penumbra::internal {
namespace {

bool is_near(const ViewPair& pair, int photos) {
  constexpr int least_apart = 3, photos_per_step = 30;
  return pair.second - pair.first <= max(least_apart, photos / photos_per_step);
}

/// The cosine of the angle from one rotation to the other.
double cosine_between(const Mat3d& a, const Mat3d& b) {
  return (dot(a[0], b[0]) + dot(a[1], b[1]) + dot(a[2], b[2]) - 1) / 2;
}

}  // namespace

int breaks_in_order(const std::vector<ViewPair>& pairs, const std::vector<ViewPair>& checked,
                    const Placements& placements) {
  constexpr size_t well_matched = size_t{3} * least_inliers;
  int breaks = 0;
  for (size_t k = 0; k < pairs.size(); ++k) {
    const ViewPair& pair = pairs[k];
    const std::optional<Affine>&first = placements.poses[pair.first], &second = placements.poses[pair.second];
    if (pair.second != pair.first + 1 || pair.inliers.size() < well_matched || !first || !second) continue;
    // No feature is known again from a quarter of a turn away.
    if (2 * checked[k].inliers.size() < pair.inliers.size() || dot(first->linear[2], second->linear[2]) < 0) ++breaks;
  }
  return breaks;
}

std::vector<ViewPair> near_in_order(std::vector<ViewPair> pairs, int photos) {
  for (ViewPair& pair : pairs) {
    if (!is_near(pair, photos)) pair = {{pair.first, pair.second}};
  }
  return pairs;
}

std::vector<ViewPair> without_look_alikes(const FeatureSet& set, std::vector<ViewPair> pairs,
                                          const Placements& placements, int threads) {
  // The cosine of 30 degrees, which allows for the drift of cameras whose loops are still open.
  constexpr double least_cosine = 0.87;
  parallel_for(threads, std::ssize(pairs), [&](int64_t k) {
    ViewPair& pair = pairs[k];
    const std::optional<Affine>&first = placements.poses[pair.first], &second = placements.poses[pair.second];
    if (is_near(pair, set.size()) || !first || !second) return;
    const Mat3d turn = second->linear * transposed(first->linear);
    const auto is_like = [&](const Affine& pose) { return cosine_between(pose.linear, turn) > least_cosine; };
    if (pair.inliers.empty() || turn[2].z < 0 ||
        std::ranges::none_of(relative_poses(set, pair, placements.focal(pair.first), placements.focal(pair.second)),
                             is_like))
      pair = {{pair.first, pair.second}};
  });
  return pairs;
}

}  // namespace penumbra::internal
