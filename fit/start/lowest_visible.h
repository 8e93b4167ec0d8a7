#pragma once

#include "fit/observations/mask_views.h"

namespace penumbra::internal {

/// The least coordinate along `direction` of what the views show of a mesh within their masks. Waits.
float lowest_visible(const Device& device, const MaskViews& masks, MeshView<float> mesh, const Vec3f& direction);

}  // namespace penumbra::internal
