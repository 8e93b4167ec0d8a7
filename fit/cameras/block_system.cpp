// Conjugate gradients, preconditioned by the exact solution for each run of views. Most captures are one run.
#include "fit/cameras/block_system.h"

#include <numeric>

#include "compute/math/envelope.h"

namespace penumbra::internal {
namespace {

constexpr int run_length = 72;

using Values = std::vector<double>;

double dot_product(const Values& a, const Values& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

/// Calls `visit(row, column, value)` for each entry up to the diagonal.
template <class Visit>
void for_each_entry(const BlockSystem& system, const Visit& visit) {
  for (int row = 0; row < std::ssize(system.rows); ++row) {
    for (const auto& [column, block] : system.rows[row]) {
      for (int i = 0; i < 6; ++i) {
        for (int j = 0; j < (column < row ? 6 : i + 1); ++j) visit(6 * row + i, 6 * column + j, block[i][j]);
      }
    }
  }
}

}  // namespace

void BlockSystem::add(const BlockSystem& other) {
  for (size_t row = 0; row < rows.size(); ++row) {
    for (int i = 0; i < 6; ++i) right[row][i] += other.right[row][i];
    for (const auto& [column, block] : other.rows[row]) {
      Block& own = rows[row][column];
      for (int k = 0; k < 36; ++k) own[k / 6][k % 6] += block[k / 6][k % 6];
    }
  }
}

std::vector<Change> BlockSystem::solve() const {
  constexpr int most_rounds = 300;
  constexpr double tolerance = 1e-10;
  std::vector<int> first(6 * rows.size());
  for (int row = 0; row < std::ssize(first); ++row) first[row] = row - row % (6 * run_length);
  Envelope runs(first);
  for_each_entry(*this, [&](int row, int column, double value) {
    if (column >= first[row]) runs(row, column) = value;
  });
  std::vector<Change> solution(rows.size());
  if (!runs.factor()) return solution;

  Values miss, way(first.size());
  for (const Change& part : right) miss.insert(miss.end(), part.begin(), part.end());
  double at_start = 0, before = INFINITY;
  for (int round = 0; round < most_rounds; ++round) {
    Values guess = miss, image(first.size());
    runs.solve(guess.data());
    const double size = dot_product(guess, miss);
    if (round == 0) at_start = size;
    if (!(size > tolerance * at_start)) break;
    for (size_t k = 0; k < way.size(); ++k) way[k] = guess[k] + size / before * way[k];
    before = size;
    for_each_entry(*this, [&](int row, int column, double value) {
      image[row] += value * way[column];
      if (column < row) image[column] += value * way[row];
    });
    const double step = size / dot_product(way, image);
    for (size_t k = 0; k < way.size(); ++k) {
      solution[k / 6][k % 6] += step * way[k];
      miss[k] -= step * image[k];
    }
  }
  return solution;
}

}  // namespace penumbra::internal
