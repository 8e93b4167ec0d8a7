#include "sfm/mapper/mapper.h"

#include "compute/algorithm/disjoint_sets.h"
#include "compute/algorithm/sampling.h"
#include "compute/runtime/parallel.h"
#include "sfm/mapper/capture_order.h"
#include "sfm/mapper/seed.h"
#include "sfm/mapper/structure.h"
#include "sfm/pairs/view_graph.h"

namespace penumbra::internal {
namespace {

/// The largest set of these photos that verified pairs join.
std::vector<int> largest_group(const std::vector<ViewPair>& pairs, const std::vector<bool>& is_member) {
  DisjointSets sets(is_member.size());
  for (const ViewPair& pair : pairs) {
    if (!pair.inliers.empty() && is_member[pair.first] && is_member[pair.second]) sets.join(pair.first, pair.second);
  }
  std::vector<std::vector<int>> groups(is_member.size());
  for (int photo = 0; photo < std::ssize(is_member); ++photo) {
    if (is_member[photo]) groups[sets.root(photo)].push_back(photo);
  }
  return std::ranges::max(groups, {}, &std::vector<int>::size);
}

std::vector<bool> left_out(const Placements& placements) {
  std::vector<bool> is_left(placements.poses.size(), true);
  for (const int photo : placements.placed()) is_left[photo] = false;
  return is_left;
}

/// The pairs, with the inliers of those between placed photos chosen by their cameras. That restores what a dominant
/// plane hid from RANSAC, and drops what a repeated pattern showed it.
std::vector<ViewPair> checked_by_cameras(const FeatureSet& set, const std::vector<ViewPair>& pairs,
                                         const Placements& placements, double tolerance, int threads) {
  // Of a pair's matches: so few may agree by chance.
  constexpr size_t least_count = 6, least_share = 3;
  std::vector<std::vector<Vec2d>> ideals(set.size());
  parallel_for(threads, set.size(), [&](int64_t photo) {
    const RigCamera camera = placements.camera(static_cast<int>(photo));
    const Camera& pinhole = camera.pinhole();
    ideals[photo].resize(set.photos[photo].keypoints.size());
    run_vectorized([&] {
      std::ranges::transform(set.photos[photo].keypoints, ideals[photo].begin(), [&](const Keypoint& keypoint) {
        return (pinhole.rotation * camera.point_at({keypoint.position.x, keypoint.position.y, 1}) + pinhole.translation)
            .xy();
      });
    });
  });
  std::vector<ViewPair> checked(pairs.size());
  parallel_for(threads, std::ssize(pairs), [&](int64_t k) {
    const ViewPair& given = pairs[k];
    ViewPair& pair = checked[k] = {{given.first, given.second}, given.inliers};
    const std::optional<Affine>&first = placements.poses[pair.first], &second = placements.poses[pair.second];
    if (!first || !second) return;
    const Mat3d essential = essential_matrix(*second * first->inverted());
    const double focal = placements.focal(pair.first);
    pair.inliers.clear();
    run_vectorized([&] {
      for (const Match& match : given.matches) {
        const double error =
            epipolar_error(essential, ideals[pair.first][match.first], ideals[pair.second][match.second]);
        if (std::fabs(error) * focal < tolerance * set.photos[pair.first].deviation(match.first))
          pair.inliers.push_back(match);
      }
    });
    if (pair.inliers.size() < max(least_count, given.matches.size() / least_share)) pair.inliers.clear();
  });
  return checked;
}

/// Of the verified pairs between placed photos, the share that the cameras bear out. Larger pairs count for more.
double agreement(const std::vector<ViewPair>& pairs, const std::vector<ViewPair>& checked,
                 const Placements& placements) {
  double all = 0, agreeing = 0;
  for (size_t k = 0; k < pairs.size(); ++k) {
    if (!placements.poses[pairs[k].first] || !placements.poses[pairs[k].second]) continue;
    const double weight = std::sqrt(pairs[k].inliers.size());
    all += weight;
    if (2 * checked[k].inliers.size() > pairs[k].inliers.size()) agreeing += weight;
  }
  return all > 0 ? agreeing / all : 0;
}

/// Gives a lens of its own to each photo that a focal length of its own suits clearly better, as after zooming or
/// cropping; and to all photos, if that is true on the whole. Returns whether there were any.
bool separate_lenses(const FeatureSet& set, Structure& structure, int threads) {
  constexpr size_t most_suspects = 32;
  constexpr int sample = 60;
  // Of the residual. A phone's focusing and steadying alone may account for a fifth.
  constexpr double most_left = 0.7, least_zoom = 0.03;
  Placements& placements = structure.placements;
  Placements trial = placements;
  std::vector<int> suspects = trial.placed();
  const Noise given(trial.cameras(), structure.sample(suspects, sample), threads);
  std::ranges::stable_sort(suspects, std::greater(), [&](int photo) { return given.views[photo]; });
  suspects.resize(min(suspects.size(), most_suspects));
  std::vector<Track> tracks = structure.sample(suspects, sample);
  const Noise shared = adjust(trial, tracks, suspects, {.most_steps = 1, .threads = threads});
  for (const int photo : suspects) trial.separate_lens(photo, 1);
  const Noise own = adjust(trial, tracks, suspects, {.most_steps = 6, .threads = threads});
  const size_t before = placements.lenses.size();
  int zoomed = 0;
  for (int photo = 0; photo < set.size(); ++photo)
    zoomed += placements.lens_of[photo] != set.photos[photo].lens ? 1 : 0;
  // Where a tenth of the photos have proved to be zoomed, any may be.
  const bool all_differ = own.overall < most_left * shared.overall || 10 * zoomed > max(10, set.size());
  for (int photo = 0; photo < std::ssize(trial.poses); ++photo) {
    const bool is_zoomed = std::fabs(std::log(trial.focal(photo) / placements.focal(photo))) > least_zoom &&
                           own.views[photo] < most_left * shared.views[photo];
    if ((is_zoomed || all_differ) && std::ranges::count(placements.lens_of, placements.lens_of[photo]) > 1)
      placements.separate_lens(photo, 1);
  }
  return placements.lenses.size() > before;
}

class Mapper {
 public:
  Mapper(const FeatureSet& set, Matcher& matcher, int threads, const Monitor& monitor)
      : set_(set), threads_(threads), monitor_(monitor), graph_(set, matcher, threads, monitor) {}

  Mapping run() {
    // In radians. Below it, depths are too uncertain to trust the cameras.
    constexpr double least_angle = 0.05, least_agreement = 0.6;
    Attempt best = unfolded(best_attempt());
    // What is placed suggests more pairs, and vouches for weak ones, whose tracks may reach further photos.
    for (size_t before = least_photos - 1;
         best.placed > before && best.placed < set_.photos.size() && !monitor_.stopped();) {
      before = best.placed;
      graph_.widen(left_out(best.placements));
      Attempt next =
          grown(FeatureTracks(set_, checked_by_cameras(set_, graph_.pairs(), best.placements, loose, threads_)),
                best.placements);
      if (next.merit() > best.merit()) best = std::move(next);
    }
    if (monitor_.stopped()) return {Placements(set_)};
    if (best.placed < least_photos) return {Placements(set_), why_none()};
    if (best.angle < least_angle) return {Placements(set_), Mapping::Failure::no_parallax};
    if (best.agreement < least_agreement) return {Placements(set_), Mapping::Failure::inconsistent};
    return finished(best);
  }

 private:
  static constexpr double usual = Structure::usual_tolerance, loose = 4 * usual;

  struct Attempt {
    Placements placements;
    size_t placed = 0;
    double agreement = 0, angle = 0, score = 0;
    std::vector<ViewPair> checked{};

    [[nodiscard]] double merit() const { return static_cast<double>(placed) * square(agreement); }
  };

  /// Grows from one seed after another, until one places all that it can reach and suits the pairs.
  Attempt best_attempt() {
    constexpr int most_attempts = 4;
    constexpr double good_enough = 0.85;
    const FeatureTracks tracks(set_, graph_.pairs());
    const auto reachable = static_cast<double>(largest_group(graph_.pairs(), std::vector(set_.size(), true)).size());
    std::vector<const ViewPair*> seeds = seed_pairs(graph_.pairs());
    Attempt best{Placements(set_)};
    for (int k = 0;
         k < most_attempts && !seeds.empty() && best.merit() < good_enough * reachable && !monitor_.stopped(); ++k) {
      const ViewPair& seed = *seeds[0];
      Attempt attempt = grown(tracks, seed_from(set_, tracks, seed, threads_));
      // The next seed is among other photos, and if it can be, among those that this one did not reach.
      std::erase_if(seeds,
                    [&](const ViewPair* pair) { return pair->first == seed.first || pair->second == seed.second; });
      const std::vector<bool> is_left = left_out(attempt.placements);
      std::ranges::stable_partition(
          seeds, [&](const ViewPair* pair) { return k % 2 == 0 && is_left[pair->first] && is_left[pair->second]; });
      // Of two that reach as far, the tracks tell better than the pairs which is right.
      const bool is_close = attempt.placed > 0 && attempt.placed == best.placed;
      if (is_close ? attempt.score > best.score : attempt.merit() > best.merit()) best = std::move(attempt);
    }
    return best;
  }

  /// If the cameras break the photos' order, tries those that follow it, and drops the pairs that contradict them.
  Attempt unfolded(Attempt given) {
    // Of the photos that the given cameras place.
    constexpr double least_share = 0.7;
    const auto breaks_of = [&](const Attempt& attempt) {
      return attempt.placed == 0 ? 0 : breaks_in_order(graph_.pairs(), attempt.checked, attempt.placements);
    };
    const int breaks = breaks_of(given);
    if (breaks == 0 || monitor_.stopped()) return given;
    std::vector<ViewPair> all = std::exchange(graph_.pairs(), near_in_order(graph_.pairs(), set_.size()));
    const Attempt ordered = best_attempt();
    const bool is_better = breaks_of(ordered) < breaks &&
                           static_cast<double>(ordered.placed) >= least_share * static_cast<double>(given.placed);
    graph_.pairs() =
        is_better ? without_look_alikes(set_, std::move(all), ordered.placements, threads_) : std::move(all);
    return is_better ? grown(FeatureTracks(set_, graph_.pairs()), ordered.placements) : given;
  }

  void grow(Structure& structure) const {
    structure.grow(monitor_);
    while (!monitor_.stopped() && structure.bridge(set_, graph_.pairs())) structure.grow(monitor_);
  }

  /// Where a loop closes, its ends have drifted apart by more than an inlier's error.
  void settle(Structure& structure) const {
    constexpr int sample = 150;
    for (const double tolerance : {4 * loose, loose, usual}) {
      if (!monitor_.stopped()) structure.refine(tolerance, sample, {.least_gain = 0.003});
    }
  }

  /// From far away, a relief and its reverse look alike. The wrong one hides by making its lens ever longer.
  void try_mirror(Structure& structure) const {
    constexpr double long_focal = 1.5 * photo_side;
    const std::vector<int> placed = structure.placements.placed();
    if (placed.size() < least_photos || structure.placements.focal(placed[placed.size() / 2]) < long_focal) return;
    Structure mirror = structure;
    mirror.placements = structure.placements.mirrored(Placements(set_));
    constexpr int sample = 60;
    for (const double tolerance : {16 * loose, loose}) mirror.refine(tolerance, sample, {.most_steps = 6});
    mirror.triangulate();
    structure.triangulate();
    if (mirror.score() <= structure.score()) return;
    structure = std::move(mirror);
    grow(structure);
    settle(structure);
  }

  Attempt grown(const FeatureTracks& tracks, Placements start) {
    constexpr int most_lens_rounds = 3;
    Structure structure(tracks, std::move(start), threads_);
    grow(structure);
    structure.placements.rejoin_lenses(set_);
    settle(structure);
    try_mirror(structure);
    for (int round = 0; round < most_lens_rounds && !monitor_.stopped(); ++round) {
      structure.triangulate(loose);
      if (!separate_lenses(set_, structure, threads_)) break;
      settle(structure);
      grow(structure);
      settle(structure);
    }
    Attempt attempt{structure.placements, structure.placements.placed().size()};
    attempt.checked = checked_by_cameras(set_, graph_.pairs(), attempt.placements, usual, threads_);
    attempt.agreement = agreement(graph_.pairs(), attempt.checked, attempt.placements);
    attempt.score = structure.score();
    attempt.angle = structure.median_angle();
    return attempt;
  }

  Mapping finished(const Attempt& attempt) {
    // Tracks for each photo. Many photos hold each other in place with fewer.
    constexpr int small_sample = 150, most_each = 1500, most_in_all = 150'000;
    const int sample = min(most_each, most_in_all / set_.size());
    // Of the cost. For less, the further terms of a lens would only follow the noise.
    constexpr double least_gain = 0.003;
    // In radians.
    constexpr double most_deviation = 0.02;
    const FeatureTracks tracks(set_, attempt.checked);
    Structure structure(tracks, attempt.placements, threads_);
    structure.triangulate(usual * 0.75);
    const std::vector<int> placed = structure.placements.placed();
    std::vector<Track> points = structure.sample(placed, sample);
    AdjustOptions options{.most_steps = 8, .least_gain = 3e-4, .threads = threads_};
    const Noise noise = adjust(structure.placements, points, placed, options);
    const double plain = noise.cost(structure.placements.cameras(), points, threads_);
    Placements full = structure.placements;
    options.lenses = LensFreedom::full;
    adjust(full, points, placed, options);
    if (noise.cost(full.cameras(), points, threads_) < (1 - least_gain) * plain) structure.placements = std::move(full);
    structure.triangulate(usual / 2);
    const std::vector<double> deviations =
        turn_deviations(structure.placements, structure.sample(placed, small_sample), threads_);
    for (const int photo : placed) {
      if (structure.inliers(photo) < least_inliers || deviations[photo] > most_deviation)
        structure.placements.poses[photo].reset();
    }
    if (structure.placements.placed().size() < least_photos) return {Placements(set_), Mapping::Failure::no_overlap};
    structure.triangulate(usual / 2);
    return {.placements = structure.placements,
            .points = structure.sample(structure.placements.placed(), most_features),
            .other_group = largest_group(graph_.pairs(), left_out(structure.placements)),
            .breaks_order = breaks_in_order(graph_.pairs(), attempt.checked, attempt.placements) > 0};
  }

  [[nodiscard]] Mapping::Failure why_none() const {
    const std::vector<ViewPair>& pairs = graph_.pairs();
    if (largest_group(pairs, std::vector(set_.size(), true)).size() >= least_photos && seed_pairs(pairs).empty())
      return Mapping::Failure::no_parallax;
    const bool is_still = graph_.has_background() &&
                          std::ranges::all_of(pairs, [](const ViewPair& pair) { return pair.inliers.empty(); });
    return is_still ? Mapping::Failure::no_motion : Mapping::Failure::no_overlap;
  }

  const FeatureSet& set_;
  int threads_;
  const Monitor& monitor_;
  ViewGraph graph_;
};

}  // namespace

Mapping map_photos(const FeatureSet& set, Matcher& matcher, int threads, const Monitor& monitor) {
  return Mapper(set, matcher, threads, monitor).run();
}

}  // namespace penumbra::internal
