// Lock-free union-find (Jaiganesh and Burtscher 2018). The higher root always joins the lower, so a set's root is its
// lowest member whatever the order of the threads.
#pragma once

#include "compute/kernel/atomic.h"
#include "compute/math/vec.h"
#include "penumbra/span.h"

namespace penumbra::internal {

struct Forest {
  Span<int32_t> parents;

  [[nodiscard]] PENUMBRA_HD int32_t root(int32_t member) const {
    for (int32_t parent = atomic_load(&parents[member]); parent != member;) {
      const int32_t grandparent = atomic_load(&parents[parent]);
      if (grandparent != parent) atomic_min(&parents[member], grandparent);
      member = parent;
      parent = grandparent;
    }
    return member;
  }

  PENUMBRA_HD void unite(int32_t a, int32_t b) const {
    do {
      a = root(a);
      b = root(b);
    } while (a != b && !atomic_replace(&parents[max(a, b)], max(a, b), min(a, b)));
  }
};

struct MakeSets {
  Forest forest;
  PENUMBRA_HD void operator()(int64_t member) const { forest.parents[member] = static_cast<int32_t>(member); }
};

}  // namespace penumbra::internal
