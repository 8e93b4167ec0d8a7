#include "sfm/mapper/seed.h"

#include <numeric>

#include "compute/runtime/parallel.h"
#include "sfm/mapper/structure.h"

namespace penumbra::internal {
namespace {

/// The pair, and some photos that share many of its tracks. In a dense capture they are not the very nearest.
std::vector<int> group_around(const FeatureTracks& tracks, const ViewPair& pair, int photos) {
  constexpr int others = 4;
  const std::vector<Feature>& features = tracks.features();
  std::vector<int> shared(photos), order(photos), group{pair.first, pair.second};
  for (const int feature : tracks.of_photo(pair.first)) {
    const int track = features[feature].track;
    const std::span own(features.begin() + tracks.start(track), features.begin() + tracks.start(track + 1));
    if (std::ranges::count(own, pair.second, &Feature::photo) == 0) continue;
    for (const Feature& other : own) ++shared[other.photo];
  }
  shared[pair.first] = shared[pair.second] = 0;
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int photo) { return shared[photo]; });
  const auto close = std::ranges::count_if(shared, [&](int count) { return 2 * count > shared[order[0]]; });
  for (int k = 0; k < min(others, photos); ++k) {
    if (const int photo = order[max<int64_t>(close, others) * k / others]; shared[photo] > 0) group.push_back(photo);
  }
  return group;
}

}  // namespace

std::vector<const ViewPair*> seed_pairs(const std::vector<ViewPair>& pairs) {
  // In the units of positions. Less may be a lens's distortion, and more is no better.
  constexpr double least_parallax = 2, ample_parallax = 25;
  std::vector<const ViewPair*> seeds;
  for (const ViewPair& pair : pairs) {
    if (pair.parallax > least_parallax && pair.inliers.size() >= size_t{2} * least_inliers) seeds.push_back(&pair);
  }
  std::ranges::stable_sort(seeds, std::greater(), [](const ViewPair* pair) {
    return static_cast<double>(pair->inliers.size()) * std::pow(min<double>(pair->parallax, ample_parallax), 1.5);
  });
  return seeds;
}

Placements seed_from(const FeatureSet& set, const FeatureTracks& tracks, const ViewPair& pair, int threads) {
  constexpr int tracks_each = 250;
  const FeatureTracks few = tracks.among(group_around(tracks, pair, set.size()), tracks_each);
  // Of the guessed focal length. EXIF may be wrong too, as it is for a cropped photo.
  constexpr std::array zooms{1.0, 0.55, 2.0};
  std::array<std::vector<Placements>, zooms.size()> starts;
  parallel_for(threads, zooms.size(), [&](int64_t k) {
    Placements start(set);
    SharedLens &first = start.lenses[start.lens_of[pair.first]], &second = start.lenses[start.lens_of[pair.second]];
    first.change[0] = second.change[0] = std::log(zooms[k]);
    start.poses[pair.first] = Affine{};
    for (const Affine& pose : relative_poses(set, pair, first.focal(), second.focal())) {
      start.poses[pair.second] = pose;
      starts[k].push_back(start);
    }
  });
  std::vector<Structure> trials;
  for (const std::vector<Placements>& list : starts) {
    for (const Placements& start : list) trials.emplace_back(few, start, 1);
  }
  parallel_for(threads, std::ssize(trials), [&](int64_t k) {
    trials[k].refine(2 * Structure::usual_tolerance, tracks_each, {.lenses = LensFreedom::none});
    trials[k].grow({});
    trials[k].refine(Structure::usual_tolerance, tracks_each, {.most_steps = 8, .least_gain = 0.003});
    trials[k].triangulate();
  });
  // A later trial must be clearly better.
  const Structure* best = nullptr;
  for (const Structure& trial : trials) {
    if (best == nullptr || trial.score() > 1.002 * best->score()) best = &trial;
  }
  return best != nullptr ? best->placements : Placements(set);
}

}  // namespace penumbra::internal
