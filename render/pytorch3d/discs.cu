#include "render/pytorch3d/screen.cuh"

namespace penumbra::internal::pytorch3d {
namespace {

/// Unfused, as PyTorch3D defines it.
PENUMBRA_HD float squared_gap(const Vec3f& point, const Vec2f& centre) {
  return square(point.x - centre.x) + square(point.y - centre.y);
}

struct PackedDiscs : PackedShapes {
  Span<const Vec3f> points;
  Span<const float> radii;
  Screen screen;

  struct Shape {
    const Screen& screen;
    Vec3f point;
    float squared_radius;
    int32_t row;
    PixelBox box;

    [[nodiscard]] PENUMBRA_HD uint64_t key(int x, int y) const {
      return squared_gap(point, screen.centre(x, y)) < squared_radius ? depth_key(0 - point.z, row) : 0;
    }
  };

  [[nodiscard]] PENUMBRA_HD Shape shape(int /*view*/, int64_t row) const {
    const Vec3f point = points[row];
    return {screen, point, square(radii[row]), static_cast<int32_t>(row),
            point.z >= 0 ? screen.box(point.xy(), point.xy(), std::fabs(radii[row])) : PixelBox{}};
  }
};

struct ResolvePoint {
  Span<const Vec3f> points;
  Screen screen;
  Span<int32_t> rows;
  DiscValues<float> out;

  PENUMBRA_HD void operator()(const LayerSlot& at, int32_t row) const {
    rows[at.index] = row;
    out.depths[at.index] = points[row].z;
    out.distances[at.index] = squared_gap(points[row], screen.centre(at.x, at.y));
  }
};

struct PointTerms {
  Span<const Vec3f> points;
  Screen screen;
  int layers;
  Span<const int32_t> rows;
  DiscValues<const float> given;
  WideRows guard;

  [[nodiscard]] PENUMBRA_HD int32_t peek(const Item& item) const { return rows[item.flat]; }
  template <class Sink>
  PENUMBRA_HD bool select(const Item& /*item*/, int32_t row, Sink& /*sink*/) const {
    return guard.has(row);
  }

  template <class Sink>
  PENUMBRA_HD void operator()(const Item& item, Sink& sink) const {
    auto terms = RowTerms<float, 1>::none();
    if (item.live) {
      const int32_t row = rows[item.flat];
      const Vec2f pull = (points[row].xy() - screen.centre(item.index / layers)) * (2 * given.distances[item.flat]);
      terms = {{row}, {{pull.x, pull.y, given.depths[item.flat], 0}}};
    }
    sink.add(terms);
  }
};

}  // namespace

void rasterize_discs(Lease& lease, Span<const Vec3f> points, Span<const float> radii, const Packing& packing,
                     const Slots& slots, Span<int32_t> rows, const DiscValues<float>& out) {
  const PackedDiscs shapes{{packing, points.size(), slots}, points, radii, Screen(slots.extent)};
  fill_with_none(lease.device(), rows);
  fill_with_none(lease.device(), out.depths);
  fill_with_none(lease.device(), out.distances);
  draw_layers(lease, shapes, slots.extent, slots.layers, ResolvePoint{points, shapes.screen, rows, out});
}

void rasterize_discs_backward(Lease& lease, Span<const Vec3f> points, const Slots& slots, Span<const int32_t> rows,
                              const DiscValues<const float>& given, Span<float> grad_points) {
  const Device& device = lease.device();
  const RowSums<float> sums(lease, points.size(), 3, items_of(slots));
  scatter(lease, "discs backward", sums,
          PointTerms{points, Screen(slots.extent), slots.layers, rows, given, {device, points.size()}});
  sums.flush(device, grad_points, 3, Update::write);
  throw_fault(device);
}

}  // namespace penumbra::internal::pytorch3d
