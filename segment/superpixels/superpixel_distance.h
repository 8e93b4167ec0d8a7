// The distance from each pixel to the nine superpixels around it (Jampani et al., Superpixel Sampling Networks, 2018).
//
//   features  [batches, channels, pixels]
//   centres   [batches, channels, cells], where the cell in column x and row y is y * columns + x
//   homes     [batches, pixels]: each pixel's own cell
//   distances [batches, 9, pixels]: entry k is for the cell at (k % 3 - 1, k / 3 - 1) from the pixel's home
#pragma once

#include "compute/runtime/lease.h"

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

/// SuperpixelGroups whose memory is someone else's.
struct SuperpixelGroupsView {
  SuperpixelShape shape;
  Span<const int32_t> pixels, cells, first_groups;
};

/// The homes are fixed, as they are throughout SLIC, so the pixels are grouped by home once and every sum over a
/// superpixel has a fixed order.
struct SuperpixelGroups {
  SuperpixelShape shape;
  /// A group is a fixed number of pixels with one home; -1 fills a cell's last group.
  Buffer<int32_t> pixels;
  /// Each group's home, and each home's first group. Here cells are numbered on through the batches.
  Buffer<int32_t> cells, first_groups;

  operator SuperpixelGroupsView() const { return {shape, pixels, cells, first_groups}; }
};

SuperpixelGroups group_by_home(const Device& device, const SuperpixelShape& shape, const std::vector<int32_t>& homes);

template <class T>
struct SuperpixelGradients {
  Span<T> features;
  Span<T> centres;
  /// [batches, cells]: gains the sum of the entries of `grad_distances` that refer to each cell.
  Span<T> weights;
};

/// Writes the squared Euclidean distances. T is float or double.
template <class T>
void superpixel_distance(const Device& device, const SuperpixelGroupsView& groups, In<T> features, In<T> centres,
                         Out<T> distances, Scratch& scratch);

/// Entries that are off the grid give nothing, whatever they hold.
template <class T>
void superpixel_distance_backward(const Device& device, const SuperpixelGroupsView& groups, In<T> features,
                                  In<T> centres, In<T> grad_distances, const SuperpixelGradients<T>& gradients,
                                  Scratch& scratch);

}  // namespace penumbra::internal
