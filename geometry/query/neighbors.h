// Neighbours in clouds of any dimension. Each search gives the same bits as trying every pair, on both back ends.
#pragma once

#include <array>

#include "compute/kernel/table.h"
#include "geometry/query/nearest.h"

namespace penumbra::internal {

/// Points in batches of any sizes.
struct Clouds {
  /// [points, dimensions]
  Span<const float> coordinates;
  Batches batches;
  int dimensions = 3;
  /// How many of the batches are clouds. Any others hold padding, or nothing.
  int64_t count = max<int64_t>(batches.size(), 1);

  [[nodiscard]] int64_t size() const { return coordinates.size() / dimensions; }
  /// For three dimensions.
  [[nodiscard]] PENUMBRA_HD Span<const Vec3f> points() const { return coordinates.as<const Vec3f>(); }
};

/// Clouds that are padded to one size.
struct PaddedClouds {
  /// [clouds, size, dimensions]
  Span<const float> coordinates;
  /// How many points each really has.
  Span<const int64_t> lengths;
  int size;
  int dimensions;

  [[nodiscard]] PENUMBRA_HD int32_t length(int64_t cloud) const {
    return static_cast<int32_t>(clamp<int64_t>(lengths[cloud], 0, size));
  }
};

/// The two in batches such that padding neither finds anything nor is found. Rows stay as they are.
std::array<Clouds, 2> without_padding(Lease& lease, const PaddedClouds& queries, const PaddedClouds& others);

/// A distance is the sum of the squares of the coordinates' differences, or of their absolute values.
enum class Metric { squared, manhattan };

struct NeighborRule {
  int count = 1;
  Metric metric = Metric::squared;
  /// Only distances below this count.
  float bound = INFINITY;
  /// Keeps the lowest rows within the bound, in place of the nearest: a ball query.
  bool by_row = false;
};

/// `nearest_neighbors` for such clouds. The two have as many batches and dimensions.
void find_neighbors(Lease& lease, const Clouds& queries, const Clouds& others, const NeighborRule& rule,
                    const Nearest& nearest);

/// Pairs of points, and the gradient with respect to their distances.
struct NeighborPairs {
  Span<const float> points, others;
  /// As many for each point. For a Chamfer distance, one for each point and then one for each of the others.
  Span<const int32_t> rows;
  /// One for each pair, or for a Chamfer distance one in all.
  Span<const float> grad;
  bool is_chamfer = false;
  int dimensions = 3;
  Metric metric = Metric::squared;
};

/// Either gradient may be empty.
void neighbors_backward(Lease& lease, const NeighborPairs& pairs, Span<float> grad_points, Span<float> grad_others,
                        Update how);

}  // namespace penumbra::internal
