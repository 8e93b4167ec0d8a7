// Frontier points (Porrill and Pollard 1991), which are tracks that need masks and no shape: an epipolar plane that is
// tangent to the object touches both outlines at one point. The outlines' convex hulls give the outermost two.
#pragma once

#include "fit/cameras/rig_adjustment.h"

namespace penumbra::internal {

class Outlines {
 public:
  /// Of those of the views that have masks.
  Outlines(const Capture& capture, const std::vector<int>& views);

  /// Those of masks that are this many pixels tighter.
  [[nodiscard]] Outlines inset(double pixels) const;

  /// Two for each of many pairs of views.
  [[nodiscard]] Tracks between_views(const Rig& rig) const;

  /// For each view, those of a mesh's points that reach farthest in many directions. They are in the rig's frame.
  [[nodiscard]] Tracks against(const Rig& rig, const std::vector<Vec3d>& points) const;

  struct Corner {
    Vec2d pixel;
    /// The object may go on beyond it: off the image, or among ignored pixels.
    bool cut;
  };

 private:
  int threads_;
  std::vector<int> views_;
  std::vector<std::vector<Corner>> hulls_;
};

}  // namespace penumbra::internal
