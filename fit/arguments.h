#pragma once

#include "penumbra/fit.h"

namespace penumbra::internal {

/// Throws ArgumentError, naming the argument, if the input is malformed or the options contradict it or each other.
void check_fit_arguments(const FitInput& input, const FitOptions& options, bool textured);

inline bool is_stopped(const FitOptions& options) { return options.stop != nullptr && options.stop->load(); }

}  // namespace penumbra::internal
