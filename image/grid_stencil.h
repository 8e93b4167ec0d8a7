// The maths of grid sampling at one point.
#pragma once

#include "image/grid_sample.h"

namespace penumbra {

/// A Grid as kernels use it. A layer is one step along the last axis: a row in 2D, a slice in 3D. Layers are
/// numbered on through the batches.
template <class Point>
struct GridAxes {
  using T = typename Point::Scalar;
  static constexpr int last = Point::size - 1;

  int size[Point::size];
  /// Elements between neighbours along each axis.
  int64_t stride[Point::size];
  /// A coordinate c is at sample position scale c + middle.
  Point scale, middle;
  int channels;
  Padding padding;

  explicit GridAxes(const Grid& grid) : channels(grid.channels), padding(grid.padding) {
    const Vec3i sizes{grid.width, grid.height, grid.depth};
    for (int axis = 0; axis <= last; ++axis) {
      size[axis] = sizes[axis];
      stride[axis] = axis == 0 ? channels : stride[axis - 1] * size[axis - 1];
      middle[axis] = static_cast<T>(size[axis] - 1) / 2;
      scale[axis] = grid.alignment == Alignment::corners ? middle[axis] : static_cast<T>(size[axis]) / 2;
    }
  }

  /// The slopes are by the point's coordinate.
  [[nodiscard]] PENUMBRA_HD AxisTaps<T> taps(const Point& point, int axis) const {
    const T position = std::fma(point[axis], scale[axis], middle[axis]);
    AxisTaps<T> taps = padding == Padding::zeros ? axis_taps(position, size[axis], Padding::zeros)
                                                 : axis_taps(position, size[axis], Padding::border);
    taps.slope[0] *= scale[axis];
    taps.slope[1] *= scale[axis];
    return taps;
  }
};

/// The four or eight samples around a point. Bit a of a corner's number is its side along axis a.
template <class Point>
struct GridStencil {
  using T = typename Point::Scalar;
  static constexpr int corners = 1 << Point::size;

  struct Samples {
    T at[corners];
  };

  AxisTaps<T> taps[Point::size];
  /// Where each side lies along each axis, in elements.
  int64_t offsets[Point::size][2];

  PENUMBRA_HD GridStencil(const GridAxes<Point>& axes, const Point& point) {
    unrolled<Point::size>([&](int axis) {
      taps[axis] = axes.taps(point, axis);
      offsets[axis][0] = taps[axis].index[0] * axes.stride[axis];
      offsets[axis][1] = taps[axis].index[1] * axes.stride[axis];
    });
  }

  /// Calls `body(0)` to `body(Count - 1)` with no loop, so that small arrays stay in registers on both back ends.
  template <int Count, class Body>
  PENUMBRA_HD static void unrolled(const Body& body) {
    if constexpr (Count > 1) unrolled<Count - 1>(body);
    body(Count - 1);
  }

  /// `first` is one channel of a batch's first sample.
  template <class Stored>
  [[nodiscard]] PENUMBRA_HD Samples load(const Stored* first) const {
    Samples samples;
    unrolled<corners>([&](int corner) {
      int64_t offset = 0;
      unrolled<Point::size>([&](int axis) { offset += offsets[axis][(corner >> axis) & 1]; });
      samples.at[corner] = static_cast<T>(first[offset]);
    });
    return samples;
  }

  /// The interpolated value, differentiated once along each axis whose bit is set in `by`.
  template <int Axis = Point::size - 1>
  [[nodiscard]] PENUMBRA_HD T derivative(const Samples& samples, int by, int corner = 0) const {
    if constexpr (Axis < 0) {
      return samples.at[corner];
    } else {
      const bool sloped = ((by >> Axis) & 1) != 0;
      const T low = derivative<Axis - 1>(samples, by, corner);
      const T high = derivative<Axis - 1>(samples, by, corner | (1 << Axis));
      const AxisTaps<T>& axis = taps[Axis];
      return sloped ? std::fma(axis.slope[1], high, axis.slope[0] * low)
                    : std::fma(axis.weight[1], high, axis.weight[0] * low);
    }
  }

  [[nodiscard]] PENUMBRA_HD T value(const Samples& samples) const { return derivative(samples, 0); }

  [[nodiscard]] PENUMBRA_HD Point gradient(const Samples& samples) const {
    Point result;
    unrolled<Point::size>([&](int axis) { result[axis] = derivative(samples, 1 << axis); });
    return result;
  }

  /// The Hessian times `direction`. Its diagonal is 0, since the value is linear along each axis.
  [[nodiscard]] PENUMBRA_HD Point hessian_times(const Samples& samples, const Point& direction) const {
    Point result{};
    unrolled<Point::size * Point::size>([&](int entry) {
      const int row = entry / Point::size;
      const int column = entry % Point::size;
      if (row == column) return;
      result[row] = std::fma(derivative(samples, (1 << row) | (1 << column)), direction[column], result[row]);
    });
    return result;
  }
};

}  // namespace penumbra
