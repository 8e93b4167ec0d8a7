#pragma once

#include <string>

#include "penumbra/scene.h"

namespace penumbra::internal {

/// Throws ArgumentError, naming the member of `argument`, unless a caller's camera is as <penumbra/camera.h> says.
void check_camera(const Camera& camera, const std::string& argument);

/// The same for each of a scene's views.
void check_cameras(const Scene& scene, const std::string& argument);

}  // namespace penumbra::internal
