#pragma once

#include "compute/runtime/arguments.h"

namespace penumbra::internal {

/// Baking the largest takes about 4 GiB.
constexpr int least_texture_size = 32, most_texture_size = 8192;

inline void check_texture_size(int size, const char* argument) {
  require(size >= least_texture_size && size <= most_texture_size, argument, "must be from 32 to 8192");
}

}  // namespace penumbra::internal
