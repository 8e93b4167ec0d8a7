// Conjugate gradients with a block Jacobi preconditioner, whose blocks are runs of views (the cluster Jacobi of Kushal
// and Agarwal 2012). Most captures are one run, which its Cholesky factor solves outright.
#include "fit/cameras/block_system.h"

#include <Eigen/Cholesky>
#include <Eigen/IterativeLinearSolvers>
#include <cstring>
#include <memory>

#include "compute/math/vec.h"
#include "compute/runtime/parallel.h"

namespace penumbra::internal {
namespace {

/// Longer runs need fewer iterations, but their factors take cubic time.
constexpr int run_rows = 640;

/// The left-looking Cholesky factor of a run, in tiles (Buttari et al. 2009). Tiles of zeros cost nothing.
class TiledCholesky {
 public:
  TiledCholesky(const std::vector<BlockRow>& rows, int first, int count, int threads)
      : size_(divide_up(count, tile_rows)), tiles_(size_t{1} * size_ * size_) {
    parallel_for(threads, size_, [&](int64_t i) {
      made(i, i).setIdentity();
      for (int64_t row = i * tile_rows; row < min<int64_t>(count, (i + 1) * tile_rows); ++row) {
        const BlockRow& given = rows[first + row];
        for (const auto& [number, k] : given.columns) {
          const int64_t column = number - first;
          if (column < 0) continue;
          made(i, column / tile_rows).block<6, 6>(row % tile_rows * 6, column % tile_rows * 6) =
              Eigen::Matrix<double, 6, 6, Eigen::RowMajor>::Map(given.blocks[k][0].data());
        }
      }
    });
    for (int64_t j = 0; j < size_ && is_definite; ++j) {
      parallel_for(threads, size_ - j, [&](int64_t below) {
        for (int64_t k = 0, i = j + below; k < j; ++k) {
          if (at(i, k) && at(j, k)) subtract_product(*at(i, k), *at(j, k), made(i, j));
        }
      });
      is_definite = Eigen::LLT<Eigen::Ref<Tile>>(*at(j, j)).info() == Eigen::Success;
      parallel_for(threads, size_ - j - 1, [&](int64_t below) {
        if (const std::unique_ptr<Tile>& tile = at(j + 1 + below, j))
          at(j, j)->transpose().triangularView<Eigen::Upper>().solveInPlace<Eigen::OnTheRight>(*tile);
      });
    }
  }

  [[nodiscard]] Eigen::VectorXd solve(const Eigen::VectorXd& right) const {
    Eigen::VectorXd x = Eigen::VectorXd::Zero(size_ * side);
    x.head(right.size()) = right;
    const auto part = [&](int64_t i) { return x.segment(i * side, side); };
    for (int64_t i = 0; i < size_; ++i) {
      for (int64_t k = 0; k < i; ++k) {
        if (at(i, k)) part(i).noalias() -= *at(i, k) * part(k);
      }
      at(i, i)->triangularView<Eigen::Lower>().solveInPlace(part(i));
    }
    for (int64_t i = size_ - 1; i >= 0; --i) {
      for (int64_t k = i + 1; k < size_; ++k) {
        if (at(k, i)) part(i).noalias() -= at(k, i)->transpose() * part(k);
      }
      at(i, i)->transpose().triangularView<Eigen::Upper>().solveInPlace(part(i));
    }
    return x.head(right.size());
  }

  bool is_definite = true;

 private:
  /// Two tiles fit in a core's first cache.
  static constexpr int tile_rows = 8, side = 6 * tile_rows;
  using Tile = Eigen::MatrixXd;

  /// c -= a b^T. Eigen is built without vector instructions, and this is where the time goes.
  static void subtract_product(const Tile& a, const Tile& b, Tile& c) {
    run_vectorized([&] {
      using Four = double __attribute__((vector_size(32)));
      // Sums for 12 rows and 4 columns stay in registers.
      for (int64_t j = 0; j < side; j += 4) {
        for (int64_t i = 0; i < side; i += 12) {
          Four sums[12]{};
          for (int64_t k = 0; k < side; ++k) {
#pragma GCC unroll 12
            for (int64_t s = 0; s < 12; ++s) {
              // A tile is not aligned for vectors.
              Four from;
              std::memcpy(&from, a.data() + k * side + i + 4 * (s % 3), sizeof from);
              sums[s] += from * b.data()[k * side + j + s / 3];
            }
          }
#pragma GCC unroll 12
          for (int64_t s = 0; s < 12; ++s) {
            double* to = c.data() + (j + s / 3) * side + i + 4 * (s % 3);
            Four rest;
            std::memcpy(&rest, to, sizeof rest);
            rest -= sums[s];
            std::memcpy(to, &rest, sizeof rest);
          }
        }
      }
    });
  }

  [[nodiscard]] const std::unique_ptr<Tile>& at(int64_t i, int64_t j) const { return tiles_[i * size_ + j]; }
  Tile& made(int64_t i, int64_t j) {
    if (!at(i, j)) tiles_[i * size_ + j] = std::make_unique<Tile>(Tile::Zero(side, side));
    return *at(i, j);
  }

  int64_t size_;
  std::vector<std::unique_ptr<Tile>> tiles_;
};

/// A preconditioner, as Eigen calls it.
struct BlockJacobi {
  std::vector<TiledCholesky> factors;

  [[nodiscard]] Eigen::VectorXd solve(Eigen::VectorXd residual) const {
    for (Eigen::Index run = 0, first = 0; run < std::ssize(factors); ++run, first += 6L * run_rows) {
      auto part = residual.segment(first, std::min(6L * run_rows, residual.size() - first));
      part = factors[run].solve(part);
    }
    return residual;
  }
  template <class Matrix>
  void compute(const Matrix& /*lower*/) {}
  [[nodiscard]] static Eigen::ComputationInfo info() { return Eigen::Success; }
};

Eigen::VectorXd iterate(const std::vector<BlockRow>& rows, const Eigen::VectorXd& right, BlockJacobi preconditioner) {
  Eigen::SparseMatrix<double, Eigen::RowMajor> lower(right.size(), right.size());
  for (int row = 0; row < right.size(); ++row) {
    lower.startVec(row);
    const BlockRow& given = rows[row / 6];
    for (const auto& [column, k] : given.columns) {
      for (int j = 0, first = 6 * column; j < 6 && first + j <= row; ++j)
        lower.insertBack(row, first + j) = given.blocks[k][row % 6][j];
    }
  }
  lower.finalize();
  Eigen::ConjugateGradient<decltype(lower), Eigen::Lower, BlockJacobi> solver(lower);
  solver.preconditioner() = std::move(preconditioner);
  // The step is taken again from new Jacobians, so more digits would only cost time.
  return solver.setTolerance(1e-6).setMaxIterations(300).solve(right);
}

}  // namespace

std::vector<Change> solve_blocks(const std::vector<BlockRow>& rows, int threads) {
  const auto count = static_cast<int>(rows.size());
  std::vector<Change> step(count);
  BlockJacobi jacobi;
  for (int first = 0; first < count; first += run_rows) {
    if (!jacobi.factors.emplace_back(rows, first, min(run_rows, count - first), threads).is_definite) return step;
  }
  Eigen::VectorXd x(6L * count);
  for (int k = 0; k < x.size(); ++k) x[k] = rows[k / 6].right[k % 6];
  x = count <= run_rows ? jacobi.solve(x) : iterate(rows, x, std::move(jacobi));
  for (int k = 0; k < x.size(); ++k) step[k / 6][k % 6] = x[k];
  return step;
}

}  // namespace penumbra::internal
