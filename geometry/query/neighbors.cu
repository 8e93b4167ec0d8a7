#include "geometry/query/neighbors.h"

#include "compute/algorithm/scatter.cuh"
#include "compute/runtime/arguments.h"
#include "geometry/query/neighbor_search.cuh"
#include "penumbra/points.h"

namespace penumbra::internal {
namespace {

/// Whether trying every pair is quicker than building a tree. The results are the same.
bool are_few(const Device& device, const Clouds& queries, const Clouds& others, int count = 1) {
  const int64_t each = others.size() / others.count;
  return each <= (device.is_cuda() ? 4096 : 48) && queries.size() * each <= int64_t{1} << (count == 1 ? 28 : 26);
}

/// For the one nearest point in three dimensions.
struct TryEveryPoint {
  Clouds queries, others;
  Nearest out;

  PENUMBRA_HD void operator()(int64_t query) const {
    const RowRange rows =
        rows_for(queries.batches, query, others.batches, static_cast<int32_t>(others.points().size()));
    const PointProbe probe({queries.points()}, query);
    float best = INFINITY;
    int32_t best_row = -1;
#pragma unroll 8
    for (int32_t row = rows.first; row <= rows.last; ++row) {
      const float distance = probe.to(others.points()[row]);
      best_row = distance < best ? row : best_row;
      best = distance < best ? distance : best;
    }
    out.squared_distances[query] = best;
    out.rows[query] = best_row;
  }
};

/// Three batches for each cloud: its points; the queries' padding, which the others match with nothing; and the others'
/// padding, likewise.
struct BatchesAroundPadding {
  PaddedClouds queries, others;
  Span<Vec3i> of_queries, of_others;

  PENUMBRA_HD void operator()(int64_t cloud) const {
    const auto first = static_cast<int32_t>(cloud * queries.size), other = static_cast<int32_t>(cloud * others.size);
    of_queries[cloud] = {first, first + queries.length(cloud), first + queries.size};
    of_others[cloud] = {other, other + others.length(cloud), other + others.length(cloud)};
  }
};

struct EvenBatches {
  int32_t sizes[2];
  Span<int32_t> firsts;
  PENUMBRA_HD void operator()(int64_t index) const {
    const int64_t clouds = firsts.size() / 2;
    firsts[index] = static_cast<int32_t>(index % clouds) * (index < clouds ? sizes[0] : sizes[1]);
  }
};

std::array<Clouds, 2> even_clouds(Lease& lease, Span<const Vec3f> points, Span<const Vec3f> others, int clouds) {
  require(clouds >= 1 && points.size() % clouds == 0 && others.size() % clouds == 0, "clouds",
          "must divide the numbers of points");
  require(points.size() + others.size() <= int64_t{1} << 30, "points", "are too many");
  const Span<const float> first = points.as<const float>(), second = others.as<const float>();
  if (clouds == 1) return {Clouds{first}, {second}};
  const Span<int32_t> firsts = lease.take<int32_t>(int64_t{2} * clouds);
  for_each(lease.device(), "even batches", firsts.size(),
           EvenBatches{{static_cast<int32_t>(points.size() / clouds), static_cast<int32_t>(others.size() / clouds)},
                       firsts});
  return {Clouds{first, firsts.subspan(0, clouds)}, {second, firsts.subspan(clouds, clouds)}};
}

/// The gradients of the pairs' distances. The sums' rows are the points and then the others.
struct PairTerms {
  NeighborPairs pairs;
  Table<const float> points, others;
  int32_t point_count, other_count;
  /// Of pairs for each point.
  int count;
  Fault fault;

  template <class Sink>
  PENUMBRA_HD void operator()(const Item& item, Sink& sink) const {
    const bool is_reversed = item.index >= point_count * count;
    const int32_t row = pairs.rows[item.index];
    const int32_t point = is_reversed ? row : item.index / count;
    const int32_t other = is_reversed ? item.index - point_count : row;
    if (point >= point_count || other >= other_count) fault.raise();
    const bool counts = item.live && row >= 0 && point < point_count && other < other_count;
    const float weight = pairs.is_chamfer ? pairs.grad[0] / static_cast<float>(is_reversed ? other_count : point_count)
                                          : pairs.grad[item.index];
    const auto slope = [&](float gap) {
      return pairs.metric == Metric::squared ? gap * (2 * weight) : gap > 0 ? weight : gap < 0 ? -weight : 0;
    };
    for (int first = 0; first < pairs.dimensions; first += 4) {
      const Vec4f term = counts ? map(slope, points.load(point, first) - others.load(other, first)) : Vec4f{};
      sink.add(RowTerms<float, 2>{{counts ? point : -1, counts ? point_count + other : -1}, {term, -term}}, first);
    }
  }
};

struct FlushPairs {
  RowSums<float> sums;
  Table<float> points, others;
  int64_t point_count;
  Update how;

  PENUMBRA_HD void operator()(int64_t row) const {
    const bool is_point = row < point_count;
    sums.take(row, [&](int first, const Vec4f& sum) {
      (is_point ? points : others).update(how, is_point ? row : row - point_count, first, sum);
    });
  }
};

#ifdef __CUDACC__
/// False if the lists are too long for a warp's registers.
bool search_by_warps(Lease& lease, const NeighborSearch& search) {
  const int slots = divide_up(search.rule.count, warp_size);
  if (slots > 16) return false;
  const int64_t count = search.queries.size();
  const auto blocks = static_cast<unsigned>(divide_up<int64_t>(count * warp_size, neighbor_block_size));
  const auto kernel = slots == 1 ? neighbors_kernel<1> : slots <= 4 ? neighbors_kernel<4> : neighbors_kernel<16>;
  launch(lease.device(), "nearest neighbours", {blocks, neighbor_block_size}, kernel, count, search,
         WideNodes(lease, search.tree));
  return true;
}
#endif

/// Turns squared distances into their shares of the two means.
struct WeighDirections {
  Span<float> distances;
  int64_t points;
  PENUMBRA_HD void operator()(int64_t index) const {
    distances[index] /= static_cast<float>(index < points ? points : distances.size() - points);
  }
};

}  // namespace

std::array<Clouds, 2> without_padding(Lease& lease, const PaddedClouds& queries, const PaddedClouds& others) {
  const int64_t clouds = queries.lengths.size();
  require_size("lengths", others.lengths.size(), clouds);
  require(clouds * (int64_t{queries.size} + others.size) <= int64_t{1} << 30, "points", "are too many");
  const BatchesAroundPadding batches{queries, others, lease.take<Vec3i>(clouds), lease.take<Vec3i>(clouds)};
  for_each(lease.device(), "batches around padding", clouds, batches);
  const int64_t count = max<int64_t>(clouds, 1);
  return {Clouds{queries.coordinates, batches.of_queries.as<int32_t>(), queries.dimensions, count},
          {others.coordinates, batches.of_others.as<int32_t>(), others.dimensions, count}};
}

void find_neighbors(Lease& lease, const Clouds& queries, const Clouds& others, const NeighborRule& rule,
                    const Nearest& nearest) {
  const Device& device = lease.device();
  const int64_t size = queries.size();
  require_size("nearest.squared_distances", nearest.squared_distances.size(), size * rule.count);
  require_size("nearest.rows", nearest.rows.size(), size * rule.count);
  if (nearest.rows.empty()) return;
  const bool in_space = queries.dimensions == 3 && rule.metric == Metric::squared;
  const bool is_single = in_space && rule.count == 1 && !rule.by_row && rule.bound == INFINITY;
  const bool has_tree = in_space && others.size() > 0 && !are_few(device, queries, others, rule.count);
  if (is_single && !has_tree) return for_each(device, "try every point", size, TryEveryPoint{queries, others, nearest});

  NeighborSearch search{queries, others, static_cast<int32_t>(others.size()), rule, nearest};
  const PointTree tree = has_tree ? PointTree(lease, others.points(), others.batches) : PointTree();
  search.tree = tree.view();
#ifdef __CUDACC__
  if (device.is_cuda() && search_by_warps(lease, search)) return;
#endif
  const Span<uint32_t> order = lease.take<uint32_t>(has_tree ? size : 0);
  if (has_tree) spatial_order(device, {queries.points()}, order, lease.scratch(), queries.batches);
  if (is_single) return point_to_point(device, queries.points(), tree, nearest, {queries.batches, order});
  for_each(device, "nearest neighbours", size, SearchByThread{search, order});
}

void neighbors_backward(Lease& lease, const NeighborPairs& pairs, Span<float> grad_points, Span<float> grad_others,
                        Update how) {
  const Device& device = lease.device();
  const int dimensions = pairs.dimensions;
  const int64_t points = pairs.points.size() / dimensions, others = pairs.others.size() / dimensions;
  const int64_t count = pairs.is_chamfer ? 1 : pairs.rows.size() / max<int64_t>(points, 1);
  require(pairs.rows.size() <= INT32_MAX, "rows", "are too many");
  require_size("rows", pairs.rows.size(), pairs.is_chamfer ? points + others : points * count);
  require_size(pairs.is_chamfer ? "grad_loss" : "grad_squared_distances", pairs.grad.size(),
               pairs.is_chamfer ? 1 : pairs.rows.size());
  require_size_or_none("gradients.points", grad_points.size() / dimensions, points);
  require_size_or_none("gradients.positions", grad_others.size() / dimensions, others);
  const RowSums<float> sums(lease, points + others, dimensions, {1, static_cast<int>(pairs.rows.size())});
  scatter(lease, "point pairs backward", sums,
          PairTerms{pairs,
                    {pairs.points, dimensions},
                    {pairs.others, dimensions},
                    static_cast<int32_t>(points),
                    static_cast<int32_t>(others),
                    static_cast<int>(count),
                    fault_of(device, "rows: one is out of range")});
  for_each(device, "flush pairs", points + others,
           FlushPairs{sums, {grad_points, dimensions}, {grad_others, dimensions}, points, how});
  throw_fault(device);
}

}  // namespace penumbra::internal

namespace penumbra {

using namespace internal;

void nearest_neighbors(const Device& device, In<Vec3f> points, In<Vec3f> others, const Nearest& nearest,
                       Scratch& scratch, const NeighborOptions& options) {
  require(options.count >= 1, "options.count", "must be at least 1");
  Lease lease(device, scratch);
  const auto [queries, items] = even_clouds(lease, points, others, options.clouds);
  find_neighbors(lease, queries, items, {options.count}, nearest);
}

void nearest_neighbors_backward(const Device& device, In<Vec3f> points, In<Vec3f> others, In<int32_t> rows,
                                In<float> grad_squared_distances, const DistanceGradients<float>& gradients,
                                Scratch& scratch) {
  Lease lease(device, scratch);
  neighbors_backward(lease, {points.as<const float>(), others.as<const float>(), rows, grad_squared_distances},
                     gradients.points.as<float>(), gradients.positions.as<float>(), Update::add);
}

void chamfer_distance(const Device& device, In<Vec3f> points, In<Vec3f> others, Span<float> loss, Span<int32_t> rows,
                      Scratch& scratch, int clouds) {
  require(!points.empty(), "points", "is empty");
  require(!others.empty(), "others", "is empty");
  require_size("loss", loss.size(), 1);
  require_size("rows", rows.size(), points.size() + others.size());
  Lease lease(device, scratch);
  const auto [a, b] = even_clouds(lease, points, others, clouds);
  const Span<float> distances = lease.take<float>(rows.size());
  const Nearest of_a{distances.subspan(0, points.size()), rows.subspan(0, points.size())};
  const Nearest of_b{distances.subspan(points.size(), others.size()), rows.subspan(points.size(), others.size())};
  if (are_few(device, a, b) || are_few(device, b, a)) {
    find_neighbors(lease, a, b, {}, of_a);
    find_neighbors(lease, b, a, {}, of_b);
  } else {
    // Each tree's order also serves its points as queries.
    const PointTree tree_a(lease, points, a.batches), tree_b(lease, others, b.batches);
    point_to_point(device, points, tree_b, of_a, {a.batches, tree_a.order()});
    point_to_point(device, others, tree_a, of_b, {b.batches, tree_b.order()});
  }
  for_each(device, "weigh directions", distances.size(), WeighDirections{distances, points.size()});
  sum_up(device, distances, 1, loss);
}

void chamfer_distance_backward(const Device& device, In<Vec3f> points, In<Vec3f> others, In<int32_t> rows,
                               In<float> grad_loss, const DistanceGradients<float>& gradients, Scratch& scratch) {
  Lease lease(device, scratch);
  neighbors_backward(lease, {points.as<const float>(), others.as<const float>(), rows, grad_loss, true},
                     gradients.points.as<float>(), gradients.positions.as<float>(), Update::add);
}

}  // namespace penumbra
