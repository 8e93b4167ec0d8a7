#pragma once

#include <vector>

#include "penumbra/span.h"

namespace penumbra::internal {

/// Marks the small holes of masks, and the pixels around them. Highlights and shadows make such holes, and each would
/// bore a tunnel through a hull. `costs` is negative on the object, at about a hundred pixels across it.
std::vector<uint8_t> find_pinholes(const std::vector<float>& costs, Extent extent, int threads);

}  // namespace penumbra::internal
