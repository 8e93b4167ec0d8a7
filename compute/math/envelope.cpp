#include "compute/math/envelope.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace penumbra::internal {
namespace {

/// In separate sums, which the processor works on at once.
double dot_product(const double* a, const double* b, int begin, int end) {
  std::array<double, 4> sums{};
  for (; begin + 4 <= end; begin += 4) {
    sums = {sums[0] + a[begin] * b[begin], sums[1] + a[begin + 1] * b[begin + 1], sums[2] + a[begin + 2] * b[begin + 2],
            sums[3] + a[begin + 3] * b[begin + 3]};
  }
  for (; begin < end; ++begin) sums[0] += a[begin] * b[begin];
  return sums[0] + sums[1] + sums[2] + sums[3];
}

}  // namespace

Envelope::Envelope(std::vector<int> first_columns) : first_(std::move(first_columns)), origins_(first_.size()) {
  size_t size = 0;
  for (size_t row = 0; row < first_.size(); ++row) {
    origins_[row] = size - first_[row];
    size += row + 1 - first_[row];
  }
  values_.resize(size);
}

bool Envelope::factor() {
  for (int row = 0; row < std::ssize(first_); ++row) {
    double* own = &values_[origins_[row]];
    for (int column = first_[row]; column < row; ++column) {
      const double* other = &values_[origins_[column]];
      own[column] =
          (own[column] - dot_product(own, other, std::max(first_[row], first_[column]), column)) * other[column];
    }
    const double pivot = own[row] - dot_product(own, own, first_[row], row);
    if (!(pivot > 0)) return false;
    own[row] = 1 / std::sqrt(pivot);
  }
  return true;
}

}  // namespace penumbra::internal
