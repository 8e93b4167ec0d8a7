// Scattered points make a large field miss the cache on nearly every access. So the field is taken in slabs that fit:
// each launch reads all the points, which is cheap, and works on those that fall in its slab.
#include "image/grid_sample.h"

#include <cstdlib>
#include <string>

#include "compute/error.h"
#include "compute/for_each.cuh"
#include "image/grid_stencil.h"

namespace penumbra {
namespace {

int knob(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  return text ? std::atoi(text) : otherwise;
}

/// Beyond this, reading the points again costs more than the cache saves.
constexpr int64_t most_slabs = 16;

/// The points, and the layers [first_layer, end_layer) that a launch works on.
template <class Point>
struct Slab {
  GridAxes<Point> axes;
  const Point* points;
  int64_t points_per_batch;
  int64_t first_layer = 0;
  int64_t end_layer = 0;

  [[nodiscard]] PENUMBRA_HD int64_t batch_layers() const { return axes.size[Point::size - 1]; }
  [[nodiscard]] PENUMBRA_HD int64_t layer_elements() const { return axes.stride[Point::size - 1]; }
  [[nodiscard]] PENUMBRA_HD bool holds(int64_t batch, int layer) const {
    const int64_t overall = batch * batch_layers() + layer;
    return overall >= first_layer && overall < end_layer;
  }
  [[nodiscard]] int64_t first_batch() const { return first_layer / batch_layers(); }
  [[nodiscard]] int64_t batches() const { return divide_up(end_layer, batch_layers()) - first_batch(); }
};

/// One point, and the share of its work that a thread does: parts `lane`, `lane + lanes` and so on.
template <class Point>
struct Visit {
  Point point;
  int64_t batch, index;
  int lane, lanes;
};

enum class Pass { value, backward, second_order };

/// All that a pass reads from the field. A part is a channel. Returns its term of the gradient by the point.
template <class Point, class Stored, Pass pass>
struct Gather {
  using T = typename Point::Scalar;
  static constexpr bool scatters = false;

  const Stored* field;
  T* values = nullptr;
  Point* grad_points = nullptr;
  const T* grad_values = nullptr;
  const T* grad2_field = nullptr;
  const Point* grad2_points = nullptr;

  PENUMBRA_HD Point operator()(const Slab<Point>& slab, const Visit<Point>& visit) const {
    const GridStencil<Point> stencil(slab.axes, visit.point);
    const int64_t origin = visit.batch * slab.batch_layers() * slab.layer_elements();
    Point sum{};
    for (int channel = visit.lane; channel < slab.axes.channels; channel += visit.lanes) {
      const int64_t element = visit.index * slab.axes.channels + channel;
      if constexpr (pass == Pass::value) {
        values[element] = stencil.value(stencil.load(field + origin + channel));
      } else if constexpr (pass == Pass::backward) {
        sum = scale_add(grad_values[element], stencil.gradient(stencil.load(field + origin + channel)), sum);
      } else {
        T by_value = 0;
        Point by_point{};
        if (grad2_points != nullptr) {
          const Point direction = grad2_points[visit.index];
          const auto samples = stencil.load(field + origin + channel);
          by_value = dot(stencil.gradient(samples), direction);
          by_point = stencil.hessian_times(samples, direction);
        }
        if (grad2_field != nullptr) {
          const auto samples = stencil.load(grad2_field + origin + channel);
          by_value += stencil.value(samples);
          by_point += stencil.gradient(samples);
        }
        sum = scale_add(grad_values[element], by_point, sum);
        if (values != nullptr) values[element] += by_value;
      }
    }
    return sum;
  }
};

/// Adds to the slab's sums each corner's weight, or with `directions` the weight's derivative along them, times the
/// gradient by the value. A part is a channel on one side along x, so neighbouring lanes add to neighbouring sums.
template <class Point>
struct Scatter {
  using T = typename Point::Scalar;
  using Stencil = GridStencil<Point>;
  static constexpr bool scatters = true;

  const T* grad_values;
  const Point* directions;
  FixedAdder sums;

  PENUMBRA_HD void operator()(const Slab<Point>& slab, const Visit<Point>& visit) const {
    const Stencil stencil(slab.axes, visit.point);
    const int channels = slab.axes.channels;
    const int64_t origin = (visit.batch * slab.batch_layers() - slab.first_layer) * slab.layer_elements();
    const Point direction = directions != nullptr ? directions[visit.index] : Point{};
    const T units = sums.units();
    for (int part = visit.lane; part < 2 * channels; part += visit.lanes) {
      const bool right = part >= channels;
      const int channel = right ? part - channels : part;
      const T scaled = grad_values[visit.index * channels + channel] * units;
      Stencil::template unrolled<Stencil::corners / 2>([&](int row) {
        if (!slab.holds(visit.batch, stencil.taps[Point::size - 1].index[row >> (Point::size - 2)])) return;
        T weight = right ? stencil.taps[0].weight[1] : stencil.taps[0].weight[0];
        T change = (right ? stencil.taps[0].slope[1] : stencil.taps[0].slope[0]) * direction.x;
        int64_t cell = origin + channel + (right ? stencil.offsets[0][1] : stencil.offsets[0][0]);
        Stencil::template unrolled<Point::size - 1>([&](int bit) {
          const int side = (row >> bit) & 1;
          const AxisTaps<T>& taps = stencil.taps[bit + 1];
          change = std::fma(change, taps.weight[side], weight * (taps.slope[side] * direction[bit + 1]));
          weight *= taps.weight[side];
          cell += stencil.offsets[bit + 1][side];
        });
        sums.add_scaled(cell, (directions != nullptr ? change : weight) * scaled);
      });
    }
  }
};

/// Bounds Scatter's terms. Each thread takes one channel of every `step`th point.
template <class Point>
struct MeasureTerms {
  Scatter<Point> scatter;
  Point scale;
  int channels;
  int64_t points, step;
  float headroom;

  PENUMBRA_HD void operator()(int64_t thread) const {
    uint32_t largest = 0;
    for (int64_t index = thread / channels, element = thread; index < points; index += step) {
      auto term = scatter.grad_values[element];
      if (scatter.directions != nullptr) {
        const Point direction = scatter.directions[index];
        term *= dot(max(direction, -direction), scale);
      }
      largest = max(largest, bit_cast<uint32_t>(std::fabs(static_cast<float>(term))));
      element += step * channels;
    }
    scatter.sums.measure(bit_cast<float>(largest) * headroom);
  }
};

/// A gather takes a point in the slab of its lower layer, a scatter in the slabs of both.
template <class Work, class Point>
PENUMBRA_HD bool takes(const Slab<Point>& slab, int64_t batch, const Point& point) {
  const auto taps = slab.axes.taps(point, Point::size - 1);
  return slab.holds(batch, taps.index[0]) || (Work::scatters && slab.holds(batch, taps.index[1]));
}

#ifdef __CUDACC__
constexpr int points_per_thread = 4;
constexpr int chunk_points = points_per_thread * block_size;

/// A block lists those of its points that are in the slab, then gives each to 2^lane_bits neighbouring threads.
template <class Point, class Work>
__global__ void __launch_bounds__(block_size)
    visit_kernel(const __grid_constant__ Slab<Point> slab, int64_t first_batch, unsigned chunks, int lane_bits,
                 const __grid_constant__ Work work) {
  __shared__ Point listed_points[chunk_points];
  __shared__ uint16_t listed_places[chunk_points];
  __shared__ int listed;
  const int64_t batch = first_batch + blockIdx.x / chunks;
  const int64_t start = int64_t{blockIdx.x % chunks} * chunk_points;
  const int64_t first = batch * slab.points_per_batch + start;
  const auto count = static_cast<int>(min<int64_t>(chunk_points, slab.points_per_batch - start));
  const auto thread = static_cast<int>(threadIdx.x);

  Point points[points_per_thread];
  for (int k = 0; k < points_per_thread; ++k) {
    const auto* from = &slab.points[first + min(k * block_size + thread, count - 1)].x;
    // Streaming loads leave the cache to the slab.
    for (int axis = 0; axis < Point::size; ++axis) points[k][axis] = __ldcs(from + axis);
  }
  if (thread == 0) listed = 0;
  __syncthreads();
  for (int k = 0; k < points_per_thread; ++k) {
    const int place = k * block_size + thread;
    if (place >= count || !takes<Work>(slab, batch, points[k])) continue;
    const int slot = atomicAdd(&listed, 1);
    listed_points[slot] = points[k];
    listed_places[slot] = static_cast<uint16_t>(place);
  }
  __syncthreads();

  const int lanes = 1 << lane_bits;
  const int lane = thread & (lanes - 1);
  const unsigned group = (whole_warp >> (warp_size - lanes)) << (thread % warp_size - lane);
  for (int slot = thread >> lane_bits, end = listed; slot < end; slot += block_size >> lane_bits) {
    const Visit<Point> visit{listed_points[slot], batch, first + listed_places[slot], lane, lanes};
    if constexpr (Work::scatters) {
      work(slab, visit);
    } else {
      // The old value is asked for first, so that it arrives with the samples.
      const bool writes = lane == 0 && work.grad_points != nullptr;
      const Point old = writes ? work.grad_points[visit.index] : Point{};
      Point sum = work(slab, visit);
      if (work.grad_points == nullptr) continue;
      for (int step = lanes / 2; step > 0; step /= 2) {
        for (int axis = 0; axis < Point::size; ++axis) sum[axis] += __shfl_xor_sync(group, sum[axis], step);
      }
      if (writes) work.grad_points[visit.index] = old + sum;
    }
  }
}
#endif

/// Does `work` for the points in the slab.
template <class Point, class Work>
void visit(const Device& device, const char* name, const Slab<Point>& slab, const Work& work) {
  const int64_t first_batch = slab.first_batch();
#ifdef __CUDACC__
  if (device.is_cuda()) {
    const int parts = slab.axes.channels * (Work::scatters ? 2 : 1);
    const int most_lanes = Work::scatters ? knob("SL", warp_size) : knob("GL", 8);
    int lane_bits = 0;
    while ((1 << lane_bits) < min(parts, most_lanes)) ++lane_bits;
    const auto chunks = static_cast<unsigned>(divide_up<int64_t>(slab.points_per_batch, chunk_points));
    return launch(device, name, {static_cast<unsigned>(chunks * slab.batches())}, visit_kernel<Point, Work>, slab,
                  first_batch, chunks, lane_bits, work);
  }
#endif
  constexpr int64_t task_points = 4096;
  const int64_t chunks = divide_up(slab.points_per_batch, task_points);
  for_each_task(device, name, chunks * slab.batches(), [&](int64_t task) {
    const int64_t batch = first_batch + task / chunks;
    const int64_t first = batch * slab.points_per_batch + task % chunks * task_points;
    const int64_t end = min(first + task_points, (batch + 1) * slab.points_per_batch);
    for (int64_t index = first; index < end; ++index) {
      const Visit<Point> visit{slab.points[index], batch, index, 0, 1};
      if (!takes<Work>(slab, batch, visit.point)) continue;
      if constexpr (Work::scatters) {
        work(slab, visit);
      } else {
        const Point sum = work(slab, visit);
        if (work.grad_points != nullptr) work.grad_points[index] += sum;
      }
    }
  });
}

/// The whole field as one slab.
template <class Point>
Slab<Point> whole_field(const Grid& grid, Span<const Point> points) {
  Slab<Point> slab{GridAxes<Point>(grid), points.data(), points.size() / grid.batches};
  slab.end_layer = grid.batches * slab.batch_layers();
  return slab;
}

/// Layers in each of the fewest equal slabs that fit `slab_bytes`.
template <class Point>
int64_t slab_layers(const Slab<Point>& whole, int64_t element_bytes, int64_t slab_bytes) {
  const int64_t bytes = whole.end_layer * whole.layer_elements() * element_bytes;
  return divide_up(whole.end_layer, clamp<int64_t>(divide_up(bytes, slab_bytes), 1, most_slabs));
}

template <class Point, class Body>
void for_each_slab(const Slab<Point>& whole, int64_t layers, const Body& body) {
  Slab<Point> slab = whole;
  for (; slab.first_layer < whole.end_layer; slab.first_layer += layers) {
    slab.end_layer = min(slab.first_layer + layers, whole.end_layer);
    body(slab);
  }
}

template <class Point, class Work>
void gather(const Device& device, const char* name, const Slab<Point>& whole, int64_t element_bytes, int64_t slab_bytes,
            const Work& work) {
  if (knob("GS", 0)) slab_bytes = int64_t{knob("GS", 0)} << 20;
  const int64_t layers = device.is_cuda() ? slab_layers(whole, element_bytes, slab_bytes) : whole.end_layer;
  for_each_slab(whole, layers, [&](const Slab<Point>& slab) { visit(device, name, slab, work); });
}

template <class Point, class T>
void scatter(const Device& device, const Slab<Point>& whole, Span<const T> grad_values, const Point* directions,
             const FixedSums& sums, Span<T> grad_field) {
  if (sums.size() == 0) throw Error("grid sampling: the sampler was made without field_gradients");
  constexpr int64_t terms_per_thread = 32;
  constexpr float terms_per_sum = 1 << 21;
  const Scatter<Point> work{grad_values.data(), directions, sums.adder()};
  const int channels = whole.axes.channels;
  const int64_t points = grad_values.size() / channels;
  const int64_t step = divide_up(points, terms_per_thread);
  // All of a batch's points may fall on one sample.
  const float headroom = max(1.0F, static_cast<float>(whole.points_per_batch) / terms_per_sum);
  sums.set_bound(device, 0);
  for_each(device, "grid bound", step * channels,
           MeasureTerms<Point>{work, whole.axes.scale, channels, points, step, headroom});
  const int64_t layer = whole.layer_elements();
  for_each_slab(whole, sums.size() / layer, [&](const Slab<Point>& slab) {
    visit(device, "grid scatter", slab, work);
    sums.flush(device, grad_field.subspan(slab.first_layer * layer, (slab.end_layer - slab.first_layer) * layer));
  });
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
  if (knob("SS", 0)) slab_bytes_ = int64_t{knob("SS", 0)} << 20;
  sums_ = FixedSums(device, slab_layers(whole, sizeof(int64_t), slab_bytes_) * whole.layer_elements());
}

template <class Point, class Stored>
void GridSampler<Point, Stored>::sample(const Device& device, Span<const Stored> field, Span<const Point> points,
                                        Span<Scalar> values) const {
  require_shapes(grid_, field.size(), points.size(), values.size());
  gather(device, "grid sample", whole_field(grid_, points), sizeof(Stored), slab_bytes_,
         Gather<Point, Stored, Pass::value>{field.data(), values.data()});
}

template <class Point, class Stored>
void GridSampler<Point, Stored>::backward(const Device& device, Span<const Stored> field, Span<const Point> points,
                                          Span<const Scalar> grad_values, const Gradients& grad) const {
  require_shapes(grid_, field.size(), points.size(), grad_values.size());
  require_size_or_none("grad.field", grad.field.size(), field.size());
  require_size_or_none("grad.points", grad.points.size(), points.size());
  const Slab<Point> whole = whole_field(grid_, points);
  if (!grad.points.empty()) {
    gather(device, "grid backward", whole, sizeof(Stored), slab_bytes_,
           Gather<Point, Stored, Pass::backward>{field.data(), nullptr, grad.points.data(), grad_values.data()});
  }
  if (!grad.field.empty()) scatter<Point>(device, whole, grad_values, nullptr, sums_, grad.field);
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
  const auto given = [](auto view) { return view.empty() ? nullptr : view.data(); };
  const Slab<Point> whole = whole_field(grid_, points);
  if (!second.points.empty() || !second_grad_values.empty()) {
    gather(device, "grid second order", whole, sizeof(Stored) + (grad2.field.empty() ? 0 : sizeof(Scalar)), slab_bytes_,
           Gather<Point, Stored, Pass::second_order>{field.data(), given(second_grad_values), given(second.points),
                                                     grad_values.data(), given(grad2.field), given(grad2.points)});
  }
  if (!second.field.empty() && !grad2.points.empty()) {
    scatter(device, whole, grad_values, grad2.points.data(), sums_, second.field);
  }
}

template class GridSampler<Vec2f>;
template class GridSampler<Vec3f>;
template class GridSampler<Vec2d>;
template class GridSampler<Vec3d>;
template class GridSampler<Vec2f, Half>;
template class GridSampler<Vec3f, Half>;

}  // namespace penumbra
