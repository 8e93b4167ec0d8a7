// One query's search for its neighbours: by a thread, or on a GPU by a whole warp.
#pragma once

#include "compute/kernel/warp.cuh"
#include "geometry/query/neighbors.h"
#include "geometry/query/tree_search.h"

namespace penumbra::internal {

struct NeighborSearch {
  Clouds queries, others;
  int32_t other_count;
  NeighborRule rule;
  Nearest out;
  /// Without leaves, every point is tried.
  TreeView<Vec3f> tree{};

  [[nodiscard]] PENUMBRA_HD RowRange rows_of(int64_t query) const {
    return rows_for(queries.batches, query, others.batches, other_count);
  }

  /// In three dimensions it has the bits of PointProbe's.
  [[nodiscard]] PENUMBRA_HD float distance(int64_t query, int64_t row) const {
    const int dimensions = queries.dimensions;
    float sum = 0;
    for (int k = 0; k < dimensions; ++k) {
      const float gap = queries.coordinates[query * dimensions + k] - others.coordinates[row * dimensions + k];
      sum = rule.metric == Metric::squared ? std::fma(gap, gap, sum) : sum + std::fabs(gap);
    }
    return sum;
  }

  /// The least keys are kept, and this one stands for none.
  static constexpr uint64_t no_key = uint64_t{0x7f800000} << 32;

  [[nodiscard]] PENUMBRA_HD uint64_t key_of(float distance, int32_t row) const {
    const uint64_t bits = bit_cast<uint32_t>(distance), number = static_cast<uint32_t>(row);
    return !(distance < rule.bound) ? no_key : rule.by_row ? number << 32 | bits : bits << 32 | number;
  }

  [[nodiscard]] PENUMBRA_HD uint64_t read(int64_t place) const {
    return key_of(out.squared_distances[place], out.rows[place]);
  }

  PENUMBRA_HD void write(int64_t place, uint64_t key) const {
    const auto high = static_cast<uint32_t>(key >> 32), low = static_cast<uint32_t>(key);
    out.squared_distances[place] = key == no_key ? INFINITY : bit_cast<float>(rule.by_row ? low : high);
    out.rows[place] = key == no_key ? -1 : static_cast<int32_t>(rule.by_row ? high : low);
  }
};

/// Keeps a query's part of the result in order, by insertion.
struct KeepSorted {
  const NeighborSearch& search;
  int64_t first;

  PENUMBRA_HD void operator()(float distance, int32_t row, float& worst, int32_t& worst_row) const {
    const int64_t last = first + search.rule.count - 1;
    const uint64_t key = search.key_of(distance, row);
    if (key >= search.read(last)) return;
    int64_t place = last;
    while (place > first && key < search.read(place - 1)) --place;
    // The tree's last leaf repeats an item.
    if (place > first && search.out.rows[place - 1] == row) return;
    for (int64_t k = last; k > place; --k) {
      search.out.squared_distances[k] = search.out.squared_distances[k - 1];
      search.out.rows[k] = search.out.rows[k - 1];
    }
    search.write(place, key);
    worst = search.rule.by_row ? search.rule.bound : min(search.out.squared_distances[last], search.rule.bound);
    worst_row = search.out.rows[last];
  }
};

/// Sees no box beyond a squared distance.
struct BoundedProbe : PointProbe {
  float bound;

  using PointProbe::to;
  [[nodiscard]] PENUMBRA_HD float to(const OrientedBox& box) const {
    const float distance = PointProbe::to(box);
    return distance <= bound * distance_slack ? distance : INFINITY;
  }
};

struct SearchByThread {
  NeighborSearch search;
  /// Of the queries. It may be empty.
  Span<const uint32_t> order;

  PENUMBRA_HD void operator()(int64_t place) const {
    const int64_t query = order.empty() ? place : order[place];
    const NeighborRule& rule = search.rule;
    const KeepSorted keep{search, query * rule.count};
    for (int k = 0; k < rule.count; ++k) search.write(keep.first + k, NeighborSearch::no_key);
    const RowRange rows = search.rows_of(query);
    if (search.tree.leaves != nullptr) {
      const BoundedProbe probe{{{search.queries.points()}, query}, rule.bound};
      if (!rows.empty() && probe.finite())
        Search<BoundedProbe, Vec3f, KeepSorted>(search.tree, probe, rows, keep).run();
      return;
    }
    float worst = INFINITY;
    int32_t worst_row = -1;
    for (int32_t row = rows.first; row <= rows.last; ++row) {
      const float distance = search.distance(query, row);
      if (distance < min(worst, rule.bound)) keep(distance, row, worst, worst_row);
    }
  }
};

#ifdef __CUDACC__
/// A warp reads a tree three levels at a time, so that a step tests 64 boxes or points, two in each lane.
constexpr int step_levels = 3;
constexpr int step_width = 2 * warp_size;
static_assert(tallest_tree % step_levels == step_levels - 1);

/// The boxes of those steps, copied so that a warp reads each field of them in one access.
struct WideNodes {
  struct alignas(16) Node {
    float fields[Packet<OrientedBox>::field_count][step_width];
  };

  TreeView<Vec3f> tree;
  Node* nodes = nullptr;
  /// Those that hold the boxes of the nodes of height `step * step_levels` begin at `first[step - 1]`.
  int32_t first[tallest_tree / step_levels + 1]{};

  WideNodes(Lease& lease, const TreeView<Vec3f>& view) : tree(view) {
    for (int step = 1; step <= tallest_tree / step_levels; ++step) {
      const int height = step * step_levels;
      first[step] = first[step - 1] + (tree.leaves != nullptr && height <= tree.height ? tree.count_at(height + 2) : 0);
    }
    const int64_t count = first[tallest_tree / step_levels];
    nodes = lease.take<Node>(count).data();
    for_each(lease.device(), "tree: wide nodes", count * step_width, *this);
  }

  PENUMBRA_HD void operator()(int64_t place) const {
    int step = 1;
    while (place / step_width >= first[step]) ++step;
    const auto child = static_cast<int32_t>(place - int64_t{first[step - 1]} * step_width);
    const int height = step * step_levels;
    const Packet<OrientedBox>& boxes = tree.node(height, min(child / tree_width, tree.count_at(height) - 1));
    unrolled<Packet<OrientedBox>::field_count>(
        [&](int k) { nodes[place / step_width].fields[k][place % step_width] = boxes.fields[k][child % tree_width]; });
  }
};

/// The sorted keys lie across the warp's registers, `slots` in each lane, as in WarpSelect (Johnson, Douze and Jégou,
/// 2017).
template <int slots>
class SearchByWarp {
 public:
  __device__ SearchByWarp(const NeighborSearch& search, const WideNodes& wide, int64_t query)
      : search_(search), wide_(wide), query_(query), rows_(search.rows_of(query)) {
    unrolled<slots>([&](int k) { keys_[k] = rank_of(k) < 0 ? 0 : no_key; });
  }

  __device__ void try_every_point() {
    const auto key_at = [&](int32_t row) {
      return row <= rows_.last ? search_.key_of(search_.distance(query_, row), row) : no_key;
    };
    for (int32_t first = rows_.first; first <= rows_.last && !(search_.rule.by_row && worst_ != no_key);
         first += step_width)
      offer(key_at(first + lane_index()), key_at(first + warp_size + lane_index()));
  }

  __device__ void search_tree() {
    const PointProbe probe({search_.queries.points()}, query_);
    if (!rows_.empty() && probe.finite()) visit<tallest_tree>(probe, 0);
  }

  __device__ void write() const {
    unrolled<slots>([&](int k) {
      if (rank_of(k) >= 0) search_.write(query_ * search_.rule.count + rank_of(k), keys_[k]);
    });
  }

 private:
  static constexpr uint64_t no_key = NeighborSearch::no_key;

  /// The list ends in the last lane's last slot, and places before its start hold keys that nothing beats.
  [[nodiscard]] __device__ int rank_of(int slot) const {
    return (slot - slots) * warp_size + lane_index() + search_.rule.count;
  }

  __device__ void insert(uint64_t key) {
    uint64_t carried = 0;
    unrolled<slots>([&](int k) {
      const uint64_t rotated = __shfl_sync(whole_warp, keys_[k], (lane_index() + warp_size - 1) % warp_size);
      keys_[k] = max(lane_index() == 0 ? carried : rotated, min(keys_[k], key));
      carried = rotated;
    });
    worst_ = __shfl_sync(whole_warp, keys_[slots - 1], warp_size - 1);
  }

  /// Two keys from each lane. The best go in first, so that none is inserted only to be pushed out by another.
  __device__ void offer(uint64_t one, uint64_t other) {
    uint64_t next = min(one, other), later = max(one, other);
    while (true) {
      const uint32_t least = warp_min(static_cast<uint32_t>(next >> 32));
      const unsigned holders = __ballot_sync(whole_warp, next >> 32 == least && next < worst_);
      if (holders == 0) return;
      const int holder = __ffs(static_cast<int>(holders)) - 1;
      insert(uint64_t{least} << 32 | __shfl_sync(whole_warp, static_cast<uint32_t>(next), holder));
      if (lane_index() == holder) {
        next = later;
        later = no_key;
      }
    }
  }

  /// Two neighbours among structs that are stored field by field.
  template <class T, int count, int width>
  __device__ static void read_pair(const float (&fields)[count][width], T (&out)[2]) {
    typename Packet<T>::Fields parts[2];
    unrolled<count>([&](int k) {
      const Vec2f pair = reinterpret_cast<const Vec2f*>(fields[k])[lane_index() % (width / 2)];
      parts[0].values[k] = pair.x;
      parts[1].values[k] = pair.y;
    });
    unrolled<2>([&](int k) { out[k] = bit_cast<T>(parts[k]); });
  }

  template <int height>
  __device__ void visit(const PointProbe& probe, int32_t index) {
    const TreeView<Vec3f>& tree = search_.tree;
    const int32_t child = index * step_width + 2 * lane_index();
    if constexpr (height < step_levels) {
      uint64_t keys[2]{no_key, no_key};
      if (rows_.has(child) || rows_.has(child + 1)) {
        const Leaf<Vec3f>& leaf = tree.leaves[child / tree_width];
        Vec3f points[2];
        read_pair(leaf.items.fields, points);
        const Vec2i rows = reinterpret_cast<const Vec2i*>(leaf.rows)[lane_index() % 2];
        unrolled<2>([&](int k) {
          if (rows_.has(child + k)) keys[k] = search_.key_of(probe.to(points[k]), rows[k]);
        });
      }
      offer(keys[0], keys[1]);
    } else {
      // A box's key is the bits of its squared distance, with its number in the lowest six.
      constexpr int holders = height - step_levels + 1;
      constexpr uint32_t number_mask = step_width - 1;
      uint32_t keys[2]{UINT32_MAX, UINT32_MAX};
      if (holders > tree.height) {
        if (lane_index() == 0) keys[0] = 0;
      } else {
        OrientedBox boxes[2];
        read_pair(wide_.nodes[wide_.first[holders / step_levels - 1] + index].fields, boxes);
        unrolled<2>([&](int k) {
          if (rows_.meets(holders, child + k))
            keys[k] = (bit_cast<uint32_t>(probe.to(boxes[k])) & ~number_mask) | (2 * lane_index() + k);
        });
      }
      while (true) {
        const uint32_t nearest = warp_min(min(keys[0], keys[1]));
        const float worst = search_.rule.by_row ? INFINITY : bit_cast<float>(static_cast<uint32_t>(worst_ >> 32));
        if (nearest > (bit_cast<uint32_t>(min(worst, search_.rule.bound) * distance_slack) | number_mask)) return;
        unrolled<2>([&](int k) { keys[k] = keys[k] == nearest ? UINT32_MAX : keys[k]; });
        visit<height - step_levels>(probe, index * step_width + static_cast<int32_t>(nearest & number_mask));
      }
    }
  }

  const NeighborSearch& search_;
  const WideNodes& wide_;
  int64_t query_;
  RowRange rows_;
  uint64_t keys_[slots];
  uint64_t worst_ = no_key;
};

constexpr int neighbor_block_size = 128;

template <int slots>
__global__ void __launch_bounds__(neighbor_block_size)
    neighbors_kernel(Predecessor predecessor, int64_t count, const __grid_constant__ NeighborSearch search,
                     const __grid_constant__ WideNodes wide) {
  predecessor.wait();
  const int64_t query = (int64_t{blockIdx.x} * neighbor_block_size + threadIdx.x) / warp_size;
  if (query >= count) return;
  SearchByWarp<slots> warp(search, wide, query);
  if (search.tree.leaves != nullptr) {
    warp.search_tree();
  } else {
    warp.try_every_point();
  }
  warp.write();
}
#endif

}  // namespace penumbra::internal
