// What a fit can solve for. Each keeps a reference to the context, starts from its mesh and leaves its result there.
#pragma once

#include "fit/solver/loop.h"

namespace penumbra::internal {

/// The vertices. A given mesh keeps its faces; any other is remeshed from coarse to fine as it goes.
std::unique_ptr<Unknown> shape_unknown(FitContext& context);

/// A signed distance grid, from coarse to fine, so that holes open and close. Throws Error if a given mesh is open.
std::unique_ptr<Unknown> sdf_unknown(FitContext& context);

}  // namespace penumbra::internal
