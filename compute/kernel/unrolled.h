#pragma once

#include "penumbra/host_device.h"

namespace penumbra::internal {

/// Calls `body(0)` to `body(Count - 1)` with no loop, so that small arrays stay in registers on both back ends.
template <int Count, class Body>
PENUMBRA_HD void unrolled(const Body& body) {
  if constexpr (Count > 1) unrolled<Count - 1>(body);
  body(Count - 1);
}

}  // namespace penumbra::internal
