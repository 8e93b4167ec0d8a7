// The linear system of a bundle adjustment's cameras.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

namespace penumbra::internal {

/// For a view: a translation along the camera's axes, and a rotation vector about them. For a lens: the growth of the
/// focal length, the first radial coefficient, the principal point's shift in focal lengths, the second radial
/// coefficient, and the growth of the vertical focal length alone.
using Change = std::array<double, 6>;
using Block = std::array<Change, 6>;

/// One row of a symmetric matrix of 6 x 6 blocks: those up to the diagonal.
struct BlockRow {
  /// Ascending: each block's column, and its place in `blocks`.
  std::vector<std::pair<int, int>> columns;
  std::vector<Block> blocks;
  Change right{};

  /// A new block is zero.
  Block& at(int column) {
    auto entry = std::ranges::lower_bound(columns, column, {}, &std::pair<int, int>::first);
    if (entry == columns.end() || entry->first != column) {
      entry = columns.emplace(entry, column, static_cast<int>(blocks.size()));
      blocks.emplace_back();
    }
    return blocks[entry->second];
  }
};

/// Zeros if the matrix is not positive definite.
std::vector<Change> solve_blocks(const std::vector<BlockRow>& rows, int threads);

}  // namespace penumbra::internal
