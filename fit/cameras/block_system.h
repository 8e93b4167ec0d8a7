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
  /// Ascending.
  std::vector<int> columns;
  std::vector<Block> blocks;
  Change right{};

  /// A new block is zero.
  Block& at(int column) {
    const auto place = std::ranges::lower_bound(columns, column) - columns.begin();
    if (place == std::ssize(columns) || columns[place] != column) {
      columns.insert(columns.begin() + place, column);
      blocks.insert(blocks.begin() + place, Block{});
    }
    return blocks[place];
  }
};

/// Zeros if the matrix is not positive definite.
std::vector<Change> solve_blocks(const std::vector<BlockRow>& rows, int threads);

}  // namespace penumbra::internal
