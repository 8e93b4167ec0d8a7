// The cameras of the photos that have been placed.
#pragma once

#include <optional>

#include "fit/cameras/block_system.h"
#include "fit/cameras/rig_camera.h"
#include "geometry/assembly/affine.h"
#include "sfm/features/feature_set.h"

namespace penumbra::internal {

struct SharedLens {
  LensGuess guess;
  /// From the guess, as a Change, with growths as logarithms.
  Change change{};

  [[nodiscard]] double focal() const { return guess.focal * std::exp(change[0]); }
};

struct Placements {
  /// For each photo: from the world to its camera, and its place in `lenses`.
  std::vector<std::optional<Affine>> poses;
  std::vector<int> lens_of;
  std::vector<SharedLens> lenses;

  /// With none placed.
  explicit Placements(const FeatureSet& set);

  [[nodiscard]] std::vector<int> placed() const;
  [[nodiscard]] double focal(int photo) const { return lenses[lens_of[photo]].focal(); }
  /// In the units of positions. One that is not placed stands at the origin.
  [[nodiscard]] RigCamera camera(int photo) const;
  [[nodiscard]] std::vector<RigCamera> cameras() const;
  /// `guess`, with the poses that see this world turned inside out about its origin nearly as these see it now.
  [[nodiscard]] Placements mirrored(Placements guess) const;
  /// Gives a photo a copy of its lens for itself, with the focal length multiplied.
  void separate_lens(int photo, double zoom);
  /// Undoes that for each photo whose focal length has come back to the one that others share.
  void rejoin_lenses(const FeatureSet& set);
};

}  // namespace penumbra::internal
