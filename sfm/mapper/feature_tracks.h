// Features that matches join across photos.
#pragma once

#include "fit/cameras/rig_camera.h"
#include "sfm/pairs/two_views.h"

namespace penumbra::internal {

struct Feature {
  Vec2f position;
  /// One over its deviation.
  float precision;
  int32_t photo, track;

  /// The point of its ray that lies a unit in front of the camera.
  [[nodiscard]] Vec3d seen_by(const RigCamera& camera) const { return camera.point_at({position.x, position.y, 1}); }
};

class FeatureTracks {
 public:
  /// Joins the pairs' inliers, from the pair with most on. A join that would give a track two features of one photo is
  /// left out, so a weak and wrong pair cannot spoil what strong ones have made.
  FeatureTracks(const FeatureSet& set, const std::vector<ViewPair>& pairs);

  /// What some photos show of these tracks: for each of them, its longest `count`.
  [[nodiscard]] FeatureTracks among(const std::vector<int>& photos, int count) const;

  [[nodiscard]] int size() const { return static_cast<int>(starts_.size()) - 1; }
  [[nodiscard]] const std::vector<Feature>& features() const { return features_; }
  /// A track's features have the numbers from its start to the next track's.
  [[nodiscard]] int start(int track) const { return starts_[track]; }
  /// The numbers of a photo's features.
  [[nodiscard]] const std::vector<int>& of_photo(int photo) const { return by_photo_[photo]; }

 private:
  explicit FeatureTracks(size_t photos) : by_photo_(photos) {}
  void add(Feature feature);

  std::vector<Feature> features_;
  std::vector<int> starts_{0};
  std::vector<std::vector<int>> by_photo_;
};

}  // namespace penumbra::internal
