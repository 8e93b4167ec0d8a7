// What a fit can solve for. Each keeps a reference to the context, starts from its mesh and leaves its result there.
#pragma once

#include "fit/loop.h"

namespace penumbra {

/// The vertices. A given mesh keeps its faces; any other is remeshed from coarse to fine as it goes.
std::unique_ptr<Unknown> shape_unknown(FitContext& context);

}  // namespace penumbra
