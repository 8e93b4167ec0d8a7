#include "render/raster/clip_space.h"

#include "compute/kernel/streaming.h"
#include "render/raster/fragments_backward.cuh"
#include "render/raster/peeling.cuh"
#include "render/raster/tile_pass.cuh"

namespace penumbra::internal {
namespace {

struct ResolveClip {
  ClipVertices source;
  Images<ClipFragment> fragments;
  Images<Vec4f> derivatives;
  Images<uint32_t> peel_depths;

  [[nodiscard]] PENUMBRA_HD Face fetch(uint64_t key) const { return key != 0 ? source.faces[face_of(key)] : Face{}; }

  PENUMBRA_HD void operator()(int view, int y, int x, uint64_t key, const Face& corners) const {
    ClipFragment fragment{};
    Vec4f derivative{};
    if (key != 0) {
      const Face face = in_barycentric_order<ClipFragment>(corners);
      const Span<const Vec4f> positions = source.vertices(view);
      const ClipWindow window = source.cameras[view];
      const SurfacePoint<float> point(window, positions, face, x, y);
      const float z = dot(point.barycentric, Vec3f{positions[face.x].z, positions[face.y].z, positions[face.z].z});
      fragment = {point.barycentric.y, point.barycentric.z, clamp(z / point.depth, -1.0F, 1.0F),
                  static_cast<float>(face_of(key) + 1)};
      derivative = point.barycentric_derivatives(window);
    }
    store_streaming(&fragments(view, y, x), fragment);
    store_streaming(&derivatives(view, y, x), derivative);
    if (!peel_depths.empty()) peel_depths(view, y, x) = peel_depth_of(key);
  }
};

}  // namespace

CheckedClipMesh::CheckedClipMesh(const Device& device, const ClipMesh& mesh, Extent extent) {
  const int64_t count = mesh.positions.size() / (mesh.per_view ? max(extent.views, 1) : 1);
  require_size("positions", mesh.positions.size(), count * (mesh.per_view ? extent.views : 1));
  require(mesh.faces.size() <= most_clip_faces, "faces", "there are more than 2^24, and a float cannot hold their ids");
  if (extent.views > 0) require_faces("faces", mesh.faces.size(), count);
  source = {mesh.faces, {{extent.width, extent.height}}, mesh.positions.subspan(0, count), mesh.per_view ? count : 0};
  vertices = {count, fault_of(device, "faces: an index is out of range")};
}

void rasterize_clip(const Device& device, const ClipMesh& mesh, ImagesOut<ClipFragment> fragments,
                    ImagesOut<Vec4f> derivatives, Scratch& scratch, const ClipOptions& options) {
  const Extent extent = fragments.extent;
  require_images("fragments", fragments, extent);
  require_images("derivatives", derivatives, extent);
  require_images_or_none("options.behind", options.behind, extent);
  require_images_or_none("options.peel_depths", options.peel_depths, extent);
  require_size_or_none("options.ranges", options.ranges.size(), extent.views);
  auto [source, vertices] = CheckedClipMesh(device, mesh, extent);
  if (extent.pixels() == 0) return;
  Lease lease(device, scratch);
  const Span<Face> faces = lease.take<Face>(mesh.faces.size());
  for_each(device, "check faces", faces.size(), CopyGoodFaces{mesh.faces, vertices, faces});
  source.faces = faces;
  source.ranges = options.ranges;
  source.longest_range = options.longest_range;
  const DepthKeys keys = options.behind.empty()
                             ? draw_depth(lease, source, extent)
                             : draw_depth(lease, Peeled<ClipVertices>{source, options.behind}, extent);
  take_keys(device, "resolve", keys, ResolveClip{source, fragments, derivatives, options.peel_depths});
  throw_fault(device);
}

void rasterize_clip_backward(const Device& device, const ClipMesh& mesh, ImagesIn<ClipFragment> fragments,
                             ImagesIn<ClipFragment> grad_fragments, ImagesIn<Vec4f> grad_derivatives,
                             Out<Vec4f> grad_positions, Scratch& scratch) {
  const Extent extent = fragments.extent;
  require_images("fragments", fragments, extent);
  require_images_or_none("grad_fragments", grad_fragments, extent);
  require_images_or_none("grad_derivatives", grad_derivatives, extent);
  require_size("grad_positions", grad_positions.size(), mesh.positions.size());
  const CheckedClipMesh checked(device, mesh, extent);
  Lease lease(device, scratch);
  const RowSums<float> sums(lease, grad_positions.size(), 4, Items::of(extent));
  const auto backward = [&]<bool with_derivatives>(std::bool_constant<with_derivatives>) {
    scatter(lease, "rasterize backward", sums,
            FragmentsBackward<ClipVertices, ClipFragment, with_derivatives>{
                checked.source, fragment_faces(device, mesh.faces.size()), checked.vertices, checked.source.view_stride,
                fragments, grad_fragments, grad_derivatives});
  };
  if (!grad_derivatives.empty()) {
    backward(std::true_type{});
  } else if (!grad_fragments.empty()) {
    backward(std::false_type{});
  }
  sums.flush(device, grad_positions.as<float>(), 4, Update::write);
  throw_fault(device);
}

}  // namespace penumbra::internal
