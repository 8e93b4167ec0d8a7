#include "geometry/query/distance.h"

#include "compute/kernel/for_each.cuh"
#include "geometry/query/triangle_distance.h"
#include "penumbra/error.h"

namespace penumbra::internal {
namespace {

/// Which point and which face each distance is between. With neither list, every point meets every face.
template <class T>
struct Pairs {
  Span<const Vec3<T>> points;
  MeshView<T> mesh;
  Span<const int32_t> face_of_point;
  Span<const int32_t> point_of_face;

  struct Rows {
    int64_t point, face;
  };
  PENUMBRA_HD Rows operator[](int64_t pair) const {
    if (!face_of_point.empty()) return {pair, face_of_point[pair]};
    if (!point_of_face.empty()) return {point_of_face[pair], pair};
    return {pair / mesh.faces.size(), pair % mesh.faces.size()};
  }
};

template <class T>
struct MeasurePairs {
  Pairs<T> pairs;
  Span<T> out;
  PENUMBRA_HD void operator()(int64_t pair) const {
    const auto [point, face] = pairs[pair];
    out[pair] = squared_distance(upright(corners_of(pairs.mesh, face)), pairs.points[point]);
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
    if (point < 0 || face < 0) return;
    // The weights minimise the distance, so their own change adds nothing to its derivative.
    const auto [offset, weights] = nearest_point(corners_of(pairs.mesh, face), pairs.points[point]);
    const Vec3<T> pull = offset * (2 * gradient[pair]);
    if (sums.measuring) return sums.measure(std::fabs(pull.x) + std::fabs(pull.y) + std::fabs(pull.z));
    if (!out.points.empty()) sums.add(point, pull);
    if (out.positions.empty()) return;
    for (int k = 0; k < 3; ++k) sums.add(out.points.size() + pairs.mesh.faces[face][k], pull * -weights[k]);
  }
};

template <class T>
void pairs_backward(const Device& device, const FixedSums& sums, const Pairs<T>& pairs, Span<const T> gradient,
                    DistanceGradients<T> out) {
  if (3 * (out.points.size() + out.positions.size()) > sums.size())
    throw Error("more gradients than there is room for");
  sums.accumulate(device, [&](const FixedAdder& adder) {
    for_each(device, "distance backward", gradient.size(), PairsBackward<T>{pairs, gradient, out, adder});
  });
  sums.flush(device, out.points.template as<T>());
  sums.flush(device, out.positions.template as<T>(), 1, 3 * out.points.size());
}

}  // namespace

template <class T>
void all_pairs(const Device& device, Span<const Vec3<T>> points, MeshView<T> mesh, Span<T> squared_distances) {
  for_each(device, "all pairs", points.size() * mesh.faces.size(), MeasurePairs<T>{{points, mesh}, squared_distances});
}

template <class T>
DistanceBackward<T>::DistanceBackward(const Device& device, int64_t points, int64_t positions)
    : sums_(device, 3 * (points + positions)) {}

template <class T>
void DistanceBackward<T>::point_to_face(const Device& device, Span<const Vec3<T>> points, MeshView<T> mesh,
                                        Span<const int32_t> nearest_faces, Span<const T> gradient,
                                        DistanceGradients<T> out) const {
  pairs_backward<T>(device, sums_, {.points = points, .mesh = mesh, .face_of_point = nearest_faces}, gradient, out);
}

template <class T>
void DistanceBackward<T>::face_to_point(const Device& device, Span<const Vec3<T>> points, MeshView<T> mesh,
                                        Span<const int32_t> nearest_points, Span<const T> gradient,
                                        DistanceGradients<T> out) const {
  pairs_backward<T>(device, sums_, {.points = points, .mesh = mesh, .point_of_face = nearest_points}, gradient, out);
}

template <class T>
void DistanceBackward<T>::all_pairs(const Device& device, Span<const Vec3<T>> points, MeshView<T> mesh,
                                    Span<const T> gradient, DistanceGradients<T> out) const {
  pairs_backward<T>(device, sums_, {points, mesh}, gradient, out);
}

template void all_pairs(const Device&, Span<const Vec3f>, MeshView<float>, Span<float>);
template void all_pairs(const Device&, Span<const Vec3d>, MeshView<double>, Span<double>);
template class DistanceBackward<float>;
template class DistanceBackward<double>;

}  // namespace penumbra::internal
