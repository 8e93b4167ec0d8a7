// Checks that a fit has the data that its options need, and brings the views into the form that it works on.
#pragma once

#include "fit/context.h"

namespace penumbra::internal {

/// Resamples the views that have a lens, fills in `use`, `fitted` and which of the result's views are held out, and
/// gives a view with a depth or normal map but no mask the pixels of that map as one, unless masks are to be compared.
void prepare_evidence(FitContext& context);

/// How a message names a view: its number and its mask's or photo's file.
std::string view_name(const Scene& scene, int view);

}  // namespace penumbra::internal
