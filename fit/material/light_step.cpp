#include "fit/material/light_step.h"

#include <Eigen/Cholesky>
#include <array>

#include "compute/runtime/parallel.h"

namespace penumbra::internal::material {
namespace {

/// A column for each channel.
using Channels = Eigen::Matrix<double, Eigen::Dynamic, 3>;

/// The channels' systems, which only the priors on color tie together.
class System {
 public:
  explicit System(const NormalEquations& equations) : right_(equations.unknowns(), 3) {
    const int size = equations.unknowns();
    for (int channel = 0; channel < 3; ++channel) {
      own_[channel].setZero(size, size);
      for (int row = 0; row < size; ++row) {
        for (int column = 0; column <= row; ++column) own_[channel](row, column) = equations.at(channel, row, column);
        right_(row, channel) = equations.at(channel, size, row);
      }
    }
  }

  /// Adds weight (x[first] - x[second] + value)^2 in one channel. `second` is below `first`, or -1 for none.
  void penalize(int channel, int first, int second, double value, double weight) {
    add(own_[channel], first, second, weight);
    right_(first, channel) -= weight * value;
    if (second >= 0) right_(second, channel) += weight * value;
  }

  /// The same for how far the three channels of that are from their mean.
  void penalize_color(int first, int second, const Vec3f& value, double weight) {
    ties_.push_back({first, second, weight});
    for (int channel = 0; channel < 3; ++channel) {
      const double pull = weight * (value[channel] - (value.x + value.y + value.z) / 3);
      right_(first, channel) -= pull;
      if (second >= 0) right_(second, channel) += pull;
    }
  }

  /// Adds weight (slopes . x + value)^2 in one channel.
  void penalize_sum(int channel, const Eigen::VectorXd& slopes, double value, double weight) {
    own_[channel].selfadjointView<Eigen::Lower>().rankUpdate(slopes, weight);
    right_.col(channel) -= slopes * (weight * value);
  }

  [[nodiscard]] Eigen::Index size() const { return right_.rows(); }

  void damp(int count, double share, double least) {
    for (Eigen::MatrixXd& matrix : own_)
      matrix.diagonal().head(count) = matrix.diagonal().head(count).array() * (1 + share) + least;
  }

  /// By conjugate gradients, with the channels' own Cholesky factors as the preconditioner.
  [[nodiscard]] Channels solve(int threads) const {
    constexpr int most_steps = 25;
    constexpr double tolerance = 1e-4;
    std::array<Eigen::LLT<Eigen::MatrixXd>, 3> factors;
    parallel_for(threads, 3, [&](int64_t channel) {
      Eigen::MatrixXd matrix = own_[channel];
      for (const auto& [first, second, weight] : ties_) add(matrix, first, second, weight * 2 / 3);
      factors[channel].compute(matrix);
    });
    Channels solution = Channels::Zero(right_.rows(), 3), rest = right_, direction = solution, eased = solution;
    double last = 1, first = 0;
    for (int step = 0; step < most_steps; ++step) {
      for (int channel = 0; channel < 3; ++channel) eased.col(channel) = factors[channel].solve(rest.col(channel));
      const double size = rest.cwiseProduct(eased).sum();
      if (step == 0) first = size;
      if (!(size > tolerance * first)) break;
      direction = eased + direction * (size / last);
      const Channels product = times(direction);
      const double length = size / direction.cwiseProduct(product).sum();
      solution += direction * length;
      rest -= product * length;
      last = size;
    }
    return solution;
  }

 private:
  struct Tie {
    int first, second;
    double weight;
  };

  static void add(Eigen::MatrixXd& lower, int first, int second, double weight) {
    lower(first, first) += weight;
    if (second < 0) return;
    lower(second, second) += weight;
    lower(first, second) -= weight;
  }

  [[nodiscard]] Channels times(const Channels& values) const {
    Channels product(values.rows(), 3);
    for (int channel = 0; channel < 3; ++channel)
      product.col(channel) = own_[channel].selfadjointView<Eigen::Lower>() * values.col(channel);
    for (const auto& [first, second, weight] : ties_) {
      Eigen::RowVector3d pull = values.row(first);
      if (second >= 0) pull -= values.row(second);
      pull = (pull.array() - pull.mean()) * weight;
      product.row(first) += pull;
      if (second >= 0) product.row(second) -= pull;
    }
    return product;
  }

  /// Their lower triangles.
  std::array<Eigen::MatrixXd, 3> own_;
  std::vector<Tie> ties_;
  Channels right_;
};

/// The weight in least squares of the pseudo-Huber loss.
double huber_weight(const Vec3f& residual, double scale) {
  return 1 / std::sqrt(1 + squared_length(residual) / (3 * square(scale)));
}

/// The photos' loss is about 1 in all, and these weights are relative to that.
void add_priors(const LightMap& light, System& system) {
  constexpr double background = 10, level = 0.01, greyness = 1, smoothness = 3e-4, even_color = 1e-2;
  constexpr double background_scale = 0.1, edge_scale = 0.5, sphere = 4 * half_turn;
  const std::vector<LightCell>& cells = light.cells();
  const std::vector<CellSummary> summaries = light.summaries();
  const std::vector<float> borders = light.borders();
  double power = 0;
  for (const LightCell& cell : cells) power += brightness(cell.power);
  for (int k = 0; k < std::ssize(cells); ++k) {
    const auto& [log_ratio, seen, clipped, seen_slope] = summaries[k];
    const double share = cells[k].solid_angle / sphere;
    const double seen_weight = background * seen.w / sphere * huber_weight(seen.xyz(), background_scale);
    for (int channel = 0; channel < 3; ++channel) {
      system.penalize(channel, k, -1, log_ratio[channel], level * share);
      if (seen.w > 0) system.penalize(channel, k, -1, seen[channel] / seen_slope, seen_weight * square(seen_slope));
      if (clipped[channel] < 0) system.penalize(channel, k, -1, clipped[channel], background * clipped.w / sphere);
    }
    system.penalize_color(k, -1, log_ratio, greyness * (share + brightness(cells[k].power) / power) / 2);
    for (int other = 0; other < k; ++other) {
      const float border = borders[k * cells.size() + other];
      if (border == 0) continue;
      const Vec3f step = log_ratio - summaries[other].log_ratio;
      for (int channel = 0; channel < 3; ++channel)
        system.penalize(channel, k, other, step[channel], smoothness * border * huber_weight(step, edge_scale));
      system.penalize_color(k, other, step, even_color * border);
    }
  }
}

/// Only the strength of highlights tells a bright light from a pale object, and few real surfaces reflect just 4%. So
/// the light as a whole is drawn toward the usual one.
void add_strength_prior(const LightEstimate& light, System& system) {
  constexpr double weight = 0.3;
  const std::vector<LightCell>& cells = light.environment.cells();
  float distances = 0;
  for (const Viewpoint& view : light.views) distances += squared_length(view.eye.xyz());
  for (int channel = 0; channel < 3; ++channel) {
    Eigen::VectorXd powers = Eigen::VectorXd::Zero(system.size());
    for (int k = 0; k < std::ssize(cells); ++k) powers[k] = cells[k].power[channel];
    // All of a flash falls on the side that is seen.
    powers[std::ssize(cells)] = 4 * light.flash[channel] * static_cast<float>(light.views.size()) / distances;
    system.penalize_sum(channel, powers / powers.sum(), std::log(powers.sum() / (4 * half_turn * light.usual_strength)),
                        weight);
  }
}

/// The exposures' smooth part is drawn toward 1, and their white balance more so.
void add_exposure_priors(const std::vector<Viewpoint>& views, int first, System& system) {
  constexpr double steadiness = 0.3, steady_color = 3;
  for (int term = 0; term < exposure_terms; ++term) {
    Vec3f sum{};
    float squares = 0;
    for (const Viewpoint& view : views) {
      sum += map([](float part) { return std::log(part); }, view.exposure) * exposure_term(view, term);
      squares += square(exposure_term(view, term));
    }
    // Where the cameras stand on a ring, several terms are the same function.
    const Vec3f value = sum / (squares + 0.05F * static_cast<float>(views.size()));
    for (int channel = 0; channel < 3; ++channel)
      system.penalize(channel, first + term, -1, value[channel], steadiness / (4 * half_turn));
    system.penalize_color(first + term, -1, value, steady_color);
  }
}

}  // namespace

void step_light(int threads, const NormalEquations& equations, LightEstimate& light) {
  constexpr double damping = 0.005, least_damping = 2e-4;
  constexpr double flash_greyness = 0.2, roughness_tie = 100, roughness_damping = 1, longest_step = 2;
  const int flash = static_cast<int>(light.environment.cells().size()), terms = flash + 1 + roughness_groups;
  System system(equations);
  system.damp(flash + 1, damping, least_damping);
  add_priors(light.environment, system);
  system.penalize_color(flash, -1, map([](float part) { return part > 0 ? std::log(part) : 0; }, light.flash),
                        flash_greyness);
  for (int group = flash + 1; group < terms; ++group) {
    system.penalize_color(group, -1, {}, roughness_tie);
    for (int channel = 0; channel < 3; ++channel) system.penalize(channel, group, -1, 0, roughness_damping);
  }
  add_strength_prior(light, system);
  add_exposure_priors(light.views, terms, system);
  const Channels steps = system.solve(threads);
  const auto step_of = [&](int row) {
    const double shortening = min(1.0, longest_step / steps.row(row).cwiseAbs().maxCoeff());
    return cast<float>(Vec3d{steps(row, 0), steps(row, 1), steps(row, 2)} * shortening);
  };
  // The photos are linear in the light, which must stay positive.
  const auto factor_of = [](const Vec3f& step) {
    return map([](float part) { return part > 0 ? 1 + part : std::exp(part); }, step);
  };
  std::vector<Vec3f> factors(flash);
  for (int cell = 0; cell < flash; ++cell) factors[cell] = factor_of(step_of(cell));
  light.environment.correct(factors);
  light.flash = light.flash * factor_of(step_of(flash));
  for (Viewpoint& view : light.views) {
    Vec3f step{};
    for (int term = 0; term < exposure_terms; ++term) step += step_of(terms + term) * exposure_term(view, term);
    view.exposure = view.exposure * factor_of(step);
  }
}

}  // namespace penumbra::internal::material
