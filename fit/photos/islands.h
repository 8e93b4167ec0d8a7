// A speckle filter for depth maps that heeds the texture. On a plain patch, a highlight matches well between views, but
// at the depth of the light's mirror image, and noise matches at any depth. Neither continues the surface around it.
#pragma once

#include "fit/photos/photo_views.h"

namespace penumbra::internal {

/// Sets to 0 the connected regions of each depth map that are plainer than the rest, are tiny or lie on a highlight,
/// and are sunk far behind the surface around them.
void drop_plain_islands(const Device& device, const PhotoLevel& level, Span<float> depths);

}  // namespace penumbra::internal
