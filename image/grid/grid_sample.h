// Bilinear and trilinear sampling of a regular grid, twice differentiable: what PyTorch calls `grid_sample`.
//
// Channels come last, so that the samples around a point share cache lines:
//   field   [batches, depth, height, width, channels]
//   points  [batches, count], as (x, y) or (x, y, z) in [-1, 1], with x along the width
//   values  [batches, count, channels]
#pragma once

#include "compute/algorithm/fixed_sum.h"
#include "compute/math/half.h"
#include "image/sampling.h"

namespace penumbra::internal {

/// Where -1 and 1 lie.
enum class Alignment {
  /// At the centres of the end cells.
  corners,
  /// At their outer edges.
  centres
};

/// A field's shape, and how points address it.
struct Grid {
  int batches = 1;
  /// 1 for a 2D field.
  int depth = 1;
  int height = 1;
  int width = 1;
  int channels = 1;
  /// `zeros` or `border`.
  Padding padding = Padding::border;
  Alignment alignment = Alignment::corners;

  [[nodiscard]] int64_t elements() const { return int64_t{batches} * depth * height * width * channels; }
};

struct GridSamplerOptions {
  /// Whether gradients by the field will be asked for. Only they need scratch memory.
  bool field_gradients = true;
  /// A large field is worked through in slabs of this size, which should fit the device's cache. It is also the size
  /// of the scratch memory, until the field is so large that there would be more than 16 slabs.
  int64_t slab_bytes = int64_t{24} << 20;
};

/// Point is Vec2 or Vec3 of float or double. With float points the field may be stored as Half.
///
/// Gradients by the field are summed in fixed point, to 2^-40 of the largest term, so they repeat to the bit. If a
/// term is not finite as a float, they are all NaN. Views of the wrong size throw Error.
template <class Point, class Stored = typename Point::Scalar>
class GridSampler {
 public:
  using Scalar = typename Point::Scalar;

  /// One view shaped like the field and one like the points. Either may be empty: zero, or not wanted.
  template <class F, class P>
  struct Pair {
    Span<F> field;
    Span<P> points;
  };
  using Gradients = Pair<Scalar, Point>;
  using ConstGradients = Pair<const Scalar, const Point>;

  GridSampler(const Device& device, const Grid& grid, const GridSamplerOptions& options = {});

  /// Writes `values`.
  void sample(const Device& device, Span<const Stored> field, Span<const Point> points, Span<Scalar> values) const;

  /// Adds the gradients by the field and the points, given the one by the values.
  void backward(const Device& device, Span<const Stored> field, Span<const Point> points,
                Span<const Scalar> grad_values, const Gradients& grad) const;

  /// The backward pass of `backward`. `grad2` holds a loss's gradients by that pass's two results; this adds the
  /// loss's gradients by its three inputs to `second` and `second_grad_values`.
  void second_order(const Device& device, Span<const Stored> field, Span<const Point> points,
                    Span<const Scalar> grad_values, const ConstGradients& grad2, const Gradients& second,
                    Span<Scalar> second_grad_values) const;

 private:
  Grid grid_;
  int64_t slab_bytes_;
  FixedSums sums_;
};

}  // namespace penumbra::internal
