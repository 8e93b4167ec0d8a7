// Entries that measure between points and meshes.
#include "compute/kernel/for_each.cuh"
#include "geometry/mesh/checked_faces.h"
#include "geometry/query/all_pairs.h"
#include "geometry/query/nearest.h"
#include "geometry/query/winding.h"
#include "python/binding/call.h"

namespace penumbra::internal::python {
namespace {

/// Which way a search goes. From points to points, the mesh has no faces.
enum class Search { points_to_faces, faces_to_points, points_to_points };

/// Copies the first rows of batches, and puts any right that do not rise from 0 within the array.
struct CheckBatches {
  Span<const int32_t> given;
  int32_t rows;
  Fault fault;
  Span<int32_t> out;

  PENUMBRA_HD void operator()(int64_t /*only*/) const {
    int32_t before = 0;
    for (int64_t batch = 0; batch < given.size(); ++batch) {
      out[batch] = before = batch == 0 ? 0 : clamp(given[batch], before, rows);
      if (before != given[batch]) fault.raise();
    }
  }
};

Batches read_batches(Call& call, int64_t rows) {
  const auto given = call.in<int32_t>();
  if (given.empty()) return {};
  const Span<int32_t> out = call.lease.take<int32_t>(given.size());
  const Fault fault = fault_of(call.device, "batches: the first rows must rise from 0, and not pass the end");
  for_each(call.device, "check batches", 1, CheckBatches{given, static_cast<int32_t>(rows), fault, out});
  return out;
}

Span<const uint32_t> order_of(Call& call, MeshView<float> queries, int64_t count, Batches batches) {
  const Span<uint32_t> order = call.lease.take<uint32_t>(count);
  if (count > 0) spatial_order(call.device, queries, order, call.scratch, batches);
  return order;
}

void nearest(Call& call) {
  const auto points = call.in<Vec3f>();
  const MeshView<float> mesh = checked(call.lease, {call.in<Vec3f>(), call.in<Face>()});
  const auto search = call.number<Search>();
  const Batches of_points = read_batches(call, points.size());
  const Batches of_mesh =
      read_batches(call, search == Search::points_to_points ? mesh.positions.size() : mesh.faces.size());
  const Nearest out{call.out<float>(), call.out<int32_t>()};
  if (search == Search::faces_to_points) {
    const PointTree tree(call.lease, points, of_points);
    face_to_point(call.device, mesh, tree, out, {of_mesh, order_of(call, mesh, mesh.faces.size(), of_mesh)});
  } else {
    const SearchOptions options{of_points, order_of(call, {points}, points.size(), of_points)};
    if (search == Search::points_to_faces) {
      point_to_face(call.device, points, FaceTree(call.lease, mesh, of_mesh), out, options);
    } else {
      point_to_point(call.device, points, PointTree(call.lease, mesh.positions, of_mesh), out, options);
    }
  }
  throw_fault(call.device);
}

void nearest_backward(Call& call) {
  const auto points = call.in<Vec3f>();
  const MeshView<float> mesh{call.in<Vec3f>(), call.in<Face>()};
  const auto backward = call.number<Search>() == Search::faces_to_points ? mesh_point_distance_backward<float>
                                                                         : point_mesh_distance_backward<float>;
  const auto rows = call.in<int32_t>();
  const auto given = call.in<float>();
  backward(call.device, points, mesh, rows, given, {call.zeroed<Vec3f>(), call.zeroed<Vec3f>()}, call.scratch);
}

void winding(Call& call) {
  const auto points = call.in<Vec3f>();
  const FaceTree tree(call.lease, checked(call.lease, {call.in<Vec3f>(), call.in<Face>()}));
  winding_numbers(call.device, points, tree, call.out<int32_t>(), order_of(call, {points}, points.size(), {}));
}

template <class T>
void pairs(Call& call) {
  const auto points = call.in<Vec3<T>>();
  const MeshView<T> mesh{call.in<Vec3<T>>(), call.in<Face>()};
  all_pairs<T>(call.device, points, mesh, call.out<T>(), call.scratch);
}

template <class T>
void pairs_backward(Call& call) {
  const auto points = call.in<Vec3<T>>();
  const MeshView<T> mesh{call.in<Vec3<T>>(), call.in<Face>()};
  const auto given = call.in<T>();
  all_pairs_backward<T>(call.device, points, mesh, given, {call.zeroed<Vec3<T>>(), call.zeroed<Vec3<T>>()},
                        call.scratch);
}

const Entries entries{{"nearest", nearest},
                      {"nearest_backward", nearest_backward},
                      {"winding", winding},
                      {"all_pairs", pairs<float>, pairs<double>},
                      {"all_pairs_backward", pairs_backward<float>, pairs_backward<double>}};

}  // namespace
}  // namespace penumbra::internal::python
