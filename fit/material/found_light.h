#pragma once

#include "penumbra/fit.h"

namespace penumbra::internal {

/// A FittedLight, and the same in parts for drawing it from each view.
struct FoundLight {
  FittedLight whole;
  Image<float> without_flash;
  /// The color of a PointLight at the camera, or for an orthographic one of a DirectionalLight.
  Vec3f flash;
};

}  // namespace penumbra::internal
