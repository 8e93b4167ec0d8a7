#include "sfm/pairs/view_graph.h"

#include <numeric>

#include "compute/algorithm/disjoint_sets.h"
#include "compute/math/vec.h"
#include "compute/runtime/parallel.h"
#include "fit/statistics.h"

namespace penumbra::internal {
namespace {

/// Each photo is matched with its best few, and with a few more from further down its list: in a dense capture the
/// best are all next to it, and neither close a loop nor give a baseline.
bool is_partner(int rank) {
  constexpr int nearest = 12, furthest = 48, stride = 8;
  return rank < nearest || (rank < furthest && rank % stride == stride - 1);
}

/// For each of `count` photos, evenly spread, `each` others that are far from it in order.
std::vector<PhotoPair> distant_pairs(int photos, int count, int each) {
  std::vector<PhotoPair> pairs(size_t{1} * count * each);
  for (int k = 0; k < count * each; ++k) {
    const int first = k / each * photos / count;
    pairs[k] = {first, (first + max(1, photos * (2 + k % 3) / 9)) % photos};
  }
  return pairs;
}

/// Nothing unless there is a turntable's background; and otherwise how far it moves, as it does if the camera is held
/// by hand. Photos that are far apart in order show it, for they would else share nothing so nearly in place.
std::optional<float> background_motion(const FeatureSet& set, Matcher& matcher, const Monitor& monitor) {
  constexpr int most_probes = 12;
  // In the units of positions. With more, the subject's own motion would be lost too.
  constexpr double most_motion = 30, margin = 1.3;
  std::vector<PhotoPair> probes = distant_pairs(set.size(), min(most_probes, set.size()), 1);
  matcher.match(probes, monitor.silent());
  std::vector<double> motions;
  for (const PhotoPair& probe : probes) {
    std::vector<double> own(probe.still);
    for (const Match& match : probe.matches)
      own.push_back(length(set.photos[probe.first].keypoints[match.first].position -
                           set.photos[probe.second].keypoints[match.second].position));
    if (own.size() < least_inliers || quantile(own, 0.75) > most_motion) continue;
    motions.push_back(quantile(own, 0.75));
  }
  if (4 * motions.size() < 3 * probes.size()) return std::nullopt;
  return static_cast<float>(margin * std::ranges::max(motions));
}

}  // namespace

ViewGraph::ViewGraph(const FeatureSet& set, Matcher& matcher, int threads, const Monitor& monitor)
    : set_(set), matcher_(matcher), threads_(threads), monitor_(monitor) {
  constexpr int neighbours_in_order = 2, all_pairs_up_to = 24;
  if (const std::optional<float> motion = background_motion(set, matcher, monitor)) {
    has_background_ = true;
    matcher.drop_background(distant_pairs(set.size(), set.size(), 2), *motion, monitor);
  }
  std::vector<PhotoPair> all;
  for (int apart = 1; apart < set.size(); ++apart) {
    for (int first = 0; first + apart < set.size(); ++first) {
      if (!set.photos[first].keypoints.empty() && !set.photos[first + apart].keypoints.empty())
        all.push_back({first, first + apart});
    }
  }
  const bool tries_all = set.size() <= all_pairs_up_to;
  const std::vector<int> counts = tries_all ? std::vector<int>(all.size()) : matcher.preview(all, monitor);
  std::vector<int> order(all.size()), ranks(set.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int k) { return counts[k]; });
  untried_.reserve(order.size());
  for (const int k : order) untried_.push_back(all[k]);
  // Three spanning trees join groups whose photos all prefer each other.
  std::vector<DisjointSets> trees(3, DisjointSets(set.size()));
  match([&](const PhotoPair& pair) {
    const auto tree = std::ranges::find_if(
        trees, [&](DisjointSets& sets) { return sets.root(pair.first) != sets.root(pair.second); });
    if (tree != trees.end()) tree->join(pair.first, pair.second);
    const int first_rank = ranks[pair.first]++, second_rank = ranks[pair.second]++;
    return tries_all || tree != trees.end() || pair.second - pair.first <= neighbours_in_order ||
           is_partner(first_rank) || is_partner(second_rank);
  });
}

void ViewGraph::widen(const std::vector<bool>& is_wanted) {
  constexpr int most_each = 64, most_for_each_photo = 8;
  std::vector<int> taken(set_.size());
  int left = most_for_each_photo * set_.size();
  match([&](const PhotoPair& pair) {
    return is_wanted[pair.first] != is_wanted[pair.second] &&
           taken[is_wanted[pair.first] ? pair.first : pair.second]++ < most_each && left-- > 0;
  });
}

void ViewGraph::match(const std::function<bool(const PhotoPair&)>& chosen) {
  std::vector<PhotoPair> taken, left;
  for (const PhotoPair& pair : untried_) (chosen(pair) ? taken : left).push_back(pair);
  untried_ = std::move(left);
  matcher_.match(taken, monitor_);
  const auto first = std::ssize(pairs_);
  pairs_.resize(first + taken.size());
  parallel_for(threads_, std::ssize(taken), [&](int64_t k) {
    if (!monitor_.stopped()) pairs_[first + k] = verify(set_, std::move(taken[k]));
  });
}

}  // namespace penumbra::internal
