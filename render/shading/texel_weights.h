#pragma once

#include <span>

#include "penumbra/mesh.h"

namespace penumbra::internal {

/// How much each texel of a texture is to count in its mip-maps, given the faces that show it: 255 under a face, 1
/// where one only grazes it, and 0 in an atlas's filler and in holes. Empty if all count alike.
Image8 texel_weights(const Mesh& mesh, const Image8& texture, std::span<const int32_t> faces, int threads);

}  // namespace penumbra::internal
