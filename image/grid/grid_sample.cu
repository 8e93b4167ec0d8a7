#include "image/grid/grid_sample.h"

#include <string>

#include "image/grid/grid_schedule.cuh"
#include "penumbra/error.h"

namespace penumbra::internal {
namespace {

enum class Pass { value, backward, second_order };

/// What a pass does at a point, as a Work of grid_schedule.cuh. A null pointer stands for an empty view.
template <class Point, class Stored, Pass pass>
struct Sampling {
  using T = typename Point::Scalar;
  static constexpr bool has_gradients = pass != Pass::value;

  const Stored* field = nullptr;
  const T* grad_values = nullptr;
  const T* grad2_field = nullptr;
  const Point* grad2_points = nullptr;
  /// In the second order, these three take the loss's gradients by `grad_values`, the points and the slab.
  T* values = nullptr;
  Point* grad_points = nullptr;
  FixedAdder sums;
  /// The bound of the sums over the largest term; 0 if nothing is to be scattered.
  float headroom = 0;

  /// How many blocks of a launch should share a multiprocessor: more leave too few registers.
  static constexpr int wanted_blocks(Access access) {
    constexpr bool planar = Point::size == 2;
    if (sizeof(T) > sizeof(float)) return 2;
    if (access == Access::scatter) return planar ? 6 : 5;
    return pass == Pass::second_order ? 3 : pass == Pass::value && planar ? 8 : 5;
  }

  /// The bits of the most that a point scatters for one channel.
  PENUMBRA_HD static uint32_t term_size(const GridAxes<Point>& axes, T pull, const Point& direction) {
    if constexpr (pass == Pass::second_order) pull *= dot(max(direction, -direction), axes.scale);
    return bit_cast<uint32_t>(std::fabs(static_cast<float>(pull)));
  }

  PENUMBRA_HD void measure(uint32_t largest) const {
    if (headroom > 0 && largest != 0) sums.measure(bit_cast<float>(largest) * headroom);
  }

  [[nodiscard]] PENUMBRA_HD Point gather(const Slab<Point>& slab, const Visit<Point>& visit, int lane, int lanes,
                                         [[maybe_unused]] uint32_t& largest) const {
    const GridStencil<Point>& stencil = visit.stencil;
    Point sum{};
#pragma unroll 1
    for (int channel = lane; channel < slab.axes.channels; channel += lanes) {
      const int64_t element = visit.index * slab.axes.channels + channel;
      if constexpr (pass == Pass::value) {
        values[element] = stencil.value(stencil.load(slab.axes, field, channel));
      } else if constexpr (pass == Pass::backward) {
        largest = max(largest, term_size(slab.axes, grad_values[element], {}));
        sum = scale_add(grad_values[element], stencil.gradient(stencil.load(slab.axes, field, channel)), sum);
      } else {
        // Everything is loaded before anything is used, so that the waits overlap.
        using Samples = typename GridStencil<Point>::Samples;
        const T old = values != nullptr ? values[element] : 0;
        const T pull = grad_values[element];
        const Point direction = grad2_points != nullptr ? grad2_points[visit.index] : Point{};
        const Samples samples = grad2_points != nullptr ? stencil.load(slab.axes, field, channel) : Samples{};
        const Samples changes = grad2_field != nullptr ? stencil.load(slab.axes, grad2_field, channel) : Samples{};
        largest = max(largest, term_size(slab.axes, pull, direction));
        sum = scale_add(pull, stencil.hessian_times(samples, direction) + stencil.gradient(changes), sum);
        if (values != nullptr)
          values[element] = old + (dot(stencil.gradient(samples), direction) + stencil.value(changes));
      }
    }
    return sum;
  }

  /// A corner gets the gradient by the value times its weight or, in the second order, times that weight's
  /// derivative along `grad2_points`.
  PENUMBRA_HD void scatter(const Slab<Point>& slab, const Visit<Point>& visit, int lane, int lanes) const {
    const GridStencil<Point>& stencil = visit.stencil;
    const int channels = slab.axes.channels;
    const Point direction = pass == Pass::second_order ? grad2_points[visit.index] : Point{};
    const T units = sums.units();
#pragma unroll 1
    for (int part = lane; part < 2 * channels; part += lanes) {
      const bool right = part >= channels;
      const int channel = right ? part - channels : part;
      const T scaled = grad_values[visit.index * channels + channel] * units;
      const int64_t first = stencil.offset + channel + (right ? slab.axes.corner_offsets[1] : 0);
      unrolled<GridStencil<Point>::corners / 2>([&](int row) {
        T weight = right ? stencil.weights[0][1] : stencil.weights[0][0];
        T change = (right ? stencil.slopes[0][1] : stencil.slopes[0][0]) * direction.x;
        unrolled<Point::size - 1>([&](int bit) {
          const int axis = bit + 1, side = (row >> bit) & 1;
          change =
              std::fma(change, stencil.weights[axis][side], weight * (stencil.slopes[axis][side] * direction[axis]));
          weight *= stencil.weights[axis][side];
        });
        const int64_t element = first + slab.axes.corner_offsets[2 * row];
        if (slab.holds(element))
          sums.add_scaled(element - slab.first_element, (pass == Pass::second_order ? change : weight) * scaled);
      });
    }
  }
};

/// Bounds the terms where no gather does. Each thread takes one channel of every `step`th point.
template <class Point, class Work>
struct MeasureTerms {
  GridAxes<Point> axes;
  Work work;
  int64_t points, step;

  PENUMBRA_HD void operator()(int64_t thread) const {
    uint32_t largest = 0;
    for (int64_t index = thread / axes.channels, element = thread; index < points; index += step) {
      const Point direction = work.grad2_points != nullptr ? work.grad2_points[index] : Point{};
      largest = max(largest, Work::term_size(axes, work.grad_values[element], direction));
      element += step * axes.channels;
    }
    work.measure(largest);
  }
};

/// The whole field as one slab.
template <class Point>
Slab<Point> whole_field(const Grid& grid, Span<const Point> points) {
  const Slab<Point> slab{GridAxes<Point>(grid), points.data(), points.size() / grid.batches};
  return slab.with_layers(0, grid.batches * slab.batch_layers());
}

/// Layers in each of the fewest equal slabs that fit `slab_bytes`.
template <class Point>
int64_t slab_layers(const Slab<Point>& whole, int64_t element_bytes, int64_t slab_bytes) {
  // Beyond this, reading the points again costs more than the cache saves.
  constexpr int64_t most_slabs = 16;
  return divide_up(whole.end_layer,
                   clamp<int64_t>(divide_up(whole.elements * element_bytes, slab_bytes), 1, most_slabs));
}

template <class Point, class Work>
void gather_slabs(const Device& device, const char* name, const Slab<Point>& whole, const Work& work,
                  int64_t slab_bytes) {
  const int64_t read_bytes = sizeof(*work.field) + (work.grad2_field != nullptr ? sizeof(*work.grad2_field) : 0);
  const int64_t layers = device.is_cuda() ? slab_layers(whole, read_bytes, slab_bytes) : whole.end_layer;
  for (int64_t first = 0; first < whole.end_layer; first += layers)
    visit_points<Access::gather>(device, name, whole.with_layers(first, min(first + layers, whole.end_layer)), work);
}

/// Gathers if `gathers`, and then scatters to `grad_field` unless that is empty: through `sums`, which hold one slab.
template <class Point, class Work>
void differentiate(const Device& device, const char* name, const Slab<Point>& whole, Work work, bool gathers,
                   int64_t slab_bytes, const FixedSums& sums, Span<typename Point::Scalar> grad_field) {
  if (!grad_field.empty()) {
    if (sums.size() == 0) throw Error("grid sampling: the sampler was made without field_gradients");
    // All of a batch's points may fall on one sample, and a sum has room for only so many terms as large as the bound.
    constexpr float terms_per_sum = 1 << 21;
    work.headroom = max(1.0F, static_cast<float>(whole.points_per_batch) / terms_per_sum);
    sums.set_bound(device, 0);
  }
  if (gathers) gather_slabs(device, name, whole, work, slab_bytes);
  if (grad_field.empty()) return;
  if (!gathers) {
    constexpr int64_t terms_per_thread = 32;
    const int64_t points = whole.points_per_batch * (whole.end_layer / whole.batch_layers());
    const int64_t step = divide_up(points, terms_per_thread);
    for_each(device, "grid bound", step * whole.axes.channels,
             MeasureTerms<Point, Work>{whole.axes, work, points, step});
  }
  const int64_t layers = sums.size() / whole.layer_elements();
  for (int64_t first = 0; first < whole.end_layer; first += layers) {
    const Slab<Point> slab = whole.with_layers(first, min(first + layers, whole.end_layer));
    visit_points<Access::scatter>(device, "grid scatter", slab, work);
    sums.flush(device, grad_field.subspan(slab.first_element, slab.elements));
  }
}

template <class T>
T* data_or_null(Span<T> view) {
  return view.empty() ? nullptr : view.data();
}

void require_size(const char* name, int64_t size, int64_t expected) {
  if (size == expected) return;
  throw Error(std::string("grid sampling: ") + name + " has " + std::to_string(size) + " elements, not " +
              std::to_string(expected));
}

void require_size_or_none(const char* name, int64_t size, int64_t expected) {
  if (size != 0) require_size(name, size, expected);
}

void require_shapes(const Grid& grid, int64_t field, int64_t points, int64_t values) {
  require_size("the field", field, grid.elements());
  if (points % grid.batches != 0) throw Error("grid sampling: every batch needs the same number of points");
  require_size("the array of values", values, points * grid.channels);
}

}  // namespace

template <class Point, class Stored>
GridSampler<Point, Stored>::GridSampler(const Device& device, const Grid& grid, const GridSamplerOptions& options)
    : grid_(grid), slab_bytes_(max<int64_t>(options.slab_bytes, 1)) {
  if (std::min({grid.batches, grid.depth, grid.height, grid.width, grid.channels}) < 1) {
    throw Error("grid sampling: every size must be at least 1");
  }
  if (Point::size == 2 && grid.depth != 1) throw Error("grid sampling: a 2D field has a depth of 1");
  if (grid.padding == Padding::repeat) throw Error("grid sampling: the padding must be zeros or border");
  if (!options.field_gradients) return;
  const Slab<Point> whole = whole_field<Point>(grid, {});
  sums_ = FixedSums(device, slab_layers(whole, sizeof(int64_t), slab_bytes_) * whole.layer_elements());
}

template <class Point, class Stored>
void GridSampler<Point, Stored>::sample(const Device& device, Span<const Stored> field, Span<const Point> points,
                                        Span<Scalar> values) const {
  require_shapes(grid_, field.size(), points.size(), values.size());
  const Sampling<Point, Stored, Pass::value> work{.field = field.data(), .values = values.data()};
  gather_slabs(device, "grid sample", whole_field(grid_, points), work, slab_bytes_);
}

template <class Point, class Stored>
void GridSampler<Point, Stored>::backward(const Device& device, Span<const Stored> field, Span<const Point> points,
                                          Span<const Scalar> grad_values, const Gradients& grad) const {
  require_shapes(grid_, field.size(), points.size(), grad_values.size());
  require_size_or_none("grad.field", grad.field.size(), field.size());
  require_size_or_none("grad.points", grad.points.size(), points.size());
  const Sampling<Point, Stored, Pass::backward> work{.field = field.data(),
                                                     .grad_values = grad_values.data(),
                                                     .grad_points = data_or_null(grad.points),
                                                     .sums = sums_.adder()};
  differentiate(device, "grid backward", whole_field(grid_, points), work, !grad.points.empty(), slab_bytes_, sums_,
                grad.field);
}

template <class Point, class Stored>
void GridSampler<Point, Stored>::second_order(const Device& device, Span<const Stored> field, Span<const Point> points,
                                              Span<const Scalar> grad_values, const ConstGradients& grad2,
                                              const Gradients& second, Span<Scalar> second_grad_values) const {
  require_shapes(grid_, field.size(), points.size(), grad_values.size());
  require_size_or_none("grad2.field", grad2.field.size(), field.size());
  require_size_or_none("grad2.points", grad2.points.size(), points.size());
  require_size_or_none("second.field", second.field.size(), field.size());
  require_size_or_none("second.points", second.points.size(), points.size());
  require_size_or_none("second_grad_values", second_grad_values.size(), grad_values.size());
  const Sampling<Point, Stored, Pass::second_order> work{.field = field.data(),
                                                         .grad_values = grad_values.data(),
                                                         .grad2_field = data_or_null(grad2.field),
                                                         .grad2_points = data_or_null(grad2.points),
                                                         .values = data_or_null(second_grad_values),
                                                         .grad_points = data_or_null(second.points),
                                                         .sums = sums_.adder()};
  differentiate(device, "grid second order", whole_field(grid_, points), work,
                !second.points.empty() || !second_grad_values.empty(), slab_bytes_, sums_,
                grad2.points.empty() ? Span<Scalar>() : second.field);
}

template class GridSampler<Vec2f>;
template class GridSampler<Vec3f>;
template class GridSampler<Vec2d>;
template class GridSampler<Vec3d>;
template class GridSampler<Vec2f, Half>;
template class GridSampler<Vec3f, Half>;

}  // namespace penumbra::internal
