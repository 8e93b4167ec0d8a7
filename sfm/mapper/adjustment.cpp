#include "sfm/mapper/adjustment.h"

#include "compute/runtime/parallel.h"
#include "geometry/camera/calibration.h"

namespace penumbra::internal {
namespace {

/// The noise over the median residual, which understates it: the points absorb some, and errors are correlated.
constexpr double noise_factor = 3;

/// The prior on a lens, about its guess. What is held has none, and stays where it is.
void add_lens_prior(std::vector<BlockRow>& system, int row, const SharedLens& lens, LensFreedom freedom) {
  constexpr double held = 1e-12;
  const bool is_full = freedom == LensFreedom::full, is_centred = !is_full || !lens.guess.is_uniform;
  const double shift = is_centred ? held : 0.01 * photo_side / lens.focal();
  const Change deviations{lens.guess.is_stated ? 0.05 : 0.5, 0.1, shift, shift, is_full ? 0.1 : held,
                          is_centred ? held : 0.002};
  Change offset = lens.change;
  for (int k = 0; k < 6; ++k) offset[k] = deviations[k] == held ? 0 : offset[k];
  add_prior(system, row, offset, deviations);
}

Placements stepped(Placements placements, const std::vector<int>& photos, const std::vector<int>& lenses,
                   const std::vector<Change>& step) {
  for (size_t row = 0; row < photos.size(); ++row) {
    const auto [x, y, z, pitch, yaw, roll] = step[row];
    const Affine pose = placements.poses[photos[row]].value_or(Affine{});
    placements.poses[photos[row]] = {rotation_from_quaternion(2, {pitch, yaw, roll}) * pose.linear,
                                     pose.shift + Vec3d{x, y, z}};
  }
  for (size_t row = 0; row < lenses.size(); ++row) {
    Change& change = placements.lenses[lenses[row]].change;
    const Change& by = step[photos.size() + row];
    // The principal point is kept in focal lengths, and stays where it is as they grow.
    change[2] *= std::exp(-by[0]);
    change[3] *= std::exp(-by[0] - by[5]);
    for (int k = 0; k < 6; ++k) change[k] += by[k];
  }
  return placements;
}

}  // namespace

Noise adjust(Placements& placements, std::vector<Track>& tracks, const std::vector<int>& free,
             const AdjustOptions& options) {
  constexpr double reach = 1e4, least_damping = 1e-8, most_damping = 1;
  const int threads = options.threads;
  std::vector<ViewRows> rows(placements.poses.size());
  std::vector<int> lenses;
  for (int row = 0; row < std::ssize(free); ++row) {
    rows[free[row]].pose = row;
    if (options.lenses == LensFreedom::none) continue;
    const int lens = placements.lens_of[free[row]];
    if (std::ranges::count(lenses, lens) == 0) lenses.push_back(lens);
    rows[free[row]].lens = static_cast<int>(std::ssize(free) + (std::ranges::find(lenses, lens) - lenses.begin()));
  }
  std::vector<RigCamera> cameras = placements.cameras();
  Noise noise(cameras, tracks, threads);
  double damping = least_damping;
  for (int step = 0; step < options.most_steps && !tracks.empty(); ++step) {
    const double before = noise.cost(cameras, tracks, threads);
    std::vector<BlockRow> system(free.size() + lenses.size());
    add_tracks(system, cameras, rows, tracks, noise, 1 / square(noise_factor * noise.overall), threads);
    for (int row = 0; row < std::ssize(free); ++row) add_prior(system, row, {}, {1, 1, 1, 1, 1, 1});
    for (size_t k = 0; k < lenses.size(); ++k)
      add_lens_prior(system, static_cast<int>(free.size() + k), placements.lenses[lenses[k]], options.lenses);
    double after = before;
    double added = 0;
    while (damping < most_damping) {
      for (int row = 0; row < std::ssize(system); ++row) {
        for (int k = 0; k < 6; ++k) system[row].at(row)[k][k] *= (1 + damping) / (1 + added);
      }
      added = damping;
      Placements next = stepped(placements, free, lenses, solve_blocks(system, threads));
      std::vector<RigCamera> moved = next.cameras();
      step_points(moved, tracks, &noise, reach, threads, &cameras);
      step_points(moved, tracks, &noise, reach, threads);
      after = noise.cost(moved, tracks, threads);
      const bool is_better = after < before;
      for (Track& track : tracks) track.point = track.anchor = is_better ? track.point : track.anchor;
      if (!is_better && after < before * (1 + options.least_gain / 10)) break;
      if (!is_better) {
        damping *= 100;
        continue;
      }
      placements = std::move(next);
      cameras = std::move(moved);
      damping = max(least_damping, damping / 10);
      break;
    }
    noise = Noise(cameras, tracks, threads);
    if (!(after < before * (1 - options.least_gain))) break;
  }
  return noise;
}

std::vector<double> turn_deviations(const Placements& placements, const std::vector<Track>& tracks, int threads) {
  const std::vector<RigCamera> cameras = placements.cameras();
  std::vector<ViewRows> rows(cameras.size());
  for (int photo = 0; photo < std::ssize(rows); ++photo) rows[photo].pose = photo;
  const Noise noise(cameras, tracks, threads);
  std::vector<BlockRow> system(cameras.size());
  add_tracks(system, cameras, rows, tracks, noise, 1 / square(noise_factor * noise.overall), threads);
  std::vector<double> deviations(cameras.size());
  parallel_for(threads, std::ssize(system), [&](int64_t photo) {
    std::vector<BlockRow> alone(1);
    alone[0].at(0) = system[photo].at(static_cast<int>(photo));
    add_prior(alone, 0, {}, {1, 1, 1, 1, 1, 1});
    for (int axis = 3; axis < 6; ++axis) {
      alone[0].right = {};
      alone[0].right[axis] = 1;
      deviations[photo] = std::hypot(deviations[photo], std::sqrt(solve_blocks(alone, 1)[0][axis]));
    }
  });
  return deviations;
}

}  // namespace penumbra::internal
