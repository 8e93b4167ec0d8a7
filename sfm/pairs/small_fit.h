// Robust fits of a few parameters: one pose, or the motion between two photos.
#pragma once

#include <Eigen/Cholesky>
#include <vector>

#include "compute/algorithm/sampling.h"
#include "compute/runtime/parallel.h"
#include "geometry/camera/calibration.h"

namespace penumbra::internal {

/// The rotation, turned further by a small rotation vector.
inline Mat3d turned(const Mat3d& rotation, const double* vector) {
  return rotation_from_quaternion(2, {vector[0], vector[1], vector[2]}) * rotation;
}

/// Levenberg-Marquardt on the Cauchy loss, with Jacobians by differences. `model.moved(step)` takes `size` numbers of
/// about the size of radians, and `model.residual(datum)` is a Vec2d in units of the loss's scale. Returns the cost.
template <int size, class Model, class Datum>
double fit_small(Model& model, const std::vector<Datum>& data, int steps) {
  using Step = Eigen::Matrix<double, size, 1>;
  constexpr double difference = 1e-6, settled = 1e-4;
  const auto cost_of = [&](const Model& trial) {
    double sum = 0;
    run_vectorized([&] {
      for (const Datum& datum : data) sum += std::log(1 + squared_length(trial.residual(datum)));
    });
    return sum;
  };
  double cost = cost_of(model), damping = 1e-4;
  for (int step = 0; step < steps; ++step) {
    std::array<Model, size> nudged;
    for (int k = 0; k < size; ++k) nudged[k] = model.moved(Step(Step::Unit(k) * difference).data());
    Eigen::Matrix<double, size, size> normal = Eigen::Matrix<double, size, size>::Zero();
    Step gradient = Step::Zero();
    run_vectorized([&] {
      for (const Datum& datum : data) {
        const Vec2d residual = model.residual(datum);
        const double weight = 1 / (1 + squared_length(residual));
        std::array<Vec2d, size> columns;
        for (int i = 0; i < size; ++i) {
          columns[i] = (nudged[i].residual(datum) - residual) * (1 / difference);
          gradient[i] += weight * dot(columns[i], residual);
          for (int j = 0; j <= i; ++j) normal(i, j) += weight * dot(columns[i], columns[j]);
        }
      }
    });
    normal.diagonal().array() = normal.diagonal().array() * (1 + damping) + 1e-9;
    const Model next = model.moved(Step(normal.llt().solve(-gradient)).data());
    const double gain = cost - cost_of(next);
    damping *= gain > 0 ? 0.2 : 20;
    if (gain > 0) model = next, cost -= gain;
    if (std::fabs(gain) < settled * cost) break;
  }
  return cost;
}

}  // namespace penumbra::internal
