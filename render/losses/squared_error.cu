#include "render/losses/squared_error.h"

#include "compute/algorithm/scatter.cuh"
#include "render/antialias/neighbours.h"
#include "render/raster/depth_buffer.h"
#include "render/raster/position_gradients.h"

namespace penumbra::internal {
namespace {

/// The rows of the sums are the positions', and then the attributes'.
template <bool has_attributes>
struct Compare {
  WorldVertices<float> source;
  DepthKeys drawn;
  Table<const float> attributes, target;
  Span<const float> weights;
  int32_t attribute_stride, position_stride;
  bool wants_positions;
  /// -1 if their gradient is not wanted.
  int32_t first_attribute_row;

  template <class Sink>
  PENUMBRA_HD float operator()(const Item& item, Sink& sink) const {
    const Vec2i at{item.index % drawn.keys.extent.width, item.index / drawn.keys.extent.width};
    const float weight = item.live ? weight_at(item.flat) : 0;
    const Vec4f first_target = target.load(item.flat);
    const bool touched = drawn.touched(item.view, at.y / DepthKeys::tile_side, at.x / DepthKeys::tile_side).raised != 0;
    const int32_t number = item.live && touched ? face_of(drawn.keys[item.flat]) : -1;
    if (sink.any(number >= 0)) return compare(item, at, number, weight, sink);
    float error = squared_length(first_target);
    for (int first = 4; first < target.channels(); first += 4) error += squared_length(target.load(item.flat, first));
    return weight != 0 ? weight * error : 0;
  }

 private:
  [[nodiscard]] PENUMBRA_HD float weight_at(int64_t pixel) const { return weights.empty() ? 1 : weights[pixel]; }

  /// 1 in the channel of the coverage, if that is among the four from `first` on.
  [[nodiscard]] PENUMBRA_HD Vec4f coverage(int first) const {
    const int place = target.channels() > attributes.channels() ? attributes.channels() - first : -1;
    return cast<float>(Vec4i{place == 0, place == 1, place == 2, place == 3});
  }

  [[nodiscard]] PENUMBRA_HD Vec4f value(int view, const Face& face, const Vec3f& mix, int first) const {
    if (face.x < 0) return {};
    Vec4f sum = coverage(first);
    if constexpr (has_attributes)
      unrolled<3>(
          [&](int k) { sum = scale_add(mix[k], attributes.load(view * attribute_stride + face[k], first), sum); });
    return sum;
  }

  /// A pixel of no weight may hold anything.
  [[nodiscard]] PENUMBRA_HD Vec4f difference(int64_t pixel, const Vec4f& shown, int first) const {
    return weight_at(pixel) != 0 ? shown - target.load(pixel, first) : Vec4f{};
  }

  template <class Sink>
  PENUMBRA_HD float compare(const Item& item, const Vec2i& at, int32_t number, float weight, Sink& sink) const {
    const int view = item.view;
    const bool shown = number >= 0;
    const Face face = shown ? source.faces[number] : Face{-1, -1, -1};
    const Projection<float>& camera = source.cameras[view];
    const auto pixel_of = [&](const Vec2i& there) {
      return item.flat + ((there.y - at.y) * drawn.keys.extent.width + there.x - at.x);
    };
    const auto face_at = [&](const Vec2i& there) { return face_of(drawn.keys[pixel_of(there)]); };
    const Neighbourhood<decltype(face_at)> around{camera, source.faces, source.vertices(view), at, number,
                                                  face,   face_at};
    const unsigned sides = shown && wants_positions ? around.sides([](const Vec2i&) { return has_attributes; }) : 0;
    const bool located = has_attributes ? shown : sides != 0;
    SurfacePoint<float> point{};
    if (located) point = {camera, around.positions, face, at.x, at.y};

    float error = 0;
    Vec3f grad_weights{};
    for (int first = 0; first < target.channels(); first += 4) {
      const Vec4f miss = difference(item.flat, value(view, face, point.weights, first), first);
      error += weight * squared_length(miss);
      if (!has_attributes || first >= attributes.channels()) continue;
      const Vec4f gradient = (miss - miss * coverage(first)) * (2 * weight);
      unrolled<3>([&](int k) {
        const int32_t row = view * attribute_stride + face[k];
        if (shown) grad_weights[k] += dot(gradient, attributes.load(row, first));
        if (first_attribute_row >= 0)
          sink.add(shown ? first_attribute_row + row : -1, first, gradient * point.weights[k]);
      });
    }
    if (!wants_positions || !sink.any(located)) return error;

    const auto gain = [&](const Vec2i& there, const Face& other, const Vec3f& mix) {
      float sum = 0;
      for (int first = 0; first < target.channels(); first += 4) {
        const Vec4f own = value(view, face, point.weights, first);
        const Vec4f theirs = value(view, other, mix, first);
        sum += dot(scale_add(weight_at(pixel_of(there)), difference(pixel_of(there), theirs, first),
                             difference(item.flat, own, first) * weight),
                   own - theirs);
      }
      return sum;
    };
    const BoundaryPull pull = around.template pull<has_attributes>(sides, point, gain);
    const Vec3f gradient = located ? point.backward(camera, grad_weights, pull.grad_depth, pull.grad_motion) : Vec3f{};
    unrolled<3>([&](int k) {
      sink.add(located ? view * position_stride + face[k] : -1, 0, padded(gradient * point.weights[k]));
    });
    return error;
  }
};

}  // namespace

void mean_squared_error(const Device& device, const Drawing<float>& drawing, const Comparison& comparison,
                        Out<float> error, const DrawingGradients<float>& gradients, Out<float> grad_attributes,
                        Scratch& scratch) {
  const Extent extent = comparison.extent;
  const int channels = comparison.channels;
  require_extent("comparison.target", !comparison.target.empty(), extent, extent);
  require(extent.pixels() > 0, "comparison.target", "is empty");
  const int compared = channels > 0 && comparison.target.size() == extent.pixels() * channels ? channels : channels + 1;
  const int64_t vertices = vertices_of(drawing);
  const int64_t attribute_rows = vertices * (comparison.per_view ? extent.views : 1);
  require(attribute_rows <= INT32_MAX, "comparison.attributes", "has more than 2^31 rows");
  require_size("comparison.target", comparison.target.size(), extent.pixels() * compared);
  require_size("comparison.attributes", comparison.attributes.size(), attribute_rows * channels);
  require_size_or_none("comparison.weights", comparison.weights.size(), extent.pixels());
  require_size_or_none("grad_attributes", grad_attributes.size(), comparison.attributes.size());
  require_size("error", error.size(), 1);

  Lease lease(device, scratch);
  const PositionGradients<float> out(lease, drawing, gradients);
  const WorldVertices<float> source = source_of(checked(lease, drawing, extent));
  const DepthKeys drawn = draw_depth(lease, source, extent);
  const int64_t position_rows = out.rows().size();
  const RowSums<float> sums(lease, position_rows + (grad_attributes.empty() ? 0 : attribute_rows), max(channels, 3),
                            Items::of(extent));
  const auto compare = [&]<bool has_attributes>(std::bool_constant<has_attributes>) {
    return scatter(lease, "squared error", sums,
                   Compare<has_attributes>{source,
                                           drawn,
                                           {comparison.attributes, channels},
                                           {comparison.target, compared},
                                           comparison.weights,
                                           static_cast<int32_t>(comparison.per_view ? vertices : 0),
                                           static_cast<int32_t>(out.view_stride()),
                                           position_rows > 0,
                                           static_cast<int32_t>(grad_attributes.empty() ? -1 : position_rows)});
  };
  const double factor = 1 / static_cast<double>(comparison.target.size());
  sum_up(device, channels > 0 ? compare(std::true_type{}) : compare(std::false_type{}), factor, error);
  erase(device, drawn);
  sums.flush(device, out.rows().as<float>(), 3, Update::add, 0, static_cast<float>(factor));
  sums.flush(device, grad_attributes, channels, Update::add, position_rows, static_cast<float>(factor));
  out.finish();
  throw_fault(device);
}

}  // namespace penumbra::internal
