// Points before cameras, drawn as discs into a k-buffer.
#include "compute/algorithm/scatter.cuh"
#include "penumbra/layers.h"
#include "render/layers/k_buffer.cuh"
#include "render/raster/position_gradients.h"

namespace penumbra::internal {
namespace {

struct SeenPoint {
  Vec4f clip;
  [[nodiscard]] PENUMBRA_HD Vec2f centre() const { return {clip.x / clip.w, clip.y / clip.w}; }
};

PENUMBRA_HD Vec2f offset_from(int x, int y, Vec2f centre) { return centre - cast<float>(Vec2i{x, y}); }

struct Disc {
  PixelBox box;
  Vec2f centre;
  float squared_radius;
  uint64_t own_key;

  [[nodiscard]] PENUMBRA_HD uint64_t key(int x, int y) const {
    return squared_length(offset_from(x, y, centre)) < squared_radius ? own_key : 0;
  }
};

struct Discs : ShapesInEveryView {
  PointDrawing drawing;
  Extent extent;

  [[nodiscard]] PENUMBRA_HD SeenPoint seen(int view, int32_t row) const {
    return {to_clip(drawing.cameras[view], drawing.points[drawing.per_view ? view * each + row : row])};
  }

  [[nodiscard]] PENUMBRA_HD Disc shape(int view, int64_t item) const {
    const auto row = static_cast<int32_t>(item - view * each);
    const Projection<float>& camera = drawing.cameras[view];
    const SeenPoint point = seen(view, row);
    const float depth = point.clip.z;
    if (!(depth > 0 && depth >= camera.near && depth <= camera.far)) return {};
    const float radius = drawing.radii[drawing.radii.size() == 1 ? 0 : drawing.radii.size() == each ? row : item];
    const Vec2f centre = point.centre(), reach{radius, radius};
    return {pixels_between(centre - reach, centre + reach, min(camera.width, extent.width),
                           min(camera.height, extent.height)),
            centre, square(radius), depth_key(-depth, row)};
  }
};

Discs discs_of(const PointDrawing& drawing, const PointLayers& layers) {
  const int64_t views = drawing.cameras.size(), sets = drawing.per_view ? max<int64_t>(views, 1) : 1;
  const int64_t each = drawing.points.size() / sets;
  require_layers(layers.extent, layers.count);
  require_size("drawing.cameras", views, layers.extent.views);
  require_size("drawing.points", drawing.points.size(), each * sets);
  require(each <= INT32_MAX, "drawing.points", "are too many");
  require_size("layers.rows", layers.rows.size(), layers.extent.pixels() * layers.count);
  return {{each}, drawing, layers.extent};
}

struct ResolveDisc {
  Discs discs;
  PointLayers out;

  PENUMBRA_HD void operator()(const LayerSlot& at, int32_t row) const {
    const SeenPoint point = discs.seen(at.view, row);
    out.rows[at.index] = row;
    out.depths[at.index] = point.clip.z;
    out.squared_distances[at.index] = squared_length(offset_from(at.x, at.y, point.centre()));
  }
};

struct DiscTerms {
  Discs discs;
  PointLayers layers;
  Span<const float> grad_depths, grad_distances;
  Rows guard;
  int64_t view_stride;

  [[nodiscard]] PENUMBRA_HD int32_t peek(const Item& item) const { return layers.rows[item.flat]; }
  template <class Sink>
  PENUMBRA_HD bool select(const Item& /*item*/, int32_t row, Sink& /*sink*/) const {
    return guard.has(row);
  }

  template <class Sink>
  PENUMBRA_HD void operator()(const Item& item, Sink& sink) const {
    auto terms = RowTerms<float, 1>::none();
    if (item.live) {
      const int32_t row = layers.rows[item.flat];
      const int pixel = item.index / layers.count, width = layers.extent.width;
      const Projection<float>& camera = discs.drawing.cameras[item.view];
      const SeenPoint point = discs.seen(item.view, row);
      const Vec2f grad_centre = offset_from(pixel % width, pixel / width, point.centre()) *
                                (grad_distances.empty() ? 0 : 2 * grad_distances[item.flat]);
      const Vec3f gradient = scale_add(grad_depths.empty() ? 0 : grad_depths[item.flat], camera.z.xyz(),
                                       to_pixel_backward(camera, point.clip, grad_centre));
      terms = {{static_cast<int32_t>(item.view * view_stride + row)}, {padded(gradient)}};
    }
    sink.add(terms);
  }
};

}  // namespace
}  // namespace penumbra::internal

namespace penumbra {

using namespace internal;

void rasterize_points(const Device& device, const PointDrawing& drawing, const PointLayers& layers, Scratch& scratch) {
  const Discs discs = discs_of(drawing, layers);
  const int64_t radii = drawing.radii.size();
  require(radii == 1 || radii == discs.each || radii == discs.each * layers.extent.views, "drawing.radii",
          "must be one for all, one for each point, or one for each point in each view");
  require_size("layers.depths", layers.depths.size(), layers.rows.size());
  require_size("layers.squared_distances", layers.squared_distances.size(), layers.rows.size());
  Lease lease(device, scratch);
  fill_words(device, layers.rows.as<uint32_t>(), UINT32_MAX);
  clear(device, layers.depths);
  clear(device, layers.squared_distances);
  draw_layers(lease, discs, layers.extent, layers.count, ResolveDisc{discs, layers});
}

void rasterize_points_backward(const Device& device, const PointDrawing& drawing, const PointLayers& layers,
                               In<float> grad_depths, In<float> grad_squared_distances,
                               const DrawingGradients<float>& gradients, Scratch& scratch) {
  const Discs discs = discs_of(drawing, layers);
  require_size_or_none("grad_depths", grad_depths.size(), layers.rows.size());
  require_size_or_none("grad_squared_distances", grad_squared_distances.size(), layers.rows.size());
  Lease lease(device, scratch);
  const PositionGradients<float> positions(lease, {{drawing.points}, drawing.cameras, drawing.per_view}, gradients);
  const Extent extent = layers.extent;
  const RowSums<float> sums(lease, positions.rows().size(), 3,
                            {extent.views, extent.height * extent.width * layers.count});
  const Rows guard{discs.each, fault_of(device, "layers.rows: one is out of range")};
  scatter(lease, "points backward", sums,
          DiscTerms{discs, layers, grad_depths, grad_squared_distances, guard, positions.view_stride()});
  sums.flush(device, positions.rows().as<float>(), 3, Update::add);
  positions.finish();
  throw_fault(device);
}

}  // namespace penumbra
