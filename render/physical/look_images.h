#pragma once

#include "penumbra/scene.h"

namespace penumbra::internal {

/// Reads the files that a look names, unless it has their images. Throws Error.
void load_images(Look& look);

}  // namespace penumbra::internal
