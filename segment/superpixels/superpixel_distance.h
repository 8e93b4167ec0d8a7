// The distance from each pixel to the nine superpixels around it (Jampani et al., Superpixel Sampling Networks, 2018).
//
//   features  [batches, channels, pixels]
//   centres   [batches, channels, cells], where the cell in column x and row y is y * columns + x
//   homes     [batches, pixels]: each pixel's own cell
//   distances [batches, 9, pixels]: entry k is for the cell at (k % 3 - 1, k / 3 - 1) from the pixel's home
#pragma once

#include "compute/runtime/buffer.h"

namespace penumbra::internal {

constexpr int neighbour_cells = 9;
/// The entry for the home cell itself.
constexpr int home_entry = 4;
/// The distance to a cell that is off the grid.
constexpr double off_grid_distance = 1e16;

struct SuperpixelShape {
  int batches = 1;
  int channels = 1;
  int pixels = 0;
  int columns = 1;
  int rows = 1;

  [[nodiscard]] PENUMBRA_HD int cells() const { return columns * rows; }

  /// The cell of entry `k` for a home in that column and row, or -1 off the grid.
  [[nodiscard]] PENUMBRA_HD int neighbour(int column, int row, int k) const {
    const int x = column + k % 3 - 1;
    const int y = row + k / 3 - 1;
    return x >= 0 && x < columns && y >= 0 && y < rows ? y * columns + x : -1;
  }
};

/// T is float or double. The homes are fixed, as they are throughout SLIC, so the pixels are grouped by home once and
/// every sum over a superpixel has a fixed order. Views of the wrong size throw Error.
template <class T>
class SuperpixelDistance {
 public:
  SuperpixelDistance(const Device& device, const SuperpixelShape& shape, const std::vector<int32_t>& homes);

  [[nodiscard]] const SuperpixelShape& shape() const { return shape_; }

  /// Writes the squared Euclidean distances.
  void forward(const Device& device, Span<const T> features, Span<const T> centres, Span<T> distances) const;

  /// Entries that are off the grid give nothing, whatever they hold. `weights` [batches, cells] gains the sum of the
  /// entries of `grad_distances` that refer to each cell.
  void backward(const Device& device, Span<const T> features, Span<const T> centres, Span<const T> grad_distances,
                Span<T> grad_features, Span<T> grad_centres, Span<T> weights = {}) const;

 private:
  SuperpixelShape shape_;
  /// A group is a fixed number of pixels with one home; -1 fills a cell's last group.
  Buffer<int32_t> grouped_pixels_;
  /// Each group's home, and each home's first group. Here cells are numbered on through the batches.
  Buffer<int32_t> group_cells_, first_groups_;
  /// [groups or cells, channels + 1, 9]: sums over the pixels. The extra channel is for `weights`.
  Buffer<T> group_sums_, cell_sums_;
};

}  // namespace penumbra::internal
