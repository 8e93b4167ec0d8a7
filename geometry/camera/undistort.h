#pragma once

#include "geometry/camera/lens.h"
#include "penumbra/scene.h"

namespace penumbra::internal {

/// The images that `pinhole`, in the same pose as `camera`, would have taken. Its pixels that `camera` did not see are
/// marked in `ignore`. Empty images stay empty.
ViewImages undistorted(const ViewImages& images, const Camera& camera, const Camera& pinhole, int threads = 1);

}  // namespace penumbra::internal
