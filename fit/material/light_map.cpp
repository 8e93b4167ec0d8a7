#include "fit/material/light_map.h"

#include <array>
#include <queue>

namespace penumbra::internal::material {
namespace {

constexpr int side = Illumination::side, size = LightGuess::size;
/// In texels.
constexpr int widest_cell = 16;
constexpr std::array blur_steps{4, 2, 1};
constexpr float tiny = 1e-12F;

struct TexelShape {
  Vec3f direction;
  float solid_angle;
  /// The four around it, at each of the `blur_steps`.
  std::array<std::array<int32_t, 4>, blur_steps.size()> around;
};

const std::vector<TexelShape>& texel_shapes() {
  static const std::vector<TexelShape> shapes = [] {
    constexpr std::array<Vec2f, 4> ways{{{1, 0}, {-1, 0}, {0, 1}, {0, -1}}};
    std::vector<TexelShape> made(size);
    for (int32_t number = 0; number < size; ++number) {
      const CubeTexel texel = CubeTexel::of(number, side);
      made[number] = {
          normalized(texel.direction(side)), solid_angle_at(texel.direction(side)) * square(2.0F / side), {}};
      for (size_t step = 0; step < blur_steps.size(); ++step) {
        for (size_t way = 0; way < ways.size(); ++way) {
          const Vec2f within = Vec2f{0.5F, 0.5F} + ways[way] * static_cast<float>(blur_steps[step]);
          made[number].around[step][way] = cube_texel(texel.direction(side, within), side);
        }
      }
    }
    return made;
  }();
  return shapes;
}

/// A square of texels, from its first.
struct Square {
  float importance;
  int32_t first;
  int width;
  LightCell cell;

  bool operator<(const Square& other) const {
    return std::pair(importance, first) < std::pair(other.importance, other.first);
  }

  template <class Visit>
  void for_each_texel(const Visit& visit) const {
    for (int y = 0; y < width; ++y) {
      for (int x = 0; x < width; ++x) visit(first + y * side + x);
    }
  }
};

Vec3f log_of(const Vec3f& value) {
  return map([](float part) { return std::log(part + tiny); }, value);
}

Vec3f quotient(const Vec3f& top, const Vec3f& bottom) {
  return map([](float one, float other) { return one / (other + tiny); }, top, bottom);
}

/// A clipped texel takes most of a change in its cell.
float freedom_of(LightGuess::Kind kind) { return kind == LightGuess::Kind::clipped ? 1 : 0.05F; }

}  // namespace

void LightMap::partition(int count) {
  const std::vector<TexelShape>& shapes = texel_shapes();
  const auto square_at = [&](int32_t first, int width) {
    Square made{0, first, width, {}};
    made.for_each_texel([&](int32_t texel) {
      const Vec3f power = radiance(texel) * shapes[texel].solid_angle;
      made.cell.direction += shapes[texel].direction * (brightness(power) + tiny);
      made.cell.solid_angle += shapes[texel].solid_angle;
      made.cell.power += power;
    });
    made.cell.direction = normalized(made.cell.direction);
    made.importance = width > 1 ? brightness(made.cell.power) * std::pow(made.cell.solid_angle, 0.25F) : -1;
    return made;
  };
  std::priority_queue<Square> queue;
  for (int row = 0; row < cube_faces * side; row += widest_cell) {
    for (int column = 0; column < side; column += widest_cell) queue.push(square_at(row * side + column, widest_cell));
  }
  while (std::ssize(queue) + 3 <= count) {
    const Square whole = queue.top();
    const int half = whole.width / 2;
    queue.pop();
    for (int k = 0; k < 4; ++k) queue.push(square_at(whole.first + (k / 2 * side + k % 2) * half, half));
  }
  std::vector<Square> squares;
  for (; !queue.empty(); queue.pop()) squares.push_back(queue.top());
  std::ranges::stable_sort(squares, std::greater(), [](const Square& one) { return brightness(one.cell.power); });
  cells_.resize(squares.size());
  sides_.resize(squares.size());
  cell_of_.resize(size);
  for (int32_t k = 0; k < std::ssize(squares); ++k) {
    cells_[k] = squares[k].cell;
    sides_[k] = squares[k].width;
    squares[k].for_each_texel([&](int32_t texel) { cell_of_[texel] = k; });
  }
}

/// An a-trous blur of the correction's logarithm, about as wide as each cell, among texels of one kind.
void LightMap::smooth() {
  const std::vector<TexelShape>& shapes = texel_shapes();
  std::vector<Vec3f> logs(size), blurred(size);
  std::ranges::transform(ratios_, logs.begin(), log_of);
  for (size_t step = 0; step < blur_steps.size(); ++step) {
    for (int32_t texel = 0; texel < size; ++texel) {
      Vec3f sum = logs[texel];
      float count = 1;
      for (const int32_t other : shapes[texel].around[step]) {
        if (2 * blur_steps[step] > sides_[cell_of_[texel]] || guess_.kinds[other] != guess_.kinds[texel]) continue;
        sum += logs[other];
        ++count;
      }
      blurred[texel] = sum / count;
    }
    logs.swap(blurred);
  }
  std::ranges::transform(logs, ratios_.begin(),
                         [](const Vec3f& value) { return map([](float part) { return std::exp(part); }, value); });
}

void LightMap::correct(const std::vector<Vec3f>& factors) {
  constexpr float least_factor = 0.2F;
  const std::vector<TexelShape>& shapes = texel_shapes();
  smooth();
  std::vector<Vec3f> lacks(cells_.size()), free(cells_.size());
  for (size_t k = 0; k < cells_.size(); ++k) lacks[k] = cells_[k].power * factors[k];
  for (int32_t texel = 0; texel < size; ++texel) {
    const Vec3f power = radiance(texel) * shapes[texel].solid_angle;
    lacks[cell_of_[texel]] -= power;
    free[cell_of_[texel]] += power * freedom_of(guess_.kinds[texel]);
  }
  for (int32_t texel = 0; texel < size; ++texel) {
    const Vec3f change = quotient(lacks[cell_of_[texel]], free[cell_of_[texel]]) * freedom_of(guess_.kinds[texel]);
    ratios_[texel] = ratios_[texel] * max(grey(1) + change, grey(least_factor));
  }
}

void LightMap::scale(const Vec3f& factor) {
  for (Vec3f& ratio : ratios_) ratio = ratio * factor;
}

std::vector<LightTexel> LightMap::texels() const {
  std::vector<LightTexel> all(size);
  for (int32_t texel = 0; texel < size; ++texel) all[texel] = {radiance(texel), cell_of_[texel]};
  return all;
}

std::vector<CellSummary> LightMap::summaries() const {
  using enum LightGuess::Kind;
  const std::vector<TexelShape>& shapes = texel_shapes();
  std::vector<CellSummary> all(cells_.size());
  for (int32_t texel = 0; texel < size; ++texel) {
    CellSummary& sum = all[cell_of_[texel]];
    const LightGuess::Kind kind = guess_.kinds[texel];
    const float angle = shapes[texel].solid_angle;
    sum.log_ratio += guess_.radiance[texel] * angle;
    sum.seen_slope += brightness(radiance(texel)) * angle * freedom_of(kind);
    const Vec3f ratio = ratios_[texel];
    if (kind != unseen) (kind == seen ? sum.seen : sum.clipped) += Vec4f{ratio.x, ratio.y, ratio.z, 1} * angle;
  }
  const auto log_mean = [](const Vec4f& sum) {
    const Vec3f mean = sum.w > 0 ? log_of(sum.xyz() / sum.w) : Vec3f{};
    return Vec4f{mean.x, mean.y, mean.z, sum.w};
  };
  for (size_t k = 0; k < all.size(); ++k) {
    all[k] = {log_of(quotient(cells_[k].power, all[k].log_ratio)), log_mean(all[k].seen), log_mean(all[k].clipped),
              freedom_of(seen) * brightness(cells_[k].power) / (all[k].seen_slope + tiny)};
  }
  return all;
}

std::vector<float> LightMap::borders() const {
  const std::vector<TexelShape>& shapes = texel_shapes();
  std::vector<float> all(square(cells_.size()));
  for (int32_t texel = 0; texel < size; ++texel) {
    for (const int32_t beside : shapes[texel].around.back()) {
      const int32_t one = cell_of_[texel], other = cell_of_[beside];
      if (one != other) all[one * cells_.size() + other] += 2.0F / static_cast<float>(sides_[one] + sides_[other]);
    }
  }
  return all;
}

}  // namespace penumbra::internal::material
