#pragma once

#include "penumbra/camera.h"

namespace penumbra::internal {

/// Calls `loop(camera)`. The CPU gets a copy of it for each kind of camera, since GCC vectorizes none that asks which.
template <class Loop>
PENUMBRA_HD void with_known_kind(Projection<float> camera, const Loop& loop) {
#ifndef __CUDA_ARCH__
  if (camera.orthographic) {
    camera.orthographic = true;
    return loop(camera);
  }
  camera.orthographic = false;
#endif
  loop(camera);
}

}  // namespace penumbra::internal
