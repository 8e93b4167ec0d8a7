// A camera's pose from points that it sees.
#pragma once

#include <vector>

#include "compute/math/random.h"
#include "geometry/assembly/affine.h"

namespace penumbra::internal {

struct Sighting {
  Vec3d point;
  /// Without distortion, in focal lengths from the principal point.
  Vec2d ideal;
  /// One over the error that an inlier may have.
  double precision;
};

struct Resection {
  /// From the world to the camera.
  Affine pose{};
  /// What the focal length should be multiplied by.
  double zoom = 1;
  int inliers = 0;
  /// Counts them too, but each less as its error grows.
  double score = 0;
};

/// RANSAC on three points at a time, with local optimisation. If `finds_zoom`, samples also try other focal lengths.
Resection resect(const std::vector<Sighting>& sightings, bool finds_zoom, Random random);

/// For a camera of which a neighbour has told all but its distance: `pose` is its pose at the neighbour's centre, and
/// `step` what each unit of distance adds to the shift. One point then fixes it, and a few confirm that.
Resection resect_along(const std::vector<Sighting>& sightings, const Affine& pose, const Vec3d& step);

}  // namespace penumbra::internal
