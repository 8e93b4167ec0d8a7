// The steps by which a Structure gains photos.
#include "compute/algorithm/sampling.h"
#include "compute/runtime/parallel.h"
#include "sfm/mapper/structure.h"

namespace penumbra::internal {
namespace {

/// Tracks for each photo in the adjustments between rounds.
constexpr int growing_sample = 100;

}  // namespace

std::vector<Sighting> Structure::sightings(int photo, double tolerance) const {
  const RigCamera camera = placements.camera(photo);
  std::vector<Sighting> seen;
  for (const int number : tracks_->of_photo(photo)) {
    if (!has_point(number)) continue;
    const Feature& feature = tracks_->features()[number];
    seen.push_back({points_[feature.track].position, feature.seen_by(camera).xy(),
                    feature.precision * camera.pinhole().intrinsics[0].x / tolerance});
  }
  return seen;
}

std::vector<int> Structure::add_photos(std::vector<int>& failed_with) {
  // Of the most points that any photo sees, and of those that a photo sees itself.
  constexpr double least_of_best = 0.4, least_agreeing = 0.25;
  // Another focal length must differ by this much in its logarithm, and suit the points so much better.
  constexpr double least_zoom = 0.1, zoom_gain = 1.15;
  // In deviations. New points are not yet where they will settle.
  constexpr double tolerance = 2 * usual_tolerance;
  std::vector<int> counts(placements.poses.size()), lens_uses(placements.lenses.size()), candidates, added;
  parallel_for(threads_, std::ssize(counts), [&](int64_t photo) {
    if (placements.poses[photo]) return;
    const auto count = static_cast<int>(
        std::ranges::count_if(tracks_->of_photo(static_cast<int>(photo)), [&](int k) { return has_point(k); }));
    if (count >= least_inliers && count > failed_with[photo] * 5 / 4) counts[photo] = count;
  });
  for (const int photo : placements.placed()) ++lens_uses[placements.lens_of[photo]];
  while (added.empty() && std::ranges::max(counts) > 0) {
    candidates.clear();
    const double least = least_of_best * std::ranges::max(counts);
    for (int photo = 0; photo < std::ssize(counts); ++photo) {
      if (counts[photo] >= least) candidates.push_back(photo);
    }
    std::vector<Resection> found(candidates.size());
    parallel_for(threads_, std::ssize(candidates), [&](int64_t k) {
      const int photo = candidates[k], lens = placements.lens_of[photo];
      const std::vector<Sighting> seen = sightings(photo, tolerance);
      found[k] = resect(seen, false, Random(photo));
      const bool is_new = lens_uses[lens] == 0 && !placements.lenses[lens].guess.is_stated;
      // A photo of the same size, without EXIF, may yet be from another lens.
      const Resection zoomed = resect(seen, true, Random(photo));
      const bool is_other = std::fabs(std::log(zoomed.zoom)) > least_zoom && zoomed.score > zoom_gain * found[k].score;
      if (zoomed.inliers >= 2 * least_inliers && (is_other || (is_new && zoomed.score > found[k].score)))
        found[k] = zoomed;
    });
    for (size_t k = 0; k < candidates.size(); ++k) {
      const int photo = candidates[k], lens = placements.lens_of[photo], count = std::exchange(counts[photo], 0);
      failed_with[photo] = count;
      if (found[k].inliers < max<double>(least_inliers, least_agreeing * count)) continue;
      if (lens_uses[lens] < 0) {
        // Its lens has just changed, so it waits for the next round.
        failed_with[photo] = 0;
        continue;
      }
      if (found[k].zoom != 1 && lens_uses[lens] > 0) {
        placements.separate_lens(photo, found[k].zoom);
      } else if (found[k].zoom != 1) {
        placements.lenses[lens].change[0] += std::log(found[k].zoom);
        lens_uses[lens] = -1;
      }
      placements.poses[photo] = found[k].pose;
      added.push_back(photo);
    }
  }
  return added;
}

bool Structure::bridge(const FeatureSet& set, const std::vector<ViewPair>& pairs) {
  constexpr int least_confirming = 3;
  constexpr size_t most_sightings = 100;
  // Each photo's pair with the placed photo that matches it best.
  std::vector<const ViewPair*> partners(set.size());
  for (const ViewPair& pair : pairs) {
    if (placements.poses[pair.first].has_value() == placements.poses[pair.second].has_value()) continue;
    const ViewPair*& best = partners[placements.poses[pair.first] ? pair.second : pair.first];
    if (pair.inliers.size() > (best != nullptr ? best->inliers.size() : size_t{least_inliers})) best = &pair;
  }
  std::vector<Resection> found(set.size());
  parallel_for(threads_, set.size(), [&](int64_t photo) {
    const ViewPair* pair = partners[photo];
    if (pair == nullptr) return;
    const std::vector<Sighting> seen = thinned(sightings(static_cast<int>(photo), 3 * usual_tolerance), most_sightings);
    if (seen.size() < least_confirming) return;
    const Affine anchor = placements.poses[pair->first == photo ? pair->second : pair->first].value_or(Affine{});
    // The points must also tell the best motion from the next.
    int rival = 0;
    for (Affine relative : relative_poses(set, *pair, placements.focal(pair->first), placements.focal(pair->second))) {
      if (pair->first == photo) relative = relative.inverted();
      const Resection own = resect_along(seen, Affine{relative.linear} * anchor, relative.shift);
      rival = max(rival, min(own.inliers, found[photo].inliers));
      if (own.inliers > found[photo].inliers) found[photo] = own;
    }
    if (found[photo].inliers < rival + least_confirming || 2 * found[photo].inliers <= std::ssize(seen))
      found[photo] = {};
  });
  const auto best = std::ranges::max_element(found, {}, &Resection::inliers);
  if (best->inliers == 0) return false;
  placements.poses[best - found.begin()] = best->pose;
  refine(4 * usual_tolerance, growing_sample, {});
  return true;
}

void Structure::grow(const Monitor& monitor) {
  // All cameras are adjusted whenever they have grown by this factor.
  constexpr double growth = 1.25;
  std::vector<int> failed_with(placements.poses.size());
  triangulate();
  for (size_t adjusted = placements.placed().size(); !monitor.stopped();) {
    const std::vector<int> added = add_photos(failed_with);
    const size_t count = placements.placed().size();
    monitor.report("placing the photos", static_cast<int>(count), static_cast<int>(failed_with.size()));
    if (added.empty() && count == adjusted) break;
    if (added.empty() || static_cast<double>(count) >= growth * static_cast<double>(adjusted)) {
      refine(2 * usual_tolerance, growing_sample, {});
      triangulate();
      adjusted = count;
      if (added.empty()) std::ranges::fill(failed_with, 0);
      continue;
    }
    triangulate(2 * usual_tolerance, &added);
    std::vector<Track> tracks = sample(added, growing_sample);
    adjust(placements, tracks, added, {.lenses = LensFreedom::none, .most_steps = 2, .threads = threads_});
    triangulate(usual_tolerance, &added);
  }
}

}  // namespace penumbra::internal
