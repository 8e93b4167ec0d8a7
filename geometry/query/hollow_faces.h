// Distances as PyTorch3D defines them (Ravi et al. 2020): a face with less than `least_area` is hollow, which means
// that only its three edges count. A segment is a hollow face with a corner repeated.
#pragma once

#include "geometry/query/nearest.h"

namespace penumbra::internal {

template <class T>
PENUMBRA_HD bool is_hollow(const Corners<T>& face, T least_area) {
  return squared_length(cross(face.b - face.a, face.c - face.a)) < square(2 * least_area);
}

template <class T>
PENUMBRA_HD NearestPoint<T> nearest_on_outline(const Corners<T>& face, const Vec3<T>& point) {
  NearestPoint<T> nearest{};
  const auto try_edge = [&](int from, const Vec3<T>& start, int to, const Vec3<T>& end) {
    const Vec3<T> edge = end - start, arm = point - start;
    const T inverse = inverse_or_zero(squared_length(edge));
    // Ends that coincide share the gradient.
    const T along = inverse > 0 ? clamp<T>(dot(arm, edge) * inverse, 0, 1) : T(0.5);
    const Vec3<T> offset = either(along < 1, scale_add(-along, edge, arm), point - end);
    if (from > 0 && !(squared_length(offset) < squared_length(nearest.offset))) return;
    nearest = {offset, {}};
    nearest.weights[from] = 1 - along;
    nearest.weights[to] = along;
  };
  try_edge(0, face.a, 1, face.b);
  try_edge(1, face.b, 2, face.c);
  try_edge(2, face.c, 0, face.a);
  return nearest;
}

template <class T>
PENUMBRA_HD NearestPoint<T> nearest_point(const Corners<T>& face, const Vec3<T>& point, T least_area) {
  return is_hollow(face, least_area) ? nearest_on_outline(face, point) : nearest_point(face, point);
}

template <class T>
PENUMBRA_HD T squared_distance(const UprightTriangle<T>& face, const Vec3<T>& point, T least_area) {
  const Corners<T> corners{face.a, face.b, face.c};
  return is_hollow(corners, least_area) ? squared_length(nearest_on_outline(corners, point).offset)
                                        : squared_distance(face, point);
}

void point_to_hollow_face(const Device& device, Span<const Vec3f> points, const FaceTree& faces, float least_area,
                          Nearest out, const SearchOptions& options);

void hollow_face_to_point(const Device& device, MeshView<float> mesh, const PointTree& points, float least_area,
                          Nearest out, const SearchOptions& options);

/// Which point and which face each distance is between. With neither list, every point meets every face.
struct HollowPairs {
  Span<const Vec3f> points;
  MeshView<float> mesh;
  float least_area;
  Span<const int32_t> face_of_point{}, point_of_face{};
};

void measure_hollow_pairs(const Device& device, const HollowPairs& pairs, Span<float> squared_distances);

void hollow_pairs_backward(const Device& device, const HollowPairs& pairs, Span<const float> grad_squared_distances,
                           const DistanceGradients<float>& gradients, Scratch& scratch);

}  // namespace penumbra::internal
