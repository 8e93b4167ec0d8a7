#pragma once

#include "penumbra/fit.h"

namespace penumbra::internal {

/// One sheet of a fitted material: its first maps, the light that was found, and the model through each of some square
/// cameras, as its base color and under three lights. The cameras stand upright around it.
Image8 material_sheet(const Device& device, const Mesh& mesh, const FittedLight& light,
                      const std::vector<Camera>& cameras);

}  // namespace penumbra::internal
