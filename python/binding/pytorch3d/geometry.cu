// The operators behind PyTorch3D's neighbours, samples and distances.
#include "compute/kernel/for_each.cuh"
#include "compute/runtime/arguments.h"
#include "geometry/query/batches.h"
#include "geometry/query/farthest.h"
#include "geometry/query/hollow_faces.h"
#include "python/binding/pytorch3d/arguments.h"

namespace penumbra::internal::python {
namespace {

PaddedClouds padded_clouds(Call& call, const Tensor& points, const char* lengths) {
  return {points.in<float>(), wide_indices(call, lengths, {{points.size(0)}}).in<int64_t>(), points.size(1),
          channels_of("points", points)};
}

struct TwoPaddedClouds {
  Call& call;
  Tensor first = call.any_floats("p1", {{"N", "P1", "D"}});
  Tensor second = call.any_floats("p2", {{first.size(0), "P2", first.size(2)}});
  PaddedClouds queries = padded_clouds(call, first, "lengths1"), others = padded_clouds(call, second, "lengths2");
  Metric metric = call["norm"].whole(1, 2) == 1 ? Metric::manhattan : Metric::squared;
};

/// Gives rows in 64 bits and within their cloud, and a distance of 0 where there is none.
struct WidenNearest {
  Nearest found;
  Span<float> distances;
  Span<int64_t> rows;
  int64_t none = -1;
  int32_t cloud_size = INT32_MAX;
  /// Each query's are given from the farthest, if there are this many.
  int reversed = 1;

  PENUMBRA_HD void operator()(int64_t place) const {
    const int64_t first = place / reversed * reversed;
    int64_t last = first + reversed - 1;
    while (last > place && found.rows[last] < 0) --last;
    const int64_t from = found.rows[place] >= 0 ? first + last - place : place;
    const int32_t row = found.rows[from];
    distances[place] = row < 0 ? 0 : found.squared_distances[from];
    rows[place] = row < 0 ? none : row % cloud_size;
  }
};

WidenNearest nearest_results(Call& call, const Shape& shape) {
  const Span<float> distances = call.result("distances", shape).out<float>();
  return {{call.lease.take<float>(distances.size()), call.lease.take<int32_t>(distances.size())},
          distances,
          call.result("rows", shape, Type::int64).out<int64_t>()};
}

struct PaddedNeighbors : TwoPaddedClouds {
  bool in_ball = call["in_ball"].flag();
  NeighborRule rule{call["k"].whole(), metric, in_ball ? square(static_cast<float>(call["radius"].number())) : INFINITY,
                    in_ball};

  void forward() const {
    WidenNearest out = nearest_results(call, {first.size(0), first.size(1), rule.count});
    const auto [from, among] = without_padding(call.lease, queries, others);
    find_neighbors(call.lease, from, among, rule, out.found);
    out.none = in_ball ? -1 : 0;
    out.cloud_size = others.size;
    // PyTorch3D sorts them itself, and its tests ask that a GPU's be out of order until then.
    if (!in_ball && call.device.is_cuda()) out.reversed = rule.count;
    for_each(call.device, "widen nearest", out.rows.size(), out);
  }
};

/// Undoes WidenNearest.
struct NarrowNeighbors {
  PaddedClouds queries, others;
  int count;
  Span<const int64_t> rows;
  Fault fault;
  Span<int32_t> out;

  PENUMBRA_HD void operator()(int64_t place) const {
    const int64_t query = place / count, cloud = query / queries.size, row = rows[place];
    if (row >= max(others.size, 1)) fault.raise();
    const bool counts = row >= 0 && row < others.size && query % queries.size < queries.length(cloud) &&
                        place % count < others.length(cloud);
    out[place] = counts ? static_cast<int32_t>(cloud * others.size + row) : -1;
  }
};

struct NeighborGradients : TwoPaddedClouds {
  Tensor rows = wide_indices(call, "idx", {{first.size(0), first.size(1), "K"}});

  void forward() const {
    const Span<int32_t> narrow = call.lease.take<int32_t>(rows.count());
    for_each(call.device, "narrow neighbours", narrow.size(),
             NarrowNeighbors{queries, others, rows.size(2), rows.in<int64_t>(),
                             fault_of(call.device, "idx: one is out of range"), narrow});
    neighbors_backward(call.lease,
                       {queries.coordinates, others.coordinates, narrow,
                        call.any_floats("given", {rows.pattern()}).in<float>(), false, queries.dimensions, metric},
                       call.result("to_p1", first.shape).out<float>(), call.result("to_p2", second.shape).out<float>(),
                       Update::write);
  }
};

struct FarthestPoints {
  Call& call;
  Tensor points = call.any_floats("points", {{"N", "P", "D"}});
  int most = call["most"].whole();

  void forward() const {
    const auto each = [&](const char* name) { return wide_indices(call, name, {{points.size(0)}}).in<int64_t>(); };
    farthest_points(call.lease, padded_clouds(call, points, "lengths"), each("counts"), each("starts"),
                    call.result("rows", {points.size(0), most}, Type::int64).out<int64_t>());
  }
};

struct NumberCorners {
  int corners;
  Span<Face> faces;

  PENUMBRA_HD void operator()(int64_t face) const {
    const auto first = static_cast<int32_t>(face * corners);
    faces[face] = {first, first + 1, first + corners - 1};
  }
};

/// Points, and triangles or segments that each have their own corners.
struct PointsAndSimplices {
  Call& call;
  Tensor points = call.any_floats("points", {{"P", 3}});
  Tensor corners = call.any_floats("simplices", {{"T", 3, 3}, {"E", 2, 3}});
  float least_area = corners.size(1) == 2 ? INFINITY : static_cast<float>(max(call["least_area"].number(), 0.0));

  [[nodiscard]] HollowPairs pairs() const {
    require(corners.count() <= INT32_MAX, "simplices", "are too many");
    const Span<Face> faces = call.lease.take<Face>(corners.size(0));
    for_each(call.device, "number corners", faces.size(), NumberCorners{corners.size(1), faces});
    return {points.in<Vec3f>(), {corners.in<Vec3f>(), faces}, least_area};
  }
};

struct NearestSimplices : PointsAndSimplices {
  bool from_simplices = call["from_simplices"].flag();

  void forward() const {
    const Tensor firsts = call.indices("batches", {{"N"}});
    const Vec2i sizes{points.size(0), corners.size(0)};
    const auto [of_points, of_faces] = checked_batches(
        call.lease, {firsts.in<int32_t>(), call.indices("other_batches", {firsts.pattern()}).in<int32_t>()}, sizes);
    const HollowPairs all = pairs();
    const WidenNearest out = nearest_results(call, {from_simplices ? sizes.y : sizes.x});
    if (from_simplices) {
      const PointTree tree(call.lease, all.points, of_points);
      hollow_face_to_point(call.device, all.mesh, tree, least_area, out.found,
                           in_spatial_order(call.lease, all.mesh, sizes.y, of_faces));
    } else {
      const FaceTree tree(call.lease, all.mesh, of_faces);
      point_to_hollow_face(call.device, all.points, tree, least_area, out.found,
                           in_spatial_order(call.lease, {all.points}, sizes.x, of_points));
    }
    for_each(call.device, "widen nearest", out.rows.size(), out);
    throw_fault(call.device);
  }
};

struct SimplexDistances : PointsAndSimplices {
  void forward() const {
    measure_hollow_pairs(call.device, pairs(), call.result("out", {points.size(0), corners.size(0)}).out<float>());
  }
};

struct SimplexGradients : PointsAndSimplices {
  void forward() const {
    const auto listed = [&](const char* name) { return call.has(name) ? call.indices(name) : Tensor{}; };
    const DistanceGradients<float> gradients{call.zeroed_result("to_points", points.shape).out<Vec3f>(),
                                             call.zeroed_result("to_simplices", corners.shape).out<Vec3f>()};
    if (gradients.points.empty() || gradients.positions.empty()) return;
    HollowPairs all = pairs();
    all.face_of_point = listed("of_points").in<int32_t>();
    all.point_of_face = listed("of_simplices").in<int32_t>();
    hollow_pairs_backward(call.device, all, call.any_floats("given", {}).in<float>(), gradients, call.scratch);
  }
};

/// For items that lie in groups of these sizes, every pair within a group.
struct PairsInGroups {
  Call& call;
  Span<const int64_t> sizes = wide_indices(call, "sizes", {{"E"}}).in<int64_t>();

  void forward() const {
    require(!call.device.is_cuda(), "sizes", "must be on the CPU");
    int64_t count = 0;
    for (int64_t group = 0; group < sizes.size(); ++group) {
      require(sizes[group] >= 0 && sizes[group] <= INT32_MAX && count <= INT32_MAX, "sizes", "one is out of range");
      count += sizes[group] * (sizes[group] - 1) / 2;
    }
    auto* pair = call.result("pairs", {count, 2}, Type::int64).out<Vec2<int64_t>>().data();
    for (int64_t group = 0, first = 0; group < sizes.size(); first += sizes[group++]) {
      for (int64_t later = first + 1; later < first + sizes[group]; ++later) {
        for (int64_t earlier = first; earlier < later; ++earlier) *pair++ = {earlier, later};
      }
    }
  }
};

const Operators geometry{define<PaddedNeighbors>("padded_neighbors"),   define<NeighborGradients>("neighbor_gradients"),
                         define<FarthestPoints>("farthest_points"),     define<NearestSimplices>("nearest_simplices"),
                         define<SimplexDistances>("simplex_distances"), define<SimplexGradients>("simplex_gradients"),
                         define<PairsInGroups>("pairs_in_groups")};

}  // namespace
}  // namespace penumbra::internal::python
