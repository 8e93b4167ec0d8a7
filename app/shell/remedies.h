#pragma once

#include "penumbra/error.h"

namespace penumbra::internal {

/// A notice in the command line's terms: its argument as a flag, and the remedy that flags offer for its cause.
std::string worded(const Notice& notice);

}  // namespace penumbra::internal
