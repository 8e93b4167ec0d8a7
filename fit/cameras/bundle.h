// The steps of bundle adjustment, for cameras that are refined and for those that are found from bare photos.
// Outlines, depths, patches and features all enter as tracks.
#pragma once

#include "fit/cameras/block_system.h"
#include "fit/cameras/rig_camera.h"

namespace penumbra::internal {

/// w v v^T.
inline Mat3d outer_product(const Vec3d& v, double w = 1) { return {{v * (w * v.x), v * (w * v.y), v * (w * v.z)}}; }

struct Measurement {
  int view;
  /// As RigCamera measures it. A residual r costs r^T weight r.
  Vec3d measured;
  Mat3d weight;
};

/// A point of the object, and where some views show it.
struct Track {
  Vec3d point;
  /// Zero where it is not known.
  Vec3d normal{};
  std::vector<Measurement> measurements;
  /// A Gaussian prior on the point: its mean and its precision.
  Vec3d anchor = point;
  Mat3d anchor_weight{};
};

/// The median residuals of one kind of tracks, which scale the Cauchy loss. A view's is at least that of all.
struct Noise {
  /// In pixels, and well below any real noise.
  static constexpr double least = 0.02;

  double overall = 0;
  std::vector<double> views;
  std::vector<bool> sighted;

  Noise(const std::vector<RigCamera>& cameras, const std::vector<Track>& tracks, int threads);

  /// The sum of the Cauchy loss, which is the squared residual in units of the noise where that is small.
  [[nodiscard]] double cost(const std::vector<RigCamera>& cameras, const std::vector<Track>& tracks, int threads) const;
};

/// A Gauss-Newton step for each point alone, which is robust if there is `noise`. None goes beyond `reach` of the
/// origin. Cameras that have just moved make all residuals large, so the weights may be those that they had `before`.
void step_points(const std::vector<RigCamera>& cameras, std::vector<Track>& tracks, const Noise* noise, double reach,
                 int threads, const std::vector<RigCamera>* before = nullptr);

/// Which rows of the system hold a view's pose and its lens, or -1 for what is fixed.
struct ViewRows {
  int pose = -1, lens = -1;
};

/// Adds the tracks, times `weight`, to the reduced camera system: the Schur complement, and its right-hand side.
void add_tracks(std::vector<BlockRow>& system, const std::vector<RigCamera>& cameras, const std::vector<ViewRows>& rows,
                const std::vector<Track>& tracks, const Noise& noise, double weight, int threads);

/// Adds a Gaussian prior on a row, which is now `offset` from its mean. An offset beyond three standard deviations is
/// an outlier, whose prior widens with it.
void add_prior(std::vector<BlockRow>& system, int row, const Change& offset, const Change& deviations);

}  // namespace penumbra::internal
