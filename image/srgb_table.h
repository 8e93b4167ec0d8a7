#pragma once

#include <vector>

#include "image/srgb.h"

namespace penumbra::internal {

/// `srgb_to_linear` of each of a byte's values.
inline std::vector<float> srgb_table() {
  std::vector<float> table(UINT8_MAX + 1);
  for (size_t value = 0; value < table.size(); ++value)
    table[value] = srgb_to_linear(static_cast<float>(value) / UINT8_MAX);
  return table;
}

}  // namespace penumbra::internal
