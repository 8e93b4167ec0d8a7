// The Gaussian scale space of a photo, and the extrema of its differences (Lowe 2004, sections 3 and 4).
#pragma once

#include "sfm/features/tiles.cuh"

namespace penumbra::internal {

constexpr int levels_per_octave = 3, gaussian_levels = levels_per_octave + 3;
/// Of an octave's first level, in its pixels.
constexpr float first_sigma = 1.6F;

/// 2^x for |x| < 2, by its series. The library's differs between the back ends.
PENUMBRA_HD inline float power_of_two(float x) {
  const float y = x * 0.69314718F;
  return 1 + y * (1 + y * (1 / 2.F + y * (1 / 6.F + y * (1 / 24.F + y * (1 / 120.F + y / 720)))));
}

/// Blurs a tile with a separable kernel.
template <int radius>
struct GaussianBlur {
  static constexpr int side = 64, padded = side + 2 * radius;
  struct Tile {
    float given[padded][padded], across[padded][side];
  };

  const float* from;
  float* to;
  int width, height;
  float weights[radius + 1];

  PENUMBRA_HD void operator()(int group, int /*lane*/, int /*lanes*/) const {
    Tile& tile = group_memory<Tile>();
    const GaussianBlur own = *this;
    const int columns = divide_up(width, side), left = group % columns * side, top = group / columns * side;
    const bool is_inside = left >= radius && left + side + radius <= width;
    const auto row = [&](int y) { return own.from + int64_t{clamp(top + y - radius, 0, own.height - 1)} * own.width; };
    if (is_inside) {
      group_for_cells<padded, padded>([&](int y, int x) { tile.given[y][x] = row(y)[left + x - radius]; });
    } else {
      group_for_cells<padded, padded>(
          [&](int y, int x) { tile.given[y][x] = row(y)[clamp(left + x - radius, 0, own.width - 1)]; });
    }
    group_for_cells<padded, side>(
        [&](int y, int x) { tile.across[y][x] = own.sum([&](int k) { return tile.given[y][x + radius + k]; }); });
    const auto down = [&](int y, int x) {
      own.to[int64_t{top + y} * own.width + left + x] = own.sum([&](int k) { return tile.across[y + radius + k][x]; });
    };
    if (is_inside && top + side <= height) return group_for_cells<side, side>(down);
    group_for_cells<side, side>([&](int y, int x) {
      if (top + y < own.height && left + x < own.width) down(y, x);
    });
  }

  template <int k = radius, class Tap>
  [[nodiscard]] PENUMBRA_HD float sum(const Tap& tap) const {
    if constexpr (k == 0) {
      return weights[0] * tap(0);
    } else {
      return std::fma(weights[k], tap(-k) + tap(k), sum<k - 1>(tap));
    }
  }
};

struct Extremum {
  /// In the octave's pixels and levels.
  Vec3f place;
  /// Zero if it is too weak, lies along an edge, or does not settle.
  float contrast;

  [[nodiscard]] PENUMBRA_HD float sigma() const { return first_sigma * power_of_two(place.z / levels_per_octave); }
};

struct Octave {
  /// Extrema keep this far from the sides.
  static constexpr int margin = 5;
  /// Of a difference of Gaussians, in grey levels. It is low, for dim and plain objects: the strongest are kept anyway.
  static constexpr float least_contrast = 0.5F;

  Images<float> levels;

  [[nodiscard]] PENUMBRA_HD bool holds(const Vec3i& at) const {
    return at.x >= margin && at.y >= margin && at.x < levels.extent.width - margin &&
           at.y < levels.extent.height - margin && at.z >= 1 && at.z <= levels_per_octave;
  }

  /// The extremum of the quadratic through the differences around a sample (Lowe's equations 2 to 4).
  [[nodiscard]] PENUMBRA_HD Extremum refined(Vec3i at) const {
    constexpr int most_moves = 3;
    constexpr float edge_ratio = 10, far_offset = 0.6F;
    for (int move = 0;; ++move) {
      const auto d = [&](int x, int y, int z) {
        return levels(at.z + z + 1, at.y + y, at.x + x) - levels(at.z + z, at.y + y, at.x + x);
      };
      const float centre = d(0, 0, 0);
      const Vec3f after{d(1, 0, 0), d(0, 1, 0), d(0, 0, 1)}, before{d(-1, 0, 0), d(0, -1, 0), d(0, 0, -1)};
      const Vec3f gradient = (after - before) * 0.5F, second = after + before - Vec3f{2, 2, 2} * centre;
      const float xy = (d(1, 1, 0) - d(1, -1, 0) - d(-1, 1, 0) + d(-1, -1, 0)) / 4,
                  xz = (d(1, 0, 1) - d(1, 0, -1) - d(-1, 0, 1) + d(-1, 0, -1)) / 4,
                  yz = (d(0, 1, 1) - d(0, 1, -1) - d(0, -1, 1) + d(0, -1, -1)) / 4;
      const Vec3f offset = -(inverse(Mat3f{{{second.x, xy, xz}, {xy, second.y, yz}, {xz, yz, second.z}}}) * gradient);
      const auto step = [](float by) { return by > far_offset ? 1 : by < -far_offset ? -1 : 0; };
      const Vec3i next = at + Vec3i{step(offset.x), step(offset.y), 0};
      if (!(next == at) && move < most_moves && holds(next)) {
        at = next;
        continue;
      }
      const float contrast = std::fabs(centre + dot(gradient, offset) / 2);
      const bool is_blob =
          square(second.x + second.y) * edge_ratio < square(edge_ratio + 1) * (second.x * second.y - xy * xy);
      const bool is_near = std::fabs(offset.x) < 1 && std::fabs(offset.y) < 1 && std::fabs(offset.z) < 1;
      return {cast<float>(at) + offset, is_blob && is_near && contrast > least_contrast ? contrast : 0};
    }
  }
};

/// An extremum as a number whose low bits sort the strongest first.
struct Candidate {
  static constexpr int strength_bits = 16;
  static constexpr uint64_t none = ~uint64_t{0};

  uint16_t weakness, x, y;
  uint8_t level, octave;
};

/// Finds the extrema of a tile. Each cell of a few pixels keeps its strongest, so the list has a fixed size and order.
struct FindExtrema {
  static constexpr int columns = 64, rows = 16, cell = 4;
  struct Tile {
    float differences[gaussian_levels - 1][rows + 2][columns + 2];
    int32_t is_extreme[rows][columns];
    uint64_t cells[rows / cell][columns / cell];
  };
  static constexpr int cells_per_tile = rows * columns / (cell * cell);

  Octave octave;
  int number;
  uint64_t* candidates;

  PENUMBRA_HD void operator()(int group, int /*lane*/, int /*lanes*/) const {
    Tile& tile = group_memory<Tile>();
    const Images<float> levels = octave.levels;
    const int width = levels.extent.width, height = levels.extent.height, across = divide_up(width, columns);
    const int left = group % across * columns, top = group / across * rows;
    const auto subtract = [&](const auto& column) {
      for (int level = 0; level + 1 < gaussian_levels; ++level) {
        group_for_cells<rows + 2, columns + 2>([&](int y, int x) {
          const int row = clamp(top + y - 1, 0, height - 1);
          tile.differences[level][y][x] = levels(level + 1, row, column(x)) - levels(level, row, column(x));
        });
      }
    };
    if (left > 0 && left + columns < width) {
      subtract([&](int x) { return left + x - 1; });
    } else {
      subtract([&](int x) { return clamp(left + x - 1, 0, width - 1); });
    }
    group_for_cells<rows / cell, columns / cell>([&](int y, int x) { tile.cells[y][x] = Candidate::none; });
    for (int level = 1; level <= levels_per_octave; ++level) {
      group_for_cells<rows, columns>([&](int y, int x) {
        const float value = tile.differences[level][y + 1][x + 1];
        const auto extreme = [&](const auto& pick) {
          const auto of_row = [&](const float* row) { return pick(pick(row[x], row[x + 1]), row[x + 2]); };
          const auto of_level = [&](const auto& at) {
            return pick(pick(of_row(at[y]), of_row(at[y + 1])), of_row(at[y + 2]));
          };
          return pick(pick(of_level(tile.differences[level - 1]), of_level(tile.differences[level])),
                      of_level(tile.differences[level + 1]));
        };
        constexpr float least = 0.8F * Octave::least_contrast;
        const float highest = extreme([](float a, float b) { return max(a, b); }),
                    lowest = extreme([](float a, float b) { return min(a, b); });
        tile.is_extreme[y][x] = (value >= max(highest, least) ? 1 : 0) + (value <= min(lowest, -least) ? 1 : 0);
      });
      group_for(rows * columns, [&](int index) {
        const int y = index / columns, x = index % columns;
        if (tile.is_extreme[y][x] != 0) offer({left + x, top + y, level}, tile.cells[y / cell][x / cell]);
      });
    }
    group_for_cells<rows / cell, columns / cell>([&](int y, int x) {
      const uint64_t kept = tile.cells[y][x];
      candidates[int64_t{group} * cells_per_tile + y * (columns / cell) + x] =
          kept << Candidate::strength_bits | kept >> (64 - Candidate::strength_bits);
    });
  }

  PENUMBRA_HD void offer(const Vec3i& at, uint64_t& kept) const {
    if (!octave.holds(at)) return;
    const Extremum extremum = octave.refined(at);
    if (extremum.contrast == 0) return;
    // Larger features survive a larger change of view.
    const float strength = extremum.contrast * std::sqrt(extremum.sigma() * static_cast<float>(1 << number));
    const auto bits = bit_cast<uint64_t>(Candidate{static_cast<uint16_t>(~(bit_cast<uint32_t>(strength) >> 15)),
                                                   static_cast<uint16_t>(at.x), static_cast<uint16_t>(at.y),
                                                   static_cast<uint8_t>(at.z), static_cast<uint8_t>(number)});
    atomic_min(&kept, bits >> Candidate::strength_bits | bits << (64 - Candidate::strength_bits));
  }
};

}  // namespace penumbra::internal
