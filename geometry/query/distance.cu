#include "penumbra/distance.h"

#include "compute/algorithm/fixed_sum.h"
#include "compute/kernel/for_each.cuh"
#include "geometry/mesh/checked_faces.h"
#include "geometry/query/all_pairs.h"
#include "geometry/query/hollow_faces.h"
#include "geometry/query/nearest.h"
#include "geometry/query/triangle_distance.h"

namespace penumbra::internal {
namespace {

/// Which point and which face each distance is between. With neither list, every point meets every face.
template <class T>
struct Pairs {
  Span<const Vec3<T>> points;
  MeshView<T> mesh;
  Span<const int32_t> face_of_point;
  Span<const int32_t> point_of_face;

  Rows point_rows, face_rows;
  Vertices vertices;
  /// Smaller faces are hollow.
  T least_area;

  struct Pair {
    int64_t point, face;
  };
  /// Its point is -1 if there is no such pair.
  PENUMBRA_HD Pair operator[](int64_t index) const {
    Pair pair{-1, -1};
    if (!face_of_point.empty()) {
      if (face_rows.has(face_of_point[index])) pair = {index, face_of_point[index]};
    } else if (!point_of_face.empty()) {
      if (point_rows.has(point_of_face[index])) pair = {point_of_face[index], index};
    } else {
      pair = {index / mesh.faces.size(), index % mesh.faces.size()};
    }
    return pair.point >= 0 && vertices.has(mesh.faces[pair.face]) ? pair : Pair{-1, -1};
  }
};

template <class T>
Pairs<T> guarded_pairs(const Device& device, Span<const Vec3<T>> points, MeshView<T> mesh,
                       Span<const int32_t> face_of_point = {}, Span<const int32_t> point_of_face = {},
                       T least_area = 0) {
  const Fault bad_row = fault_of(device, "rows: one is out of range");
  return {points,
          mesh,
          face_of_point,
          point_of_face,
          {points.size(), bad_row},
          {mesh.faces.size(), bad_row},
          {mesh.positions.size(), fault_of(device, "mesh.faces: an index is out of range")},
          least_area};
}

Pairs<float> guarded(const Device& device, const HollowPairs& pairs, int64_t count) {
  const int64_t points = pairs.points.size(), faces = pairs.mesh.faces.size();
  require_size_or_none("rows", pairs.face_of_point.size(), points);
  require_size_or_none("rows", pairs.point_of_face.size(), faces);
  const int64_t listed = pairs.face_of_point.size() + pairs.point_of_face.size();
  require_size("squared_distances", count, listed > 0 ? listed : points * faces);
  return guarded_pairs(device, pairs.points, pairs.mesh, pairs.face_of_point, pairs.point_of_face, pairs.least_area);
}

template <class T>
struct MeasurePairs {
  Pairs<T> pairs;
  Span<T> out;
  PENUMBRA_HD void operator()(int64_t pair) const {
    const auto [point, face] = pairs[pair];
    out[pair] =
        point < 0 ? 0 : squared_distance(upright(corners_of(pairs.mesh, face)), pairs.points[point], pairs.least_area);
  }
};

/// The sums are those of the points that are wanted, then those of the positions.
template <class T>
struct PairsBackward {
  Pairs<T> pairs;
  Span<const T> gradient;
  DistanceGradients<T> out;
  FixedAdder sums;
  PENUMBRA_HD void operator()(int64_t pair) const {
    const auto [point, face] = pairs[pair];
    if (point < 0) return;
    // The barycentrics minimise the distance, so their own change adds nothing to its derivative.
    const auto [offset, barycentrics] =
        nearest_point(corners_of(pairs.mesh, face), pairs.points[point], pairs.least_area);
    const Vec3<T> grad_offset = offset * (2 * gradient[pair]);
    if (sums.measuring)
      return sums.measure(std::fabs(grad_offset.x) + std::fabs(grad_offset.y) + std::fabs(grad_offset.z));
    if (!out.points.empty()) sums.add(point, grad_offset);
    if (out.positions.empty()) return;
    for (int k = 0; k < 3; ++k) sums.add(out.points.size() + pairs.mesh.faces[face][k], grad_offset * -barycentrics[k]);
  }
};

template <class T>
void pairs_backward(const Device& device, const Pairs<T>& pairs, int64_t count, Span<const T> gradient,
                    const DistanceGradients<T>& out, Scratch& scratch) {
  require_size("grad_squared_distances", gradient.size(), count);
  require_size_or_none("gradients.points", out.points.size(), pairs.points.size());
  require_size_or_none("gradients.positions", out.positions.size(), pairs.mesh.positions.size());
  Lease lease(device, scratch);
  const FixedSums sums(lease, 3 * (out.points.size() + out.positions.size()));
  sums.accumulate(device, [&](const FixedAdder& adder) {
    for_each(device, "distance backward", count, PairsBackward<T>{pairs, gradient, out, adder});
  });
  sums.flush(device, out.points.template as<T>());
  sums.flush(device, out.positions.template as<T>(), 1, 3 * out.points.size());
  throw_fault(device);
}

}  // namespace

template <class T>
void all_pairs(const Device& device, In<Vec3<T>> points, MeshView<T> mesh, Out<T> squared_distances,
               Scratch& /*scratch*/) {
  require_size("squared_distances", squared_distances.size(), points.size() * mesh.faces.size());
  for_each(device, "all pairs", squared_distances.size(),
           MeasurePairs<T>{guarded_pairs(device, points, mesh), squared_distances});
  throw_fault(device);
}

template <class T>
void all_pairs_backward(const Device& device, In<Vec3<T>> points, MeshView<T> mesh, In<T> grad_squared_distances,
                        const DistanceGradients<T>& gradients, Scratch& scratch) {
  pairs_backward(device, guarded_pairs(device, points, mesh), points.size() * mesh.faces.size(), grad_squared_distances,
                 gradients, scratch);
}

void measure_hollow_pairs(const Device& device, const HollowPairs& pairs, Span<float> squared_distances) {
  for_each(device, "all pairs", squared_distances.size(),
           MeasurePairs<float>{guarded(device, pairs, squared_distances.size()), squared_distances});
  throw_fault(device);
}

void hollow_pairs_backward(const Device& device, const HollowPairs& pairs, Span<const float> grad_squared_distances,
                           const DistanceGradients<float>& gradients, Scratch& scratch) {
  const int64_t count = grad_squared_distances.size();
  pairs_backward(device, guarded(device, pairs, count), count, grad_squared_distances, gradients, scratch);
}

template decltype(all_pairs<float>) all_pairs<float>;
template decltype(all_pairs<double>) all_pairs<double>;
template decltype(all_pairs_backward<float>) all_pairs_backward<float>;
template decltype(all_pairs_backward<double>) all_pairs_backward<double>;

}  // namespace penumbra::internal

namespace penumbra {

using namespace internal;

void point_mesh_distance(const Device& device, In<Vec3f> points, MeshView<float> mesh, const Nearest& nearest,
                         Scratch& scratch) {
  Lease lease(device, scratch);
  const FaceTree tree(lease, checked(lease, mesh));
  const Span<uint32_t> order = lease.take<uint32_t>(points.size());
  spatial_order(device, {points}, order, scratch);
  point_to_face(device, points, tree, nearest, {.order = order});
}

void mutual_distances(const Device& device, In<Vec3f> points, MeshView<float> mesh, const Nearest& faces_of_points,
                      const Nearest& points_of_faces, Scratch& scratch) {
  Lease lease(device, scratch);
  const MeshView<float> safe = checked(lease, mesh);
  const FaceTree face_tree(lease, safe);
  const PointTree point_tree(lease, points);
  point_to_face(device, points, face_tree, faces_of_points, {.order = point_tree.order()});
  face_to_point(device, safe, point_tree, points_of_faces, {.order = face_tree.order()});
}

void mesh_point_distance(const Device& device, In<Vec3f> points, MeshView<float> mesh, const Nearest& nearest,
                         Scratch& scratch) {
  Lease lease(device, scratch);
  const MeshView<float> safe = checked(lease, mesh);
  const PointTree tree(lease, points);
  const Span<uint32_t> order = lease.take<uint32_t>(mesh.faces.size());
  if (!order.empty()) spatial_order(device, safe, order, scratch);
  face_to_point(device, safe, tree, nearest, {.order = order});
}

template <class T>
void point_mesh_distance_backward(const Device& device, In<Vec3<T>> points, MeshView<T> mesh, In<int32_t> rows,
                                  In<T> grad_squared_distances, const DistanceGradients<T>& gradients,
                                  Scratch& scratch) {
  require_size("rows", rows.size(), points.size());
  pairs_backward(device, guarded_pairs(device, points, mesh, rows), rows.size(), grad_squared_distances, gradients,
                 scratch);
}

template <class T>
void mesh_point_distance_backward(const Device& device, In<Vec3<T>> points, MeshView<T> mesh, In<int32_t> rows,
                                  In<T> grad_squared_distances, const DistanceGradients<T>& gradients,
                                  Scratch& scratch) {
  require_size("rows", rows.size(), mesh.faces.size());
  pairs_backward(device, guarded_pairs(device, points, mesh, {}, rows), rows.size(), grad_squared_distances, gradients,
                 scratch);
}

template decltype(point_mesh_distance_backward<float>) point_mesh_distance_backward<float>;
template decltype(point_mesh_distance_backward<double>) point_mesh_distance_backward<double>;
template decltype(mesh_point_distance_backward<float>) mesh_point_distance_backward<float>;
template decltype(mesh_point_distance_backward<double>) mesh_point_distance_backward<double>;

}  // namespace penumbra
