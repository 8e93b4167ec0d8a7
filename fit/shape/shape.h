#pragma once

#include "fit/solver/loop.h"
#include "fit/start/start.h"

namespace penumbra::internal {

/// Solves for the vertices. A given mesh keeps its faces; any other is remeshed from
/// coarse to fine as it goes.
DeviceMesh solve_shape(const Observations& seen, const Objective& objective, DeviceMesh mesh, Origin origin,
                       const FitOptions& options, History& history);

}  // namespace penumbra::internal
