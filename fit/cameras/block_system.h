#pragma once

#include <map>

#include "fit/cameras/rig.h"

namespace penumbra::internal {

/// Sparse normal equations for some changes.
struct BlockSystem {
  using Block = std::array<Change, 6>;

  /// For each row, its blocks up to the diagonal, by column.
  std::vector<std::map<int, Block>> rows;
  std::vector<Change> right;

  explicit BlockSystem(size_t size) : rows(size), right(size) {}

  void add(const BlockSystem& other);

  /// Zeros if it is not positive definite.
  [[nodiscard]] std::vector<Change> solve() const;
};

}  // namespace penumbra::internal
