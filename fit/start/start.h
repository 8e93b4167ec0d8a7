#pragma once

#include "fit/context.h"

namespace penumbra::internal {

/// Finds the object, and fills in the context's `frame`, `masks`, `mesh` and `welded`.
void make_start(FitContext& context);

/// The context's mesh in the world. A given mesh that kept its faces has all its vertices, UVs and colors back.
Mesh finished_mesh(const FitContext& context);

/// The fitted views.
std::vector<SeenView> seen_views(const FitContext& context);

/// The mistake, if one can be named, that keeps the fitted views' masks and cameras from belonging to one object.
std::optional<std::string> diagnose(const FitContext& context);

}  // namespace penumbra::internal
