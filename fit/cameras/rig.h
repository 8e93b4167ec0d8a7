// The views' cameras as unknowns: each as it was given, and a small change to it.
#pragma once

#include "fit/cameras/block_system.h"
#include "fit/cameras/rig_camera.h"
#include "fit/observations/capture.h"

namespace penumbra::internal {

struct Rig {
  Frame frame;
  /// The capture's, in the frame.
  std::vector<Camera> cameras;
  /// The usual number of pixels to a unit of the frame, and the usual distance from the object.
  double resolution, distance;
  /// One for each view, and then one for each lens that several share.
  std::vector<Change> changes;
  /// For each view, its lens's place in `changes`, or -1.
  std::vector<int> lenses;
  /// The standard deviations of the prior on the views' changes. It holds at 0 what the tracks cannot show.
  Change prior_deviations{};
  bool lenses_are_free = false;

  Rig(const Capture& capture, const Frame& working);

  [[nodiscard]] std::vector<RigCamera> rig_cameras() const;

  /// Applies the view's changes to one of its cameras in the world, whatever its size and its lens.
  [[nodiscard]] Camera changed(int view, Camera camera) const;

  /// `prior_deviations`, raised to at least that of shifts of this length.
  [[nodiscard]] Change widened_prior(double shift) const;

  /// How far the changes move the object in the view, as a root mean square in pixels.
  [[nodiscard]] double correction(int view) const;
};

}  // namespace penumbra::internal
