#pragma once

#include "penumbra/buffer.h"
#include "penumbra/scene.h"

namespace penumbra::internal {

/// Reads the files that a look names, unless it has their images. Throws Error.
void load_images(Look& look);

/// From the world's directions to those of an equirectangular picture, which has y up.
inline Mat3d panorama_axes(bool z_up) { return z_up ? Mat3d{{{1, 0, 0}, {0, 0, 1}, {0, -1, 0}}} : Mat3d::identity(); }

/// As a cube map in the world, turned and at its strength. Its file is read if it has no image.
Buffer<Vec3f> environment_cube_of(const Device& device, const Environment& environment, bool z_up,
                                  const char* argument);

}  // namespace penumbra::internal
