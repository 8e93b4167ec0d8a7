// The distance from a pixel to a face's outline, and its derivative.
#pragma once

#include <limits>

#include "render/soft/quick_maths.h"

namespace penumbra::soft {

template <class T>
struct Corners {
  Vec3<T> at[3];
};

/// A piece of an outline, in pixels. Swapping its ends negates `along` and `across` exactly, so that the two faces
/// that share it agree on which side a pixel lies.
template <class T>
struct Segment {
  Vec2<T> tangent;
  T along_offset, across_offset, half_length;
  /// Negative if the tangent points from the end to the start.
  T inverse_length;

  Segment() = default;
  /// `turn` is 1, or -1 to make `across` positive on the other side.
  PENUMBRA_HD Segment(const Vec2<T>& start, const Vec2<T>& end, T turn) {
    // Shorter than this, in pixels squared, is a point.
    constexpr T shortest = T(1e-24);
    const Vec2<T> step = end - start;
    const T squared = squared_length(step);
    inverse_length = squared > shortest ? quick_inverse_root(squared) * turn : 0;
    tangent = squared > shortest ? step * inverse_length : Vec2<T>{1, 0};
    half_length = squared * std::fabs(inverse_length) / 2;
    const Vec2<T> middle = (start + end) * T(0.5);
    along_offset = -dot(tangent, middle);
    across_offset = -dot(normal(), middle);
  }

  [[nodiscard]] PENUMBRA_HD Vec2<T> normal() const { return {-tangent.y, tangent.x}; }
  /// From the middle.
  [[nodiscard]] PENUMBRA_HD T along(const Vec2<T>& pixel) const {
    return std::fma(tangent.x, pixel.x, std::fma(tangent.y, pixel.y, along_offset));
  }
  [[nodiscard]] PENUMBRA_HD T across(const Vec2<T>& pixel) const {
    return std::fma(-tangent.y, pixel.x, std::fma(tangent.x, pixel.y, across_offset));
  }
  [[nodiscard]] PENUMBRA_HD T squared_distance(const Vec2<T>& pixel) const {
    const T beyond = greater(std::fabs(along(pixel)) - half_length, T(0));
    return std::fma(beyond, beyond, square(across(pixel)));
  }

  /// The way from the nearest point to the pixel, then where that point lies: -1/2 at the start and 1/2 at the end.
  [[nodiscard]] PENUMBRA_HD Vec3<T> foot(const Vec2<T>& pixel) const {
    const T place = greater(lesser(along(pixel), half_length), -half_length);
    const Vec2<T> arm = scale_add(along(pixel) - place, tangent, normal() * across(pixel));
    return {arm.x, arm.y, place * inverse_length};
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

  /// Adds `gradient` times the derivative of `least`, the pixel's squared distance, by each corner.
  PENUMBRA_HD void backward(const Vec2<T>& pixel, T least, T gradient, Vec2<T> (&by_corners)[count]) const {
    int nearest = 0;
    Vec3<T> foot = segments[0].foot(pixel);
    for (int k = 1; k < count; ++k) {
      const Vec3<T> other = segments[k].foot(pixel);
      const bool is_nearest = segments[k].squared_distance(pixel) == least;
      nearest = is_nearest ? k : nearest;
      foot = is_nearest ? other : foot;
    }
    const Vec2<T> arm = foot.xy();
    const T at_end = std::fma(foot.z, -2 * gradient, -gradient);
    const T at_start = std::fma(T(-2), gradient, -at_end);
    for (int k = 0; k < count; ++k) {
      const T share = nearest == (k + count - 1) % count ? at_start : nearest == (k + count - 2) % count ? at_end : 0;
      by_corners[k] = scale_add(share, arm, by_corners[k]);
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

}  // namespace penumbra::soft
