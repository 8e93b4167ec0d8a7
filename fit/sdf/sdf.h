#pragma once

#include <optional>
#include <utility>

#include "fit/solver/loop.h"
#include "fit/start/start.h"

namespace penumbra::internal {

/// Throws Error if a given mesh, once welded, has no inside. Warns of what new faces will lose.
void check_sdf_start(const Device& device, const DeviceMesh& welded, const Mesh& given, Warnings& warnings);

/// Solves for a signed distance grid, from coarse to fine, so that holes open and close. `mesh` is closed. Returns the
/// grid's surface; or, if that vanished, the last that it kept and a notice.
std::pair<DeviceMesh, std::optional<Notice>> solve_sdf(const Observations& seen, const Objective& objective,
                                                       DeviceMesh mesh, Origin origin, const FitOptions& options,
                                                       History& history);

}  // namespace penumbra::internal
