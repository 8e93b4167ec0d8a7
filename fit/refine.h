#pragma once

#include "penumbra/fit.h"

namespace penumbra::internal {

/// `fit` for a start mesh that is within a few hundredths of its radius of its place, so that its pose needs no search.
FitResult fit_from_nearby(const Device& device, FitInput input, const FitOptions& options);

}  // namespace penumbra::internal
