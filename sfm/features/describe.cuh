// A keypoint's orientation and descriptor (Lowe 2004, sections 5 and 6), from gradients on a grid in its own frame.
// Histograms are summed in integers, and angles come from polynomials, so that both back ends agree.
#pragma once

#include "sfm/features/features.h"
#include "sfm/features/scale_space.cuh"

namespace penumbra::internal {

/// The angle of a vector in turns, in [0, 1], to about 2e-4.
PENUMBRA_HD inline float turns_of(float x, float y) {
  const float ax = std::fabs(x), ay = std::fabs(y), t = min(ax, ay) / max(max(ax, ay), 1e-20F);
  const float octant = t * (0.125F + (1 - t) * (0.03895F + 0.01055F * t));
  const float quadrant = ay > ax ? 0.25F - octant : octant, half = x < 0 ? 0.5F - quadrant : quadrant;
  return y < 0 ? 1 - half : half;
}

/// The reverse, as a unit vector.
PENUMBRA_HD inline Vec2f direction_of(float turns) {
  const float a = turns * (6.2831853F / 8), s = a * a;
  Vec2f v{1 - s * (1 / 2.F - s * (1 / 24.F - s / 720)), a * (1 - s * (1 / 6.F - s / 120))};
  for (int doubling = 0; doubling < 3; ++doubling) v = {v.x * v.x - v.y * v.y, 2 * v.x * v.y};
  return normalized(v);
}

struct Describe {
  static constexpr int most_octaves = 8, orientations = 36;
  /// The descriptor has 4 x 4 cells of 4 x 4 samples, and reaches half a cell further. Gradients need one more.
  static constexpr int cells = 4, directions = 8, samples = 20, orientation_samples = 14;
  /// Between samples, in sigmas.
  static constexpr float spacing = 0.75F, orientation_spacing = 0.65F;
  static constexpr float fixed_one = 4096;

  struct Patch {
    float values[samples + 2][samples + 2], weights[samples][samples], turns[samples][samples];
    int32_t votes[orientations], bins[cells + 2][cells + 2][directions], sums[2];
    float smooth_votes[orientations];
  };

  Octave octaves[most_octaves];
  const uint64_t* candidates;
  /// A pixel p of the first octave lies at `origin + p unit`.
  Vec2f origin;
  float unit;
  Span<Keypoint> keypoints;
  Span<Descriptor> descriptors;

  PENUMBRA_HD void operator()(int feature, int lane, int /*lanes*/) const {
    if (candidates[feature] == Candidate::none) return;
    const auto candidate = bit_cast<Candidate>(candidates[feature]);
    const Octave octave = octaves[candidate.octave];
    const Extremum extremum = octave.refined({candidate.x, candidate.y, candidate.level});
    const float sigma = extremum.sigma();
    Patch& patch = group_memory<Patch>();
    // The windows' deviations are 1.5 sigmas, and half the descriptor's width.
    sample<orientation_samples>(octave, extremum, {sigma * orientation_spacing, 0}, 1.5F / orientation_spacing, patch);
    const Vec2f frame = direction_of(orientation(patch)) * sigma;
    sample<samples>(octave, extremum, frame * spacing, 2 * cells, patch);
    describe(patch, descriptors[feature]);
    const float scale = unit * static_cast<float>(1 << candidate.octave);
    if (lane == 0) keypoints[feature] = {origin + extremum.place.xy() * scale, frame * scale};
  }

  /// The gradients' angles and windowed lengths, on a grid of side x side whose x axis is `step`.
  template <int side>
  PENUMBRA_HD static void sample(const Octave& octave, const Extremum& extremum, Vec2f step, float window,
                                 Patch& patch) {
    const int width = octave.levels.extent.width, height = octave.levels.extent.height;
    const float* level = &octave.levels(static_cast<int>(std::floor(extremum.place.z + 0.5F)), 0, 0);
    const float cx = extremum.place.x, cy = extremum.place.y, sx = step.x, sy = step.y;
    group_for_cells<side + 2, side + 2>([&](int row, int column) {
      const float u = static_cast<float>(column) - (side + 1) / 2.F, v = static_cast<float>(row) - (side + 1) / 2.F;
      const float x = clamp(cx + u * sx - v * sy, 0.F, static_cast<float>(width) - 1.01F),
                  y = clamp(cy + u * sy + v * sx, 0.F, static_cast<float>(height) - 1.01F);
      const int left = static_cast<int>(x), top = static_cast<int>(y), at = top * width + left;
      const float right = x - static_cast<float>(left), upper = level[at] + (level[at + 1] - level[at]) * right,
                  lower = level[at + width] + (level[at + width + 1] - level[at + width]) * right;
      patch.values[row][column] = upper + (lower - upper) * (y - static_cast<float>(top));
    });
    group_for_cells<side, side>([&](int y, int x) {
      const float dx = patch.values[y + 1][x + 2] - patch.values[y + 1][x],
                  dy = patch.values[y + 2][x + 1] - patch.values[y][x + 1];
      const float u = static_cast<float>(x) - (side - 1) / 2.F, v = static_cast<float>(y) - (side - 1) / 2.F;
      // exp(-t) is nearly (1 - t / 8)^8.
      const float root = max(1 - (u * u + v * v) / (16 * window * window), 0.F);
      patch.weights[y][x] = std::sqrt(dx * dx + dy * dy) * square(square(square(root))) * fixed_one;
      patch.turns[y][x] = turns_of(dx, dy);
    });
  }

  /// The peak of the histogram of the gradients' angles, in turns.
  PENUMBRA_HD static float orientation(Patch& patch) {
    constexpr int side = orientation_samples;
    group_for(orientations, [&](int bin) { patch.votes[bin] = 0; });
    group_for(side * side, [&](int index) {
      const float place = patch.turns[index / side][index % side] * orientations,
                  weight = patch.weights[index / side][index % side];
      const int bin = static_cast<int>(place);
      const float share = place - static_cast<float>(bin);
      group_add(patch.votes[bin % orientations], static_cast<int32_t>(weight * (1 - share)));
      group_add(patch.votes[(bin + 1) % orientations], static_cast<int32_t>(weight * share));
    });
    group_for(orientations, [&](int bin) {
      float sum = 0;
      for (int k = -4; k <= 4; ++k) {
        const int votes = patch.votes[(bin + k + orientations) % orientations];
        sum += static_cast<float>(square(25 - k * k)) * static_cast<float>(votes);
      }
      patch.smooth_votes[bin] = sum;
    });
    const float* votes = patch.smooth_votes;
    int best = 0;
    for (int bin = 1; bin < orientations; ++bin) best = votes[bin] > votes[best] ? bin : best;
    const float before = votes[(best + orientations - 1) % orientations], after = votes[(best + 1) % orientations];
    const float offset = (after - before) / max(4 * votes[best] - 2 * (before + after), 1.F);
    return (static_cast<float>(best) + offset) / orientations;
  }

  PENUMBRA_HD static void describe(Patch& patch, Descriptor& descriptor) {
    constexpr int padded = cells + 2;
    group_for(padded * padded * directions, [&](int k) {
      patch.bins[k / directions / padded][k / directions % padded][k % directions] = 0;
      if (k < 2) patch.sums[k] = 0;
    });
    group_for(samples * samples, [&](int index) {
      const int y = index / samples, x = index % samples;
      const float place = patch.turns[y][x] * directions, weight = patch.weights[y][x];
      const int bin = static_cast<int>(place);
      const float turn = place - static_cast<float>(bin), right = (static_cast<float>(x % 4) + 0.5F) / 4,
                  down = (static_cast<float>(y % 4) + 0.5F) / 4;
      const auto add = [&](int32_t* bins, float share) {
        group_add(bins[bin % directions], static_cast<int32_t>(weight * share * (1 - turn)));
        group_add(bins[(bin + 1) % directions], static_cast<int32_t>(weight * share * turn));
      };
      add(patch.bins[y / 4][x / 4], (1 - down) * (1 - right));
      add(patch.bins[y / 4][x / 4 + 1], (1 - down) * right);
      add(patch.bins[y / 4 + 1][x / 4], down * (1 - right));
      add(patch.bins[y / 4 + 1][x / 4 + 1], down * right);
    });
    const auto bin = [&](int k) { return patch.bins[k / directions / cells + 1][k / directions % cells + 1][k % 8]; };
    // Lowe's limit of a fifth of the length is about a thirtieth of the sum.
    constexpr int limit_share = 30;
    group_for(Descriptor::size, [&](int k) { group_add(patch.sums[0], bin(k)); });
    const int32_t limit = patch.sums[0] / limit_share;
    group_for(Descriptor::size, [&](int k) { group_add(patch.sums[1], min(bin(k), limit)); });
    group_for(Descriptor::size, [&](int k) {
      const float share = static_cast<float>(min(bin(k), limit)) / static_cast<float>(max(patch.sums[1], 1));
      descriptor.values[k] = static_cast<uint8_t>(min(std::sqrt(share) * Descriptor::length + 0.5F, 127.F));
    });
  }
};

}  // namespace penumbra::internal
