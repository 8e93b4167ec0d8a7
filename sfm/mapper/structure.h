// Cameras and points together, and the steps by which they grow (after Schoenberger and Frahm 2016).
#pragma once

#include "compute/runtime/monitor.h"
#include "sfm/mapper/adjustment.h"
#include "sfm/mapper/feature_tracks.h"
#include "sfm/mapper/resection.h"

namespace penumbra::internal {

class Structure {
 public:
  /// In deviations: the largest error of an inlier while cameras are being added.
  static constexpr double usual_tolerance = 4;

  /// The tracks must outlive it. It has no points until `triangulate`.
  Structure(const FeatureTracks& tracks, Placements given, int threads);

  /// Finds each track's point anew, and which of its features agree with that. With `photos`, only the tracks of those.
  void triangulate(double tolerance = usual_tolerance, const std::vector<int>* photos = nullptr);
  /// The longest tracks with points, so that each of the photos has `count` if it can.
  [[nodiscard]] std::vector<Track> sample(const std::vector<int>& photos, int count) const;
  /// Moves the world so that the points lie about the origin, a unit from the cameras. Then triangulates, and adjusts
  /// all cameras on a sample of `count`.
  void refine(double tolerance, int count, AdjustOptions options);
  /// Adds photos in rounds, and adjusts after each, until no more can be placed.
  void grow(const Monitor& monitor);
  /// Adds photos that see too few points to be placed by those alone, by their matches with a placed photo. Returns
  /// whether there were any.
  bool bridge(const FeatureSet& set, const std::vector<ViewPair>& pairs);

  /// How many of a photo's features agree with a point.
  [[nodiscard]] int inliers(int photo) const;
  /// Counts the features that agree with points, beyond what the points absorb. Each counts less as its error grows.
  [[nodiscard]] double score() const;
  /// In radians: the median, over the points, of the widest angle between their rays.
  [[nodiscard]] double median_angle() const;

  Placements placements;

 private:
  struct Point {
    Vec3d position{};
    /// 0 if there is no point.
    int inliers = 0;
    float angle = 0, score = 0;
  };

  void normalize();
  [[nodiscard]] bool has_point(int feature) const { return points_[tracks_->features()[feature].track].inliers > 0; }
  [[nodiscard]] std::vector<Sighting> sightings(int photo, double tolerance) const;
  /// Places the photos that see most points, and returns them.
  std::vector<int> add_photos(std::vector<int>& failed_with);

  const FeatureTracks* tracks_;
  int threads_;
  std::vector<Point> points_;
  /// For each feature.
  std::vector<uint8_t> is_inlier_;
};

}  // namespace penumbra::internal
