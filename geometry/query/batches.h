// Makes a caller's ragged batches ready for a search.
#pragma once

#include <array>

#include "geometry/query/nearest.h"

namespace penumbra::internal {

/// Copies of as many batches of two arrays with so many `rows`. Any that do not rise from 0 within their array are put
/// right, and raise the fault of an argument called `batches`.
std::array<Batches, 2> checked_batches(Lease& lease, const std::array<Batches, 2>& given, Vec2i rows);

/// The options that take `count` faces or, if there are none, positions in their spatial order.
SearchOptions in_spatial_order(Lease& lease, MeshView<float> queries, int64_t count, Batches batches);

}  // namespace penumbra::internal
