#pragma once

#include "penumbra/mesh.h"

namespace penumbra::internal {

/// For a material whose texture's alpha is meant to be blended, which pictures cannot do: it gets holes where it is
/// clear. Returns whether that is all there is to it, as for leaves and unlike for glass.
bool cut_out_clear_parts(Material& material);

/// Gives a material's texture the alpha of `opacity`, or its brightness if that has none. Without a texture it gets one
/// of its color.
void take_alpha_from(Material& material, const Image8& opacity);

}  // namespace penumbra::internal
