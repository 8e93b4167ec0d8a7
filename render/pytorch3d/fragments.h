// Rasterizing and shading by the definitions of PyTorch3D (Ravi et al., Accelerating 3D Deep Learning with PyTorch3D,
// 2020), for its back end.
//
// Positions are in its normalized device coordinates: x runs left and y up, from -1 to 1 along the image's shorter
// side, and z is the depth. Arrays of fragments are [views, height, width, layers], nearest first, and -1 where there
// is none. Backward passes write their gradients.
#pragma once

#include "compute/runtime/lease.h"
#include "penumbra/vec.h"

namespace penumbra::internal::pytorch3d {

/// Each view's first face or point, which rise, and its number of them.
struct Packing {
  Span<const int64_t> firsts, counts;
};

struct Slots {
  Extent extent;
  int layers;
};

struct Triangle {
  Vec3f corners[3];
};

struct Faces {
  Span<const Triangle> triangles;
  bool perspective_correct;
  /// Whether negative barycentric coordinates become 0, and the rest are scaled to add up to 1.
  bool clip_barycentrics;
};

struct FaceOptions {
  Packing packing;
  /// For a face that is half of a clipped one, the other half, or else -1. A pixel keeps only the closer of the two.
  Span<const int64_t> twins;
  /// The squared distance within which a face still covers a pixel.
  float blur;
  bool cull_back;
};

template <class Float, class Vector>
struct FaceValues {
  Span<Float> depths;
  Span<Vector> barycentrics;
  /// Squared, to the face's outline, and negative inside.
  Span<Float> distances;
};

void rasterize_faces(Lease& lease, const Faces& faces, const FaceOptions& options, const Slots& slots,
                     Span<int64_t> rows, const FaceValues<float, Vec3f>& out);

void rasterize_faces_backward(Lease& lease, const Faces& faces, const Slots& slots, Span<const int64_t> rows,
                              const FaceValues<const float, const Vec3f>& given, Span<float> grad_triangles);

template <class Float>
struct DiscValues {
  /// The distances are squared, to the point.
  Span<Float> depths, distances;
};

void rasterize_discs(Lease& lease, Span<const Vec3f> points, Span<const float> radii, const Packing& packing,
                     const Slots& slots, Span<int32_t> rows, const DiscValues<float>& out);

void rasterize_discs_backward(Lease& lease, Span<const Vec3f> points, const Slots& slots, Span<const int32_t> rows,
                              const DiscValues<const float>& given, Span<float> grad_points);

struct CornerValues {
  /// For each fragment.
  Span<const int64_t> rows;
  Span<const Vec3f> barycentrics;
  /// [faces, 3, channels]
  Span<const float> values;
  int channels;
};

/// Writes [fragments, channels], with 0 where there is no face.
void interpolate_corners(const Device& device, const CornerValues& input, Span<float> out);

void interpolate_corners_backward(Lease& lease, const CornerValues& input, Span<const float> grad_out,
                                  Span<Vec3f> grad_barycentrics, Span<float> grad_values);

/// A pixel's alpha is 1 less the product of 1 - sigmoid(-distance / sigma) over its faces (Liu et al. 2019).
struct Blend {
  Span<const int64_t> rows;
  Span<const float> distances;
  int layers;
  float sigma;
};

void blend_alphas(const Device& device, const Blend& input, Span<float> alphas);

void blend_alphas_backward(const Device& device, const Blend& input, Span<const float> alphas,
                           Span<const float> grad_alphas, Span<float> grad_distances);

}  // namespace penumbra::internal::pytorch3d
