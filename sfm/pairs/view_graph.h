// Which pairs of photos are matched, and what came of it.
#pragma once

#include "sfm/pairs/two_views.h"

namespace penumbra::internal {

class ViewGraph {
 public:
  /// Matches and verifies each photo with its likeliest partners: by a preview of all pairs, and by the photos' order.
  ViewGraph(const FeatureSet& set, Matcher& matcher, int threads, const Monitor& monitor);

  /// Tries more partners for these photos, among the others.
  void widen(const std::vector<bool>& is_wanted);

  [[nodiscard]] std::vector<ViewPair>& pairs() { return pairs_; }
  [[nodiscard]] const std::vector<ViewPair>& pairs() const { return pairs_; }
  /// Whether most photos show something in the same place.
  [[nodiscard]] bool has_background() const { return has_background_; }

 private:
  /// Takes the untried pairs that are `chosen`, which is asked about each from the likeliest on.
  void match(const std::function<bool(const PhotoPair&)>& chosen);

  const FeatureSet& set_;
  Matcher& matcher_;
  int threads_;
  const Monitor& monitor_;
  bool has_background_ = false;
  /// From the likeliest on.
  std::vector<PhotoPair> untried_;
  std::vector<ViewPair> pairs_;
};

}  // namespace penumbra::internal
