#include "geometry/query/nearest.h"

#include <bit>

#include "compute/kernel/warp.cuh"
#include "compute/runtime/arguments.h"
#include "geometry/query/hollow_faces.h"
#include "geometry/query/tree_search.h"

namespace penumbra::internal {
namespace {

using Triangle = UprightTriangle<float>;

/// A hollow face is no nearer than a solid one, so the boxes' bounds hold.
struct HollowPointProbe : PointProbe {
  float least_area;

  using PointProbe::to;
  [[nodiscard]] PENUMBRA_HD float to(const Triangle& other) const { return squared_distance(other, point, least_area); }
};

struct HollowFaceProbe : FaceProbe {
  float least_area;

  using FaceProbe::to;
  [[nodiscard]] PENUMBRA_HD float to(const Vec3f& point) const { return squared_distance(face, point, least_area); }
};

template <class Probe, class Item>
struct FindNearest {
  MeshView<float> queries;
  TreeView<Item> tree;
  Nearest out;
  SearchOptions options;
  float least_area = 0;

  [[nodiscard]] PENUMBRA_HD Probe probe_of(int64_t query) const {
    if constexpr (std::is_aggregate_v<Probe>) {
      return {{queries, query}, least_area};
    } else {
      return {queries, query};
    }
  }

  [[nodiscard]] PENUMBRA_HD int64_t query_at(int64_t place) const {
    return options.order.empty() ? place : options.order[place];
  }

  [[nodiscard]] PENUMBRA_HD RowRange rows_for(int64_t query) const {
    return internal::rows_for(options.batches, query, tree.batches, tree.count);
  }

  /// Returns the row that it finds. Without a guess of its own, the query tries `guess`.
  PENUMBRA_HD int32_t operator()(int64_t place, int32_t guess) const {
    const int64_t query = query_at(place);
    const RowRange rows = rows_for(query);
    const Probe probe = probe_of(query);
    Search<Probe, Item> search(tree, probe, rows);
    if (!rows.empty() && probe.finite()) {
      search.guess(options.warm ? out.rows[query] : guess);
      search.run();
    }
    out.squared_distances[query] = search.best;
    out.rows[query] = search.best_row;
    return search.best_row;
  }
};

#ifdef __CUDACC__
constexpr int search_block_size = 64;

/// A good guess for one query, from a whole warp that keeps the eight nearest boxes of each level. With no guess, a
/// search that takes a wrong turn near the root combs that branch first, and the rest of its warp waits.
template <class Probe, class Item>
__device__ int32_t beam_search(const FindNearest<Probe, Item>& find, int64_t query) {
  const RowRange rows = find.rows_for(query);
  if (rows.empty()) return -1;
  const Probe probe = find.probe_of(query);
  const uint32_t lane = threadIdx.x % warp_size;
  const auto group = static_cast<int>(lane / tree_width);
  const auto member = static_cast<int>(lane % tree_width);
  const auto key_of = [lane](float distance) { return bit_cast<uint32_t>(distance) / warp_size * warp_size + lane; };
  constexpr uint32_t none = UINT32_MAX;
  int32_t index = group == 0 ? 0 : -1;
  for (int height = find.tree.height; height > 0; --height) {
    const int32_t child = index * tree_width + member;
    uint32_t key = rows.meets(height, child) ? key_of(probe.to(find.tree.node(height, index).get(member))) : none;
    uint32_t kept = none;
    for (int rank = 0; rank < warp_size / tree_width; ++rank) {
      const uint32_t least = warp_min(key);
      if (group == rank) kept = least;
      if (key == least) key = none;
    }
    const int32_t chosen = __shfl_sync(whole_warp, child, static_cast<int>(kept % warp_size));
    index = kept == none ? -1 : chosen;
  }
  const int32_t row = index < 0 ? -1 : find.tree.leaves[index].rows[member];
  const uint32_t key = rows.has(row) ? key_of(probe.to(find.tree.leaves[index].items.get(member))) : none;
  return __shfl_sync(whole_warp, row, static_cast<int>(warp_min(key) % warp_size));
}

/// Each warp takes `lanes` queries in a row.
template <class Probe, class Item>
__global__ void __launch_bounds__(search_block_size)
    search_kernel(Predecessor predecessor, int64_t count, int lanes,
                  const __grid_constant__ FindNearest<Probe, Item> find) {
  predecessor.wait();
  const int64_t first = (int64_t{blockIdx.x} * search_block_size + threadIdx.x) / warp_size * lanes;
  if (first >= count) return;
  const int32_t guess = find.options.warm ? -1 : beam_search(find, find.query_at(min(first + lanes / 2, count - 1)));
  const int64_t place = first + threadIdx.x % warp_size;
  if (place < min(first + lanes, count)) find(place, guess);
}

/// A warp is as slow as all its queries' differing paths together, so few queries are spread over more warps.
int queries_per_warp(const Device& device, int64_t count) {
  constexpr int busy_warps_per_multiprocessor = 8;
  const auto even_share = static_cast<uint64_t>(count / (busy_warps_per_multiprocessor * multiprocessors(device)));
  return static_cast<int>(clamp<uint64_t>(std::bit_floor(even_share), 1, warp_size));
}
#endif

template <class Probe, class Item>
void find_nearest(const Device& device, const char* name, int64_t count, const FindNearest<Probe, Item>& find) {
  require(max<int64_t>(find.options.batches.size(), 1) == max<int64_t>(find.tree.batches.size(), 1), "options.batches",
          "the queries and the tree have different numbers of batches");
  require_size("nearest.squared_distances", find.out.squared_distances.size(), count);
  require_size("nearest.rows", find.out.rows.size(), count);
  require_size_or_none("options.order", find.options.order.size(), count);
#ifdef __CUDACC__
  if (device.is_cuda()) {
    const int lanes = queries_per_warp(device, count);
    const auto blocks = static_cast<unsigned>(divide_up<int64_t>(count, search_block_size / warp_size * lanes));
    return launch(device, name, {blocks, search_block_size}, search_kernel<Probe, Item>, count, lanes, find);
  }
#endif
  constexpr int64_t chunk = 1024;
  for_each_task(device, name, divide_up(count, chunk), [&](int64_t task) {
    int32_t last_answer = -1;
    for (int64_t place = task * chunk; place < min(count, (task + 1) * chunk); ++place) {
      last_answer = find(place, last_answer);
    }
  });
}

}  // namespace

void point_to_face(const Device& device, Span<const Vec3f> points, const FaceTree& faces, Nearest out,
                   const SearchOptions& options) {
  find_nearest<PointProbe, Triangle>(device, "point to face", points.size(), {{points}, faces.view(), out, options});
}

void face_to_point(const Device& device, MeshView<float> mesh, const PointTree& points, Nearest out,
                   const SearchOptions& options) {
  find_nearest<FaceProbe, Vec3f>(device, "face to point", mesh.faces.size(), {mesh, points.view(), out, options});
}

void point_to_hollow_face(const Device& device, Span<const Vec3f> points, const FaceTree& faces, float least_area,
                          Nearest out, const SearchOptions& options) {
  find_nearest<HollowPointProbe, Triangle>(device, "point to face", points.size(),
                                           {{points}, faces.view(), out, options, least_area});
}

void hollow_face_to_point(const Device& device, MeshView<float> mesh, const PointTree& points, float least_area,
                          Nearest out, const SearchOptions& options) {
  find_nearest<HollowFaceProbe, Vec3f>(device, "face to point", mesh.faces.size(),
                                       {mesh, points.view(), out, options, least_area});
}

void point_to_point(const Device& device, Span<const Vec3f> points, const PointTree& others, Nearest out,
                    const SearchOptions& options) {
  find_nearest<PointProbe, Vec3f>(device, "point to point", points.size(), {{points}, others.view(), out, options});
}

}  // namespace penumbra::internal
