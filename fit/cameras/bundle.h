// Bundle adjustment (Triggs, McLauchlan, Hartley and Fitzgibbon 2000). Outlines, depths and photos all enter as tracks.
#pragma once

#include "fit/cameras/rig.h"

namespace penumbra::internal {

/// w v v^T.
inline Mat3d outer_square(const Vec3d& v, double w = 1) { return {{v * (w * v.x), v * (w * v.y), v * (w * v.z)}}; }

struct Sighting {
  int view;
  /// As Eye measures it. A miss of r costs r^T weight r.
  Vec3d measured;
  Mat3d weight;
};

/// A point of the object, and where some views show it.
struct Track {
  Vec3d point;
  /// Zero where it is not known.
  Vec3d normal{};
  std::vector<Sighting> sightings;
  /// The point is also held to `anchor`, by this weight.
  Vec3d anchor = point;
  Mat3d hold{};
};

/// Tracks of one kind, whose noise is judged together.
struct Tracks {
  std::vector<Track> list;
  /// How much less they tell than the misses that are left suggest: their points absorb some, and errors repeat.
  double doubt = 1;
};

/// Moves the points to where the cameras put them. Returns the median miss, or 0 if there are no tracks.
double triangulate(const Rig& rig, Tracks& tracks, int threads);

/// One robust Gauss-Newton step for the `free` views, and for the lenses if `with_lenses`. It then takes the rig's
/// `spread` from the changes, so that cameras that prove good are held where they were given.
/// Returns about how many pixels the step moved the object in any view.
double adjust(Rig& rig, std::vector<Tracks>& kinds, const std::vector<int>& free, bool with_lenses, int threads);

}  // namespace penumbra::internal
