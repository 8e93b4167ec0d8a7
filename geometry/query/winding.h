#pragma once

#include "geometry/query/tree.h"

namespace penumbra::internal {

/// For each point, how many more faces a ray from it leaves by the front than enters by it. For a closed mesh that
/// is 0 outside and 1 inside, and it is odd inside however the faces are wound. A ray through an edge or a corner is
/// counted just as one that passes beside it. `order` is as in SearchOptions, and batches are not told apart.
void winding_numbers(const Device& device, Span<const Vec3f> points, const FaceTree& faces, Span<int32_t> out,
                     Span<const uint32_t> order = {});

}  // namespace penumbra::internal
