// How the cells of one mip level lie in those of the next, along one axis.
#pragma once

#include "compute/math/vec.h"

namespace penumbra::internal {

/// The part of coarse cell `coarse` that fine cell `fine` takes up, where both axes span the same length and the two
/// meet.
template <class T>
PENUMBRA_HD T overlap(int fine, int fine_size, int coarse, int coarse_size) {
  if (fine_size == 2 * coarse_size) return T(0.5);
  const int64_t start = max(int64_t{fine} * coarse_size, int64_t{coarse} * fine_size);
  const int64_t end = min(int64_t{fine + 1} * coarse_size, int64_t{coarse + 1} * fine_size);
  return static_cast<T>(end - start) / static_cast<T>(fine_size);
}

/// The first and last cells of an axis of `other_size` cells that meet `cell` of an axis of `size`.
PENUMBRA_HD inline Vec2i cells_met(int cell, int size, int other_size) {
  if (size == 2 * other_size) return {cell / 2, cell / 2};
  if (other_size == 2 * size) return {2 * cell, 2 * cell + 1};
  return {static_cast<int>(int64_t{cell} * other_size / size),
          static_cast<int>((int64_t{cell + 1} * other_size - 1) / size)};
}

/// Calls `visit(Vec2i cell, T share)` for each cell of a level of `other_size` that meets `cell` of the level before or
/// after it. The share is that of the finer of the two in the coarser.
template <class T, class Visit>
PENUMBRA_HD void for_each_overlap(const Vec2i& cell, const Vec2i& size, const Vec2i& other_size, const Visit& visit) {
  const auto share = [&](int axis, int other) {
    return size[axis] < other_size[axis] ? overlap<T>(other, other_size[axis], cell[axis], size[axis])
                                         : overlap<T>(cell[axis], size[axis], other, other_size[axis]);
  };
  const Vec2i rows = cells_met(cell.y, size.y, other_size.y);
  const Vec2i columns = cells_met(cell.x, size.x, other_size.x);
  for (int row = rows.x; row <= rows.y; ++row) {
    for (int column = columns.x; column <= columns.y; ++column)
      visit(Vec2i{column, row}, share(1, row) * share(0, column));
  }
}

}  // namespace penumbra::internal
