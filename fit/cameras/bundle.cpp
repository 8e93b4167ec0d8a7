// Steps on the Schur complement (Triggs, McLauchlan, Hartley and Fitzgibbon 2000, section 6.1). With residuals r,
// robust weights P, and Jacobians A with respect to the cameras and B with respect to the points,
//
//   U = A^T P A + D_c    W = A^T P B    V = B^T P B + D_p    g_c = A^T P r + D_c c    g_p = B^T P r + D_p (p - anchor)
//   (U - W V^-1 W^T) step = -(g_c - W V^-1 g_p)
//
// V has a 3 x 3 block for each track, and each D is the precision of a Gaussian prior. The points then follow by steps
// of their own.
#include "fit/cameras/bundle.h"

#include <numeric>

#include "compute/runtime/parallel.h"
#include "fit/statistics.h"

namespace penumbra::internal {
namespace {

/// Sums are made in so many pieces, whatever the number of threads.
constexpr int64_t pieces = 16;
/// In medians: the residual that has half the weight of a small one.
constexpr double cauchy_scale = 3;

/// Calls `body(piece, tracks)` for each piece of the tracks. The pieces have about as many measurements.
template <class TrackList, class Body>
void for_each_piece(TrackList& tracks, int threads, const Body& body) {
  std::vector<int64_t> before(tracks.size() + 1);
  for (size_t k = 0; k < tracks.size(); ++k) before[k + 1] = before[k] + 1 + std::ssize(tracks[k].measurements);
  const auto start = [&](int64_t piece) {
    return tracks.begin() + (std::ranges::lower_bound(before, before.back() * piece / pieces) - before.begin());
  };
  parallel_for(threads, pieces, [&](int64_t piece) {
    const std::span own(start(piece), start(piece + 1));
    run_vectorized([&] { body(piece, own); });
  });
}

double squared_norm(const Measurement& measurement, const Vec3d& residual) {
  return max(dot(residual, measurement.weight * residual), 0.0);
}

double squared_residual(const std::vector<RigCamera>& cameras, const Track& track, const Measurement& measurement) {
  return squared_norm(measurement, cameras[measurement.view].measure(track.point) - measurement.measured);
}

/// A track's part of the normal equations.
struct Linearization {
  struct Term {
    /// `b_p` is B^T P.
    Mat3d p, b_p;
    Vec3d p_r;
  };

  std::vector<Term> terms;
  Mat3d v_inverse;
  Vec3d g_p;

  void update(const std::vector<RigCamera>& cameras, const Track& track, const Noise* noise,
              const std::vector<RigCamera>* before = nullptr) {
    // Keeps a point that its views leave free from running off.
    constexpr double least_damping = 0.01;
    terms.clear();
    Mat3d v = track.anchor_weight;
    for (int k = 0; k < 3; ++k) v[k][k] += least_damping;
    g_p = v * (track.point - track.anchor);
    for (const Measurement& measurement : track.measurements) {
      const RigCamera& camera = cameras[measurement.view];
      const Vec3d r = camera.measure(track.point) - measurement.measured;
      const auto [bx, by, bz] = camera.jacobians(track.point).point;
      const Mat3d &w = measurement.weight, b_transposed{{bx, by, bz}};
      const double squared =
          before != nullptr ? squared_residual(*before, track, measurement) : squared_norm(measurement, r);
      // The Cauchy loss's weight, as a multiple of 1 / overall^2.
      const double robust =
          noise == nullptr
              ? 1
              : square(noise->overall) / (square(noise->views[measurement.view]) + squared / square(cauchy_scale));
      const Mat3d p{{w[0] * robust, w[1] * robust, w[2] * robust}};
      const Term& term = terms.emplace_back(Term{p, {{p * bx, p * by, p * bz}}, p * r});
      for (int k = 0; k < 3; ++k) v[k] += b_transposed * term.b_p[k];
      g_p += b_transposed * term.p_r;
    }
    v_inverse = inverse(v);
  }
};

/// A matrix of 3 x 6, by rows.
using Wide = std::array<Change, 3>;

Wide from_columns(const std::array<Vec3d, 6>& columns) {
  Wide rows;
  for (int j = 0; j < 6; ++j) rows[0][j] = columns[j].x, rows[1][j] = columns[j].y, rows[2][j] = columns[j].z;
  return rows;
}

/// sum += m^T v.
void add_product(Change& sum, const Wide& m, const Vec3d& v) {
  Change next;
#pragma GCC unroll 6
  for (int j = 0; j < 6; ++j) next[j] = std::fma(m[0][j], v.x, std::fma(m[1][j], v.y, std::fma(m[2][j], v.z, sum[j])));
  sum = next;
}

/// sum += a^T b.
void add_product(Block& sum, const Wide& a, const Wide& b) {
  for (int i = 0; i < 6; ++i) add_product(sum[i], b, {a[0][i], a[1][i], a[2][i]});
}

Wide product(const Mat3d& m, double scale, const Wide& wide, Wide sum = {}) {
  for (int i = 0; i < 3; ++i) add_product(sum[i], wide, m[i] * scale);
  return sum;
}

/// Adds tracks to a system.
class Eliminator {
 public:
  Eliminator(const std::vector<RigCamera>& cameras, const std::vector<ViewRows>& rows, double weight)
      : cameras_(cameras), rows_(rows), weight_(weight) {}

  void add(const Track& track, const Noise& noise, std::vector<BlockRow>& system) {
    linear_.update(cameras_, track, &noise);
    w_.clear();
    for (size_t k = 0; k < track.measurements.size(); ++k) {
      const auto& [p, b_p, p_r] = linear_.terms[k];
      const int view = track.measurements[k].view;
      const RigCamera::Jacobians jacobians = cameras_[view].jacobians(track.point);
      const std::array blocks_of_a{std::pair{rows_[view].pose, from_columns(jacobians.view)},
                                   std::pair{rows_[view].lens, from_columns(jacobians.lens)}};
      for (const auto& [row, a] : blocks_of_a) {
        if (row < 0) continue;
        auto own = std::ranges::find(w_, row, &std::pair<int, Wide>::first);
        if (own == w_.end()) own = w_.emplace(own, row, Wide{});
        own->second = product(b_p, 1, a, own->second);
        add_product(system[row].right, a, p_r * -weight_);
        const Wide p_a = product(p, weight_, a);
        for (const auto& [column, other_a] : blocks_of_a) {
          if (column >= 0 && column <= row) add_product(system[row].at(column), p_a, other_a);
        }
      }
    }
    for (const auto& [row, w] : w_) {
      const Wide v_inverse_w = product(linear_.v_inverse, -weight_, w);
      add_product(system[row].right, v_inverse_w, -linear_.g_p);
      for (const auto& [column, other_w] : w_) {
        if (column <= row) add_product(system[row].at(column), v_inverse_w, other_w);
      }
    }
  }

 private:
  const std::vector<RigCamera>& cameras_;
  const std::vector<ViewRows>& rows_;
  double weight_;
  Linearization linear_{};
  /// The track's blocks of W^T, each with its row.
  std::vector<std::pair<int, Wide>> w_;
};

}  // namespace

Noise::Noise(const std::vector<RigCamera>& cameras, const std::vector<Track>& tracks, int threads)
    : views(cameras.size()), sighted(cameras.size()) {
  std::vector<std::vector<std::pair<int, double>>> found(pieces);
  for_each_piece(tracks, threads, [&](int64_t piece, std::span<const Track> own) {
    std::vector<std::pair<int, double>> list;
    for (const Track& track : own) {
      for (const Measurement& measurement : track.measurements)
        list.emplace_back(measurement.view, std::sqrt(squared_residual(cameras, track, measurement)));
    }
    found[piece] = std::move(list);
  });
  // The first list has those of all views.
  std::vector<std::vector<double>> residuals(cameras.size() + 1);
  for (const auto& list : found) {
    for (const auto& [view, residual] : list) residuals[0].push_back(residuals[view + 1].emplace_back(residual));
  }
  for (size_t view = 0; view < views.size(); ++view) sighted[view] = !residuals[view + 1].empty();
  parallel_for(threads, std::ssize(residuals), [&](int64_t k) {
    if (!residuals[k].empty()) (k == 0 ? overall : views[k - 1]) = max(quantile(std::move(residuals[k]), 0.5), least);
  });
  for (double& own : views) own = max(own, overall);
}

double Noise::cost(const std::vector<RigCamera>& cameras, const std::vector<Track>& tracks, int threads) const {
  std::array<double, pieces> sums{};
  for_each_piece(tracks, threads, [&](int64_t piece, std::span<const Track> own) {
    double sum = 0;
    for (const Track& track : own) {
      for (const Measurement& measurement : track.measurements)
        sum += std::log(1 +
                        squared_residual(cameras, track, measurement) / square(cauchy_scale * views[measurement.view]));
    }
    sums[piece] = sum;
  });
  return square(cauchy_scale) * std::accumulate(sums.begin(), sums.end(), 0.0);
}

void step_points(const std::vector<RigCamera>& cameras, std::vector<Track>& tracks, const Noise* noise, double reach,
                 int threads, const std::vector<RigCamera>* before) {
  for_each_piece(tracks, threads, [&](int64_t /*piece*/, std::span<Track> own) {
    Linearization linear{};
    for (Track& track : own) {
      linear.update(cameras, track, noise, before);
      if (const Vec3d next = track.point - linear.v_inverse * linear.g_p; length(next) < reach) track.point = next;
    }
  });
}

void add_tracks(std::vector<BlockRow>& system, const std::vector<RigCamera>& cameras, const std::vector<ViewRows>& rows,
                const std::vector<Track>& tracks, const Noise& noise, double weight, int threads) {
  std::vector<std::vector<BlockRow>> parts(pieces);
  for_each_piece(tracks, threads, [&](int64_t piece, std::span<const Track> own) {
    parts[piece].resize(system.size());
    Eliminator eliminator(cameras, rows, weight);
    for (const Track& track : own) eliminator.add(track, noise, parts[piece]);
  });
  parallel_for(threads, std::ssize(system), [&](int64_t row) {
    for (std::vector<BlockRow>& part : parts) {
      const BlockRow given = std::move(part[row]);
      for (int i = 0; i < 6; ++i) system[row].right[i] += given.right[i];
      for (const auto& [column, k] : given.columns) {
        Block& sum = system[row].at(column);
        for (int i = 0; i < 6; ++i) std::ranges::transform(sum[i], given.blocks[k][i], sum[i].begin(), std::plus());
      }
    }
  });
}

void add_prior(std::vector<BlockRow>& system, int row, const Change& offset, const Change& deviations) {
  for (int k = 0; k < 6; ++k) {
    const double precision = 1 / max(square(deviations[k]), square(offset[k] / 3));
    system[row].at(row)[k][k] += precision;
    system[row].right[k] -= precision * offset[k];
  }
}

}  // namespace penumbra::internal
