#include "sfm/mapper/feature_tracks.h"

#include <numeric>

#include "compute/algorithm/disjoint_sets.h"

namespace penumbra::internal {

FeatureTracks::FeatureTracks(const FeatureSet& set, const std::vector<ViewPair>& pairs) : by_photo_(set.size()) {
  std::vector<const ViewPair*> order(pairs.size());
  std::ranges::transform(pairs, order.begin(), [](const ViewPair& pair) { return &pair; });
  std::ranges::stable_sort(order, std::greater(), [](const ViewPair* pair) { return pair->inliers.size(); });
  // Each set's keypoints are also a list in ascending order, which starts at its root.
  const int count = set.size() * most_features, end = count;
  DisjointSets sets(count);
  std::vector<int> next(count, end);
  const auto share_photo = [&](int a, int b) {
    while (a != end && b != end && a / most_features != b / most_features) (a < b ? a : b) = next[std::min(a, b)];
    return a != end && b != end;
  };
  for (const ViewPair* pair : order) {
    for (const Match& match : pair->inliers) {
      int a = sets.root(pair->first * most_features + match.first),
          b = sets.root(pair->second * most_features + match.second);
      if (a == b || share_photo(a, b)) continue;
      sets.join(a, b);
      if (b < a) std::swap(a, b);
      for (; b != end; a = next[a]) {
        if (b < next[a]) std::swap(next[a], b);
      }
    }
  }
  for (int root = 0; root < count; ++root) {
    if (next[root] == end || sets.root(root) != root) continue;
    for (int member = root; member != end; member = next[member]) {
      const FeaturePhoto& photo = set.photos[member / most_features];
      const int keypoint = member % most_features;
      add({photo.keypoints[keypoint].position, static_cast<float>(1 / photo.deviation(keypoint)),
           member / most_features});
    }
    starts_.push_back(static_cast<int>(features_.size()));
  }
}

void FeatureTracks::add(Feature feature) {
  feature.track = size();
  by_photo_[feature.photo].push_back(static_cast<int>(features_.size()));
  features_.push_back(feature);
}

FeatureTracks FeatureTracks::among(const std::vector<int>& photos, int count) const {
  std::vector<int> lengths(size());
  std::vector<bool> is_chosen(size());
  for (const int photo : photos) {
    for (const int feature : of_photo(photo)) ++lengths[features_[feature].track];
  }
  for (const int photo : photos) {
    std::vector<int> own = of_photo(photo);
    std::ranges::stable_sort(own, std::greater(), [&](int feature) { return lengths[features_[feature].track]; });
    for (const int feature : std::span(own).first(std::min<size_t>(count, own.size())))
      is_chosen[features_[feature].track] = true;
  }
  FeatureTracks part(by_photo_.size());
  for (int track = 0; track < size(); ++track) {
    if (!is_chosen[track] || lengths[track] < 2) continue;
    for (int feature = start(track); feature < start(track + 1); ++feature) {
      if (std::ranges::count(photos, features_[feature].photo) > 0) part.add(features_[feature]);
    }
    part.starts_.push_back(static_cast<int>(part.features_.size()));
  }
  return part;
}

}  // namespace penumbra::internal
