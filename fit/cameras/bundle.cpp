#include "fit/cameras/bundle.h"

#include "compute/runtime/parallel.h"
#include "fit/cameras/block_system.h"
#include "fit/statistics.h"

namespace penumbra::internal {
namespace {

/// Sums are made in so many pieces, whatever the number of threads.
constexpr int64_t pieces = 16;

template <class Body>
void for_each_track(std::vector<Track>& tracks, int threads, const Body& body) {
  parallel_for(threads, pieces, [&](int64_t piece) {
    run_vectorized([&] {
      for (int64_t k = piece * std::ssize(tracks) / pieces; k < (piece + 1) * std::ssize(tracks) / pieces; ++k)
        body(tracks[k], piece);
    });
  });
}

Mat3d times(const Mat3d& matrix, double factor) {
  return {{matrix[0] * factor, matrix[1] * factor, matrix[2] * factor}};
}

double size_of(const Sighting& sighting, const Vec3d& miss) {
  return std::sqrt(max(dot(miss, sighting.weight * miss), 0.0));
}

/// The median misses of one kind of tracks. A view's is at least that of all.
struct Noise {
  /// In pixels, and well below any real noise.
  static constexpr double least = 0.02;

  double overall = 0;
  std::vector<double> views;
  std::vector<bool> sighted;

  Noise(const std::vector<Eye>& eyes, const std::vector<Track>& tracks) : views(eyes.size()), sighted(eyes.size()) {
    std::vector<std::vector<double>> misses(eyes.size());
    std::vector<double> all;
    for (const Track& track : tracks) {
      for (const Sighting& sighting : track.sightings)
        misses[sighting.view].push_back(
            all.emplace_back(size_of(sighting, eyes[sighting.view].measure(track.point) - sighting.measured)));
    }
    if (!all.empty()) overall = max(quantile(std::move(all), 0.5), least);
    for (size_t view = 0; view < views.size(); ++view) {
      sighted[view] = !misses[view].empty();
      views[view] = sighted[view] ? max(overall, quantile(std::move(misses[view]), 0.5)) : overall;
    }
  }

  /// Cauchy's, as a multiple of 1 / overall^2.
  [[nodiscard]] double weight(const Sighting& sighting, const Vec3d& miss) const {
    constexpr double reach = 3;
    return square(overall) / (square(views[sighting.view]) + square(size_of(sighting, miss) / reach));
  }
};

/// A track's costs to second order.
struct Expansion {
  struct Term {
    Eye::Slopes slopes;
    Mat3d weight;
    /// The weight times the miss.
    Vec3d pull;
  };

  std::vector<Term> terms;
  /// By the point.
  Mat3d curvature;
  Vec3d slope;

  void expand(const std::vector<Eye>& eyes, const Track& track, const Noise* noise) {
    // Keeps a point that its views leave free from running off.
    constexpr double least_hold = 0.01;
    terms.clear();
    curvature = track.hold;
    for (int k = 0; k < 3; ++k) curvature[k][k] += least_hold;
    slope = curvature * (track.point - track.anchor);
    for (const Sighting& sighting : track.sightings) {
      const Eye& eye = eyes[sighting.view];
      const Vec3d miss = eye.measure(track.point) - sighting.measured;
      const Mat3d weight = times(sighting.weight, noise != nullptr ? noise->weight(sighting, miss) : 1);
      const Term& term = terms.emplace_back(eye.slopes(track.point), weight, weight * miss);
      for (int k = 0; k < 3; ++k) curvature[k] += by_point(term, weight * term.slopes.by_point[k]);
      slope += by_point(term, term.pull);
    }
  }

  static Vec3d by_point(const Term& term, const Vec3d& pull) {
    return {dot(term.slopes.by_point[0], pull), dot(term.slopes.by_point[1], pull), dot(term.slopes.by_point[2], pull)};
  }
};

/// Two steps for the points. The first has no robust weights, since after the cameras have moved all miss.
Noise settle(const std::vector<Eye>& eyes, std::vector<Track>& tracks, int threads) {
  std::vector<Expansion> expansions(pieces);
  const auto step = [&](const Noise* noise) {
    for_each_track(tracks, threads, [&](Track& track, int64_t piece) {
      Expansion& own = expansions[piece];
      own.expand(eyes, track, noise);
      const Vec3d next = track.point - inverse(own.curvature) * own.slope;
      if (length(next) < 2 * working_radius) track.point = next;
    });
  };
  step(nullptr);
  Noise noise(eyes, tracks);
  step(&noise);
  step(&noise);
  return noise;
}

/// Adds a track's costs with its point eliminated. `rows` gives each change's row, or -1 if it is fixed.
void add_track(const Track& track, const Expansion& expansion, const Rig& rig, const std::vector<int>& rows,
               double weight, BlockSystem& system) {
  using Columns = std::array<Vec3d, 6>;
  const auto add = [&](int row, const Columns& left, int column, const Columns& right, double factor) {
    if (column < 0 || column > row) return;
    BlockSystem::Block& block = system.rows[row][column];
    for (int i = 0; i < 6; ++i) {
      const Vec3d own = left[i] * factor;
      for (int j = 0; j < 6; ++j) block[i][j] += own.x * right[j].x + own.y * right[j].y + own.z * right[j].z;
    }
  };
  std::map<int, Columns> with_point;
  for (size_t k = 0; k < track.sightings.size(); ++k) {
    const Expansion::Term& term = expansion.terms[k];
    const int view = track.sightings[k].view, lens = rig.lenses[view];
    const std::array parts{std::pair{rows[view], &term.slopes.by_view},
                           std::pair{lens < 0 ? -1 : rows[lens], &term.slopes.by_lens}};
    for (const auto& [row, slopes] : parts) {
      if (row < 0) continue;
      Columns weighted{};
      Columns& mixed = with_point[row];
      for (int i = 0; i < 6; ++i) {
        weighted[i] = term.weight * (*slopes)[i];
        mixed[i] += Expansion::by_point(term, weighted[i]);
        system.right[row][i] -= weight * dot((*slopes)[i], term.pull);
      }
      for (const auto& [column, other] : parts) add(row, weighted, column, *other, weight);
    }
  }
  const Mat3d compliance = inverse(expansion.curvature);
  for (const auto& [row, mixed] : with_point) {
    Columns yielded{};
    for (int i = 0; i < 6; ++i) {
      yielded[i] = compliance * mixed[i];
      system.right[row][i] += weight * dot(yielded[i], expansion.slope);
    }
    for (const auto& [column, other] : with_point) add(row, yielded, column, other, -weight);
  }
}

/// A change that is far larger than the others is taken to be one of a wider kind.
void add_prior(const Change& change, const Change& spread, int row, BlockSystem& system) {
  for (int k = 0; k < 6; ++k) {
    const double weight = 1 / max(square(spread[k]), square(change[k] / 3));
    system.rows[row][row][k][k] += weight;
    system.right[row][k] -= weight * change[k];
  }
}

/// Somewhat above the changes' own size, so that only those that are no larger than their noise shrink away. The shifts
/// across the image, which any tracks show, are a floor for the rest.
void renew_spread(Rig& rig, const std::vector<int>& free) {
  // A normal distribution's deviation is 1.5 times its median size.
  constexpr double by_median = 2;
  std::vector<double> sizes(free.size());
  for (int k = 0; k < 6; ++k) {
    std::ranges::transform(free, sizes.begin(), [&](int view) { return std::fabs(rig.changes[view][k]); });
    rig.spread[k] = by_median * quantile(sizes, 0.5);
  }
  rig.spread = rig.loosened(max(0.4 * (rig.spread[0] + rig.spread[1]), Noise::least / rig.resolution));
}

}  // namespace

double triangulate(const Rig& rig, Tracks& tracks, int threads) {
  return settle(rig.eyes(), tracks.list, threads).overall;
}

double adjust(Rig& rig, std::vector<Tracks>& kinds, const std::vector<int>& free, bool with_lenses, int threads) {
  constexpr Change lens_spread{0.03, 0.2, 1, 1, 1, 1};
  // In the frame's units and in radians. The derivatives do not hold much further.
  constexpr double longest_step = 0.2;
  std::vector<int> moving = free, rows(rig.changes.size(), -1);
  for (auto lens = std::ssize(rig.cameras); with_lenses && lens < std::ssize(rig.changes); ++lens)
    moving.push_back(static_cast<int>(lens));
  for (int row = 0; row < std::ssize(moving); ++row) rows[moving[row]] = row;

  const std::vector<Eye> eyes = rig.eyes();
  std::vector<BlockSystem> systems(pieces, BlockSystem(moving.size()));
  std::vector<Expansion> expansions(pieces);
  // For each view, by how many pixels it misses more than the others do, in the kind of tracks where that is least.
  std::vector<std::optional<double>> excess(eyes.size());
  for (Tracks& tracks : kinds) {
    const Noise noise = settle(eyes, tracks.list, threads);
    for (const int view : free) {
      if (noise.sighted[view])
        excess[view] = min(excess[view].value_or(INFINITY), noise.views[view] - 2 * noise.overall);
    }
    for_each_track(tracks.list, threads, [&](const Track& track, int64_t piece) {
      expansions[piece].expand(eyes, track, &noise);
      add_track(track, expansions[piece], rig, rows, 1 / square(tracks.doubt * noise.overall), systems[piece]);
    });
  }
  BlockSystem& system = systems[0];
  for (int64_t piece = 1; piece < pieces; ++piece) system.add(systems[piece]);
  for (int row = 0; row < std::ssize(moving); ++row) {
    // A camera that was knocked may move far, though the others are good.
    const Change spread =
        row < std::ssize(free) ? rig.loosened(10 * excess[free[row]].value_or(0) / rig.resolution) : lens_spread;
    add_prior(rig.changes[moving[row]], spread, row, system);
  }

  const std::vector<Change> steps = system.solve();
  double largest = 0;
  for (size_t row = 0; row < moving.size(); ++row) {
    for (const double step : steps[row]) largest = max(largest, std::fabs(step));
    for (int k = 0; k < 6; ++k) rig.changes[moving[row]][k] += clamp(steps[row][k], -longest_step, longest_step);
  }
  renew_spread(rig, free);
  return largest * rig.resolution;
}

}  // namespace penumbra::internal
