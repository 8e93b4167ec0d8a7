// Probabilistic silhouette fusion (Kolev, Brox and Cremers 2012): a point belongs to the object unless a fair share of
// the views see the background through it.
#pragma once

#include "fit/start/total_variation.h"
#include "fit/subject/object_photos.h"

namespace penumbra::internal {

/// Carries the solid's section at this height straight down to the support, but for where `geometric` odds forbid it.
struct Footing {
  HalfSpace support{};
  float height = 0;
  Images<const Odds> geometric{};
};

class ObjectSolid {
 public:
  /// The part of the box that lies in the survey's enclosure, less the free space of its depth maps.
  ObjectSolid(Device device, const Survey& survey, const Box& box, double most_cells);

  [[nodiscard]] float spacing() const { return lattice_.spacing; }

  /// Closed, and in the survey's frame. It may be empty, or have several parts.
  [[nodiscard]] DeviceMesh surface(const ObjectPhotos& photos, Images<const Odds> odds, const Footing& footing) const;

 private:
  Device device_;
  Lattice lattice_;
  /// The sums are the shares of the depth maps that see through each cell.
  Buffer<VotedCell> cells_;
};

}  // namespace penumbra::internal
