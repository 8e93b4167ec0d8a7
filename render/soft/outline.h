// The distance from a pixel to a face's outline, and its derivative.
#pragma once

#include <limits>

#include "compute/math/quick_maths.h"

namespace penumbra::internal::soft {

template <class T>
struct Corners {
  Vec3<T> at[3];
};

/// The point of a segment that is nearest to a pixel.
template <class T>
struct ClosestPoint {
  /// The way from it to the pixel.
  Vec2<T> to_pixel;
  /// 0 at the segment's start and 1 at its end.
  T place;
};

/// A piece of an outline, in pixels. Swapping its ends negates `across` exactly, so that the two faces that share it
/// agree on which side a pixel lies. Terms in x come first, since a GPU thread keeps to one column.
template <class T>
struct Segment {
  Vec2<T> start, step, tangent;
  /// The step over its squared length.
  Vec2<T> rate;
  T across_offset;

  Segment() = default;
  /// `turn` is 1, or -1 to make `across` positive on the other side.
  PENUMBRA_HD Segment(const Vec2<T>& from, const Vec2<T>& to, T turn) : start(from), step(to - from) {
    // Shorter than this, in pixels squared, is a point.
    constexpr T shortest = T(1e-24);
    const T squared = squared_length(step);
    const T inverse_length = squared > shortest ? quick_inverse_root(squared) : 0;
    tangent = squared > shortest ? step * (inverse_length * turn) : Vec2<T>{1, 0};
    across_offset = -dot(normal(), (from + to) * T(0.5));
    rate = step * square(inverse_length);
  }

  [[nodiscard]] PENUMBRA_HD T half_length() const { return std::fabs(dot(tangent, step)) / 2; }
  [[nodiscard]] PENUMBRA_HD Vec2<T> normal() const { return {-tangent.y, tangent.x}; }
  [[nodiscard]] PENUMBRA_HD T across(const Vec2<T>& pixel) const {
    return std::fma(tangent.x, pixel.y, std::fma(-tangent.y, pixel.x, across_offset));
  }
  [[nodiscard]] PENUMBRA_HD ClosestPoint<T> closest(const Vec2<T>& pixel) const {
    const Vec2<T> offset = pixel - start;
    const T place = saturate(std::fma(offset.y, rate.y, offset.x * rate.x));
    return {scale_add(-place, step, offset), place};
  }
  [[nodiscard]] PENUMBRA_HD T squared_distance(const Vec2<T>& pixel) const {
    return squared_length(closest(pixel).to_pixel);
  }
};

/// A closed outline. Segment k runs from corner k + 1 to corner k + 2, so in a triangle it faces corner k.
template <class T, int count>
struct Outline {
  Segment<T> segments[count];
  /// The bounding box.
  Vec2<T> low, high;

  Outline() = default;
  PENUMBRA_HD Outline(const Vec2<T> (&corners)[count], T turn) : low(corners[0]), high(corners[0]) {
    for (int k = 0; k < count; ++k) {
      segments[k] = {corners[(k + 1) % count], corners[(k + 2) % count], turn};
      low = {lesser(low.x, corners[k].x), lesser(low.y, corners[k].y)};
      high = {greater(high.x, corners[k].x), greater(high.y, corners[k].y)};
    }
  }

  [[nodiscard]] PENUMBRA_HD T squared_distance(const Vec2<T>& pixel) const {
    T least = segments[0].squared_distance(pixel);
    for (int k = 1; k < count; ++k) least = lesser(least, segments[k].squared_distance(pixel));
    return least;
  }

  /// Adds `gradient` times the derivative of half of `least`, the pixel's squared distance, with respect to each
  /// corner.
  PENUMBRA_HD void backward(const Vec2<T>& pixel, T least, T gradient, Vec2<T> (&grad_corners)[count]) const {
    // The first segment that is nearest takes all of it.
    T left = -gradient;
    for (int k = 0; k < count; ++k) {
      const ClosestPoint<T> closest = segments[k].closest(pixel);
      const T share = k == count - 1 || squared_length(closest.to_pixel) == least ? left : 0;
      left -= share;
      const T at_end = share * closest.place;
      grad_corners[(k + 1) % count] = scale_add(share - at_end, closest.to_pixel, grad_corners[(k + 1) % count]);
      grad_corners[(k + 2) % count] = scale_add(at_end, closest.to_pixel, grad_corners[(k + 2) % count]);
    }
  }
};

/// How far rounding may move an outline whose coordinates reach `magnitude`. A pixel that near counts as inside.
template <class T>
PENUMBRA_HD T rounding_slack(T magnitude) {
  return magnitude * 4 * std::numeric_limits<T>::epsilon();
}

/// Whether the corners lie on one line in space. Such a face is not drawn at all.
template <class T>
PENUMBRA_HD bool is_degenerate(const Corners<T>& corners) {
  const Vec3<T> first = corners.at[1] - corners.at[0];
  const Vec3<T> second = corners.at[2] - corners.at[0];
  const T longest = std::sqrt(max(squared_length(first), squared_length(second)));
  return !(length(cross(first, second)) > longest * rounding_slack(longest + length(corners.at[0])) / 2);
}

}  // namespace penumbra::internal::soft
