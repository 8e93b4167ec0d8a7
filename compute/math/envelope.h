#pragma once

#include <cstddef>
#include <vector>

namespace penumbra::internal {

/// A symmetric matrix on the host whose rows are stored from their first entry to the diagonal. Its Cholesky factor
/// fits in the same place.
class Envelope {
 public:
  /// All zeros. Each row's first column is at most its own number.
  explicit Envelope(std::vector<int> first_columns);

  /// The column is at most the row.
  double& operator()(int row, int column) { return values_[origins_[row] + column]; }

  /// False if the matrix is not positive definite.
  [[nodiscard]] bool factor();

  /// After `factor`: replaces a right-hand side, of scalars or vectors, by the solution.
  template <class T>
  void solve(T* values) const {
    const auto size = static_cast<int>(first_.size());
    for (int row = 0; row < size; ++row) {
      const double* entries = &values_[origins_[row]];
      T sum = values[row];
      for (int column = first_[row]; column < row; ++column) sum -= values[column] * entries[column];
      values[row] = sum * entries[row];
    }
    for (int row = size - 1; row >= 0; --row) {
      const double* entries = &values_[origins_[row]];
      const T own = values[row] = values[row] * entries[row];
      for (int column = first_[row]; column < row; ++column) values[column] -= own * entries[column];
    }
  }

 private:
  std::vector<int> first_;
  /// Where each row's column 0 would be.
  std::vector<size_t> origins_;
  /// The factor's diagonal is stored inverted.
  std::vector<double> values_;
};

}  // namespace penumbra::internal
