// A face at a pixel's centre p, inside it or not.
//
// With e_k the edge function opposite corner k, the barycentric coordinates on the screen are w_k = e_k / area. In
// perspective they become w_k z_(k+1) z_(k+2), scaled to add up to 1. Programs compare depths for ties, so the
// operations keep the order of PyTorch3D's definitions, and its small constants.
#pragma once

#include "compute/kernel/unrolled.h"
#include "compute/math/vec.h"
#include "render/pytorch3d/fragments.h"

namespace penumbra::internal::pytorch3d {

/// The least area, depth, squared edge length or denominator that counts.
constexpr float negligible = 1e-8F;

PENUMBRA_HD inline float edge_function(const Vec2f& point, const Vec3f& from, const Vec3f& to) {
  return cross(point - from.xy(), to.xy() - from.xy());
}

PENUMBRA_HD inline float doubled_area(const Triangle& face) {
  return edge_function(face.corners[2].xy(), face.corners[0], face.corners[1]);
}

/// Scaling three numbers to add up to 1, unless their sum is below `least`.
struct Normalized {
  Vec3f value;
  float sum;
  bool is_clamped;

  Normalized() = default;
  PENUMBRA_HD Normalized(const Vec3f& parts, float least) : sum(parts.x + parts.y + parts.z), is_clamped(sum < least) {
    sum = max(sum, least);
    value = parts / sum;
  }

  [[nodiscard]] PENUMBRA_HD Vec3f backward(const Vec3f& gradient) const {
    const float mean = is_clamped ? 0 : dot(gradient, value);
    return (gradient - Vec3f{mean, mean, mean}) / sum;
  }
};

/// The nearest point of a face's outline.
struct OutlinePoint {
  float squared_distance = INFINITY;
  /// From the pixel's centre.
  Vec2f offset{};
  Vec3f weights{};

  PENUMBRA_HD OutlinePoint(const Triangle& face, const Vec2f& point) {
    unrolled<3>([&](int k) {
      const int from = k / 2, to = min(k + 1, 2);
      const Vec2f start = face.corners[from].xy(), edge = face.corners[to].xy() - start;
      const float size = unfused_dot(edge, edge);
      const float along = size <= negligible ? 1 : clamp(unfused_dot(edge, point - start) / size, 0.0F, 1.0F);
      const Vec2f gap = start + edge * along - point;
      if (!(unfused_dot(gap, gap) < squared_distance)) return;
      squared_distance = unfused_dot(gap, gap);
      offset = gap;
      weights = {};
      weights[from] = 1 - along;
      weights[to] = along;
    });
  }

  PENUMBRA_HD static float unfused_dot(const Vec2f& u, const Vec2f& v) { return u.x * v.x + u.y * v.y; }
};

class FaceSample {
 public:
  Vec3f barycentric;
  float depth;
  bool inside;

  PENUMBRA_HD FaceSample(const Faces& faces, const Triangle& face, const Vec2f& point)
      : area_(doubled_area(face) + negligible), z_{face.corners[0].z, face.corners[1].z, face.corners[2].z} {
    const auto& [a, b, c] = face.corners;
    barycentric = w_ =
        Vec3f{edge_function(point, b, c), edge_function(point, c, a), edge_function(point, a, b)} / area_;
    if (faces.perspective_correct) {
      corrected_ = {{w_.x * z_.y * z_.z, z_.x * w_.y * z_.z, z_.x * z_.y * w_.z}, negligible};
      barycentric = corrected_.value;
    }
    inside = barycentric.x > 0 && barycentric.y > 0 && barycentric.z > 0;
    if (faces.clip_barycentrics) {
      clipped_ = {max(barycentric, Vec3f{}), least_clipped_sum};
      barycentric = clipped_.value;
    }
    depth = barycentric.x * z_.x + barycentric.y * z_.y + barycentric.z * z_.z;
  }

  [[nodiscard]] PENUMBRA_HD float signed_distance(const Triangle& face, const Vec2f& point) const {
    const float squared = OutlinePoint(face, point).squared_distance;
    return inside ? -squared : squared;
  }

  /// The gradient with respect to the corners, through the barycentric coordinates and the depth.
  [[nodiscard]] PENUMBRA_HD Triangle backward(const Faces& faces, const Triangle& face, const Vec2f& point,
                                              const Vec3f& grad_barycentric, float grad_depth) const {
    Vec3f gradient = scale_add(grad_depth, z_, grad_barycentric);
    Vec3f grad_z = barycentric * grad_depth;
    if (faces.clip_barycentrics) {
      gradient = map([](float part, float before) { return before < 0 ? 0 : part; }, clipped_.backward(gradient),
                     faces.perspective_correct ? corrected_.value : w_);
    }
    if (faces.perspective_correct) {
      gradient = corrected_.backward(gradient);
      const Vec3f t = gradient * w_;
      grad_z += Vec3f{t.y * z_.z + t.z * z_.y, t.z * z_.x + t.x * z_.z, t.x * z_.y + t.y * z_.x};
      gradient = gradient * Vec3f{z_.y * z_.z, z_.z * z_.x, z_.x * z_.y};
    }
    // The area is the sum of the edge functions.
    const Vec3f grad_edges = (gradient - Vec3f{1, 1, 1} * dot(gradient, w_)) / area_;
    Triangle out{};
    unrolled<3>([&](int k) {
      const int next = (k + 1) % 3, last = (k + 2) % 3;
      const Vec2f sum =
          (face.corners[next].xy() - point) * grad_edges[last] - (face.corners[last].xy() - point) * grad_edges[next];
      out.corners[k] = {-sum.y, sum.x, grad_z[k]};
    });
    return out;
  }

 private:
  static constexpr float least_clipped_sum = 1e-5F;

  float area_;
  Vec3f z_, w_{};
  Normalized corrected_{}, clipped_{};
};

}  // namespace penumbra::internal::pytorch3d
