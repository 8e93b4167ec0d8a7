// A walk through all of a tree that a query meets, in no particular order.
#pragma once

#include "geometry/query/tree_search.h"

namespace penumbra::internal {

/// Calls `visit(item, row)` for each item from place `first` of the tree's order on, unless `meets(box)` is false for a
/// box around it.
template <class Item, class Meets, class Visit>
PENUMBRA_HD void walk(const TreeView<Item>& tree, const Meets& meets, const Visit& visit, int32_t first = 0) {
  struct Pending {
    int height;
    int32_t index;
  };
  const RowRange places{first, tree.count - 1};
  if (places.empty()) return;
  Pending stack[tree_width * tallest_tree];
  stack[0] = {tree.height, 0};
  for (int depth = 1; depth > 0;) {
    const auto [height, index] = stack[--depth];
    if (height == 0) {
      const Leaf<Item>& leaf = tree.leaves[index];
      for (int lane = 0; lane < tree_width; ++lane) {
        if (places.has(index * tree_width + lane)) visit(leaf.items.get(lane), leaf.rows[lane]);
      }
      continue;
    }
    Fetched<Packet<OrientedBox>> boxes = tree.node(height, index);
    int32_t open[tree_width];
    for (int lane = 0; lane < tree_width; ++lane) open[lane] = meets(boxes.get(lane)) ? 1 : 0;
    for (int lane = 0; lane < tree_width; ++lane) {
      const int32_t child = index * tree_width + lane;
      if (open[lane] != 0 && places.meets(height, child)) stack[depth++] = {height - 1, child};
    }
  }
}

}  // namespace penumbra::internal
