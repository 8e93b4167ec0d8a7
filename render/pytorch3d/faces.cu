#include "render/pytorch3d/face_sample.h"
#include "render/pytorch3d/screen.cuh"

namespace penumbra::internal::pytorch3d {
namespace {

struct BlurredFaces : PackedShapes {
  Faces faces;
  FaceOptions options;
  Screen screen;

  struct Shape {
    const BlurredFaces& all;
    Triangle face;
    int32_t row, twin;
    PixelBox box;

    [[nodiscard]] PENUMBRA_HD uint64_t key(int x, int y) const {
      const Vec2f point = all.screen.centre(x, y);
      const FaceSample sample(all.faces, face, point);
      if (!(sample.depth >= 0) || !(sample.inside || all.options.blur > 0)) return 0;
      if (!sample.inside || twin >= 0) {
        const float distance = sample.signed_distance(face, point);
        if (!(sample.inside || distance < all.options.blur) || (twin >= 0 && loses_to_twin(point, distance))) return 0;
      }
      return depth_key(0 - sample.depth, row);
    }

    [[nodiscard]] PENUMBRA_HD bool loses_to_twin(const Vec2f& point, float distance) const {
      const Triangle other = all.faces.triangles[twin];
      const FaceSample sample(all.faces, other, point);
      const float rival = sample.signed_distance(other, point);
      return all.is_drawn(other) && sample.depth >= 0 && (rival < distance || (rival == distance && twin < row));
    }
  };

  /// A face that reaches behind the camera should have been clipped.
  [[nodiscard]] PENUMBRA_HD bool is_drawn(const Triangle& face) const {
    const auto& [a, b, c] = face.corners;
    const float area = edge_function(a.xy(), b, c);
    return std::isfinite(area) && (options.cull_back ? area : std::fabs(area)) > negligible && a.z >= negligible &&
           b.z >= negligible && c.z >= negligible;
  }

  [[nodiscard]] PENUMBRA_HD Shape shape(int /*view*/, int64_t row) const {
    const Triangle face = faces.triangles[row];
    const auto& [a, b, c] = face.corners;
    const PixelBox box = screen.box(min(a, min(b, c)).xy(), max(a, max(b, c)).xy(), std::sqrt(max(options.blur, 0.0F)));
    const int64_t twin = options.twins[row];
    return {*this, face, static_cast<int32_t>(row), twin >= 0 && twin < count ? static_cast<int32_t>(twin) : -1,
            is_drawn(face) ? box : PixelBox{}};
  }
};

struct ResolveFace {
  Faces faces;
  Screen screen;
  Span<int64_t> rows;
  FaceValues<float, Vec3f> out;

  PENUMBRA_HD void operator()(const LayerSlot& at, int32_t row) const {
    const Triangle face = faces.triangles[row];
    const Vec2f point = screen.centre(at.x, at.y);
    const FaceSample sample(faces, face, point);
    rows[at.index] = row;
    out.depths[at.index] = sample.depth;
    out.barycentrics[at.index] = sample.barycentric;
    out.distances[at.index] = sample.signed_distance(face, point);
  }
};

struct FaceTerms {
  Faces faces;
  Screen screen;
  int layers;
  Span<const int64_t> rows;
  FaceValues<const float, const Vec3f> given;
  WideRows guard;

  [[nodiscard]] PENUMBRA_HD int64_t peek(const Item& item) const { return rows[item.flat]; }
  template <class Sink>
  PENUMBRA_HD bool select(const Item& /*item*/, int64_t row, Sink& /*sink*/) const {
    return guard.has(row);
  }

  [[nodiscard]] PENUMBRA_HD RowTerms<float, 3> terms_of(const Item& item) const {
    const auto row = static_cast<int32_t>(rows[item.flat]);
    const Vec3f grad_barycentric = given.barycentrics[item.flat];
    const float grad_depth = given.depths[item.flat], grad_distance = given.distances[item.flat];
    const bool moves_within = grad_depth != 0 || !(grad_barycentric == Vec3f{});
    if (!moves_within && grad_distance == 0) return RowTerms<float, 3>::none();
    const Triangle face = faces.triangles[row];
    const Vec2f point = screen.centre(item.index / layers);
    const FaceSample sample(faces, face, point);
    const Triangle within =
        moves_within ? sample.backward(faces, face, point, grad_barycentric, grad_depth) : Triangle{};
    // The weights minimise the distance, so their own change adds nothing to its derivative.
    const OutlinePoint nearest(face, point);
    const Vec2f pull = nearest.offset * ((sample.inside ? -2.0F : 2.0F) * grad_distance);
    auto terms = corner_terms<float>(3 * int64_t{row}, {0, 1, 2}, nearest.weights, {pull.x, pull.y, 0, 0});
    unrolled<3>([&](int k) { terms.values[k] += padded(within.corners[k]); });
    return terms;
  }

  template <class Sink>
  PENUMBRA_HD void operator()(const Item& item, Sink& sink) const {
    sink.add(item.live ? terms_of(item) : RowTerms<float, 3>::none());
  }
};

}  // namespace

void rasterize_faces(Lease& lease, const Faces& faces, const FaceOptions& options, const Slots& slots,
                     Span<int64_t> rows, const FaceValues<float, Vec3f>& out) {
  const Device& device = lease.device();
  const BlurredFaces shapes{{options.packing, faces.triangles.size(), slots}, faces, options, Screen(slots.extent)};
  fill_with_none(device, rows);
  fill_with_none(device, out.depths);
  fill_with_none(device, out.barycentrics);
  fill_with_none(device, out.distances);
  draw_layers(lease, shapes, slots.extent, slots.layers, ResolveFace{faces, shapes.screen, rows, out});
}

void rasterize_faces_backward(Lease& lease, const Faces& faces, const Slots& slots, Span<const int64_t> rows,
                              const FaceValues<const float, const Vec3f>& given, Span<float> grad_triangles) {
  const Device& device = lease.device();
  const int64_t count = faces.triangles.size();
  const RowSums<float> sums(lease, 3 * count, 3, items_of(slots));
  scatter(lease, "blurred faces backward", sums,
          FaceTerms{faces, Screen(slots.extent), slots.layers, rows, given, {device, count}});
  sums.flush(device, grad_triangles, 3, Update::write);
  throw_fault(device);
}

}  // namespace penumbra::internal::pytorch3d
