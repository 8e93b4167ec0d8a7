// Farthest point sampling (Eldar et al. 1997): each sample is the point that is farthest from all those before it.
#pragma once

#include "geometry/query/neighbors.h"

namespace penumbra::internal {

/// Writes [clouds, most] rows within each cloud: `counts` of them, beginning with `starts`, and then -1. The lowest row
/// wins a tie, and both back ends give the same.
void farthest_points(Lease& lease, const PaddedClouds& clouds, Span<const int64_t> counts, Span<const int64_t> starts,
                     Span<int64_t> rows);

}  // namespace penumbra::internal
