#pragma once

#include "fit/fit.h"
#include "fit/observations/cloud.h"
#include "fit/observations/mask_views.h"
#include "geometry/mesh/device_mesh.h"

namespace penumbra::internal {

/// What the parts of one fit share. All that is on the device is in `frame`, where the object has a radius of about 1.
struct FitContext {
  Device device;
  /// Its cameras have no lens distortion: their images have been resampled.
  FitInput input;
  const FitOptions& options;
  Evidence use;
  /// The numbers of the views that are not held out. Arrays over fitted views are in this order.
  std::vector<int> fitted;
  Frame frame;
  /// Absent if no view shows where the object is.
  std::optional<MaskViews> masks;
  std::optional<Scan> scan;

  /// The shape so far. A given mesh has its coincident vertices joined, so that seams move as one: `welded` then holds
  /// the vertex here of each of its own. Whatever changes the faces empties `welded`.
  DeviceMesh mesh;
  std::vector<int32_t> welded;
  /// How far, in radii, the best pose of the search left the mesh from its targets.
  double pose_misfit = 0;
  /// Set where a lone mask cannot tell a pose's scale from its distance: the depth at which the mesh's centre stays.
  struct KeptDepth {
    Vec3d eye, forward;
    double depth;
  };
  std::optional<KeptDepth> kept_depth;

  /// The parts fill in what they learn. Its mesh is made once the shape and the pose are solved.
  FitResult result;
};

}  // namespace penumbra::internal
