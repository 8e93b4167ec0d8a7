// The hard rasterizer's coverage and depth keys, drawn into a k-buffer.
#include "penumbra/layers.h"
#include "render/layers/k_buffer.cuh"
#include "render/raster/draw_input.h"
#include "render/raster/surface.h"

namespace penumbra::internal {
namespace {

struct DrawnFace {
  PixelBox box;
  int32_t number;
  std::optional<WideFace> wide;
  SmallFace small;

  [[nodiscard]] PENUMBRA_HD uint64_t key(int x, int y) const {
    if (wide) return wide->key(x, y, number);
    const Vec2i edges = small.edges(x - box.left, y - box.top);
    return small.covers(edges) ? depth_key(small.nearness_at(edges), number) : 0;
  }
};

struct DrawnFaces : ShapesInEveryView {
  WorldVertices<float> source;
  Culling culling;

  [[nodiscard]] PENUMBRA_HD DrawnFace shape(int view, int64_t item) const {
    const Vec2i range = source.face_range(view);
    const auto place = static_cast<int32_t>(item - view * each);
    if (place >= range.y - range.x) return {};
    const int32_t number = range.x + place;
    const Projection<float> camera = source.cameras[view];
    const Span<const Vec3f> vertices = source.vertices(view);
    const Face ids = source.faces[number];
    const Vec3f corners[3]{vertices[ids.x], vertices[ids.y], vertices[ids.z]};
    const ScreenFace face(camera, to_screen(camera, corners[0]), to_screen(camera, corners[1]),
                          to_screen(camera, corners[2]));
    if (face.box.empty()) return {};
    if (drawn_as_small(face))
      return {face.box, number, std::nullopt, {face.corners, face.box, culled_sign(culling, camera)}};
    const WideFace wide(face, camera, corners, culling);
    if (outside_view(camera, corners) || !wide.may_cover(face.box)) return {};
    return {face.box, number, wide};
  }
};

struct ResolveFragment {
  WorldVertices<float> source;
  Images<Fragment<float>> out;
  int views;

  PENUMBRA_HD void operator()(const LayerSlot& at, int32_t face) const {
    const SurfacePoint<float> point(source.cameras[at.view], source.vertices(at.view), source.faces[face], at.x, at.y);
    out(at.layer * views + at.view, at.y, at.x) = {face, point.barycentric.y, point.barycentric.z, point.depth};
  }
};

}  // namespace
}  // namespace penumbra::internal

namespace penumbra {

using namespace internal;

void rasterize_layers(const Device& device, const Drawing<float>& drawing, int count, ImagesOut<Fragment<float>> layers,
                      Scratch& scratch, Culling culling) {
  const Extent extent{static_cast<int>(drawing.cameras.size()), layers.extent.height, layers.extent.width};
  require_layers(extent, count);
  require_images("layers", layers, {count * extent.views, extent.height, extent.width});
  Lease lease(device, scratch);
  const WorldVertices<float> source = source_of(checked(lease, drawing, extent));
  fill(device, layers.span(), {-1, 0, 0, 0});
  draw_layers(lease, DrawnFaces{{source.most_faces()}, source, culling}, extent, count,
              ResolveFragment{source, layers, extent.views});
  throw_fault(device);
}

}  // namespace penumbra
