// The cameras' prior is estimated anew from their changes after each step, in place of Levenberg-Marquardt's gain
// ratio.
#include "fit/cameras/rig_adjustment.h"

#include "fit/statistics.h"

namespace penumbra::internal {
namespace {

/// Three steps for the points alone. The first has no robust weights: all residuals are large after a camera step.
Noise refine_points(const std::vector<RigCamera>& rig_cameras, std::vector<Track>& tracks, int threads) {
  constexpr double reach = 2 * working_radius;
  step_points(rig_cameras, tracks, nullptr, reach, threads);
  Noise noise(rig_cameras, tracks, threads);
  for (int step = 0; step < 2; ++step) step_points(rig_cameras, tracks, &noise, reach, threads);
  return noise;
}

/// Somewhat above the changes' own size, so that only those that are no larger than their noise shrink away. The shifts
/// across the image, which any tracks show, are a floor for the rest.
void estimate_prior(Rig& rig, const std::vector<int>& free) {
  // A normal distribution's deviation is 1.5 times its median size.
  constexpr double deviations_per_median = 2;
  std::vector<double> sizes(free.size());
  for (int k = 0; k < 6; ++k) {
    std::ranges::transform(free, sizes.begin(), [&](int view) { return std::fabs(rig.changes[view][k]); });
    rig.prior_deviations[k] = deviations_per_median * quantile(sizes, 0.5);
  }
  rig.prior_deviations =
      rig.widened_prior(max(0.4 * (rig.prior_deviations[0] + rig.prior_deviations[1]), Noise::least / rig.resolution));
}

}  // namespace

double triangulate(const Rig& rig, Tracks& tracks, int threads) {
  return refine_points(rig.rig_cameras(), tracks.list, threads).overall;
}

double adjust(Rig& rig, std::vector<Tracks>& kinds, const std::vector<int>& free, bool with_lenses, int threads) {
  // Only the focal length and the first radial coefficient change.
  constexpr double held = 1e-12;
  constexpr Change lens_spread{0.03, 0.2, held, held, held, held};
  // In the frame's units and in radians. The Jacobians do not hold much further.
  constexpr double longest_step = 0.2;
  std::vector<int> moving = free, rows(rig.changes.size(), -1);
  for (auto lens = std::ssize(rig.cameras); with_lenses && lens < std::ssize(rig.changes); ++lens)
    moving.push_back(static_cast<int>(lens));
  for (int row = 0; row < std::ssize(moving); ++row) rows[moving[row]] = row;

  std::vector<ViewRows> view_rows(rig.cameras.size());
  for (size_t view = 0; view < view_rows.size(); ++view)
    view_rows[view] = {rows[view], rig.lenses[view] < 0 ? -1 : rows[rig.lenses[view]]};

  const std::vector<RigCamera> rig_cameras = rig.rig_cameras();
  std::vector<BlockRow> system(moving.size());
  // For each view, by how many pixels its residuals exceed the others', in the kind of tracks where that is least.
  std::vector<std::optional<double>> excess(rig_cameras.size());
  for (Tracks& tracks : kinds) {
    const Noise noise = refine_points(rig_cameras, tracks.list, threads);
    for (const int view : free) {
      if (noise.sighted[view])
        excess[view] = min(excess[view].value_or(INFINITY), noise.views[view] - 2 * noise.overall);
    }
    add_tracks(system, rig_cameras, view_rows, tracks.list, noise, 1 / square(tracks.noise_factor * noise.overall),
               threads);
  }
  for (int row = 0; row < std::ssize(moving); ++row) {
    // A camera that was knocked may move far, though the others are good.
    const Change prior_deviations =
        row < std::ssize(free) ? rig.widened_prior(10 * excess[free[row]].value_or(0) / rig.resolution) : lens_spread;
    add_prior(system, row, rig.changes[moving[row]], prior_deviations);
  }

  const std::vector<Change> step = solve_blocks(system, threads);
  double longest = 0;
  for (size_t row = 0; row < step.size(); ++row) {
    for (int k = 0; k < 6; ++k) {
      rig.changes[moving[row]][k] += clamp(step[row][k], -longest_step, longest_step);
      longest = max(longest, std::fabs(step[row][k]));
    }
  }
  estimate_prior(rig, free);
  return longest * rig.resolution;
}

}  // namespace penumbra::internal
