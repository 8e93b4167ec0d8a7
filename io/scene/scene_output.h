// Saving cameras: as our scene file where the path ends in .json, and otherwise as a COLMAP text model in that folder.
#pragma once

#include "penumbra/error.h"
#include "penumbra/scene.h"

namespace penumbra::internal {

/// The files that `save_scene` writes. Throws Error now if it would refuse these cameras, or this place.
std::vector<std::filesystem::path> scene_outputs(const std::filesystem::path& path, const Scene& scene);

}  // namespace penumbra::internal
