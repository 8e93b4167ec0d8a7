#include "compute/algorithm/scatter.cuh"
#include "penumbra/antialias.h"
#include "render/antialias/neighbours.h"
#include "render/raster/position_gradients.h"

namespace penumbra::internal {
namespace {

struct EdgeGradient {
  WorldVertices<float> source;
  Rows faces;
  int64_t view_stride;
  Images<const Fragment<float>> fragments;
  Table<const float> image, grad_image;

  template <class Sink>
  PENUMBRA_HD void operator()(const Item& item, Sink& sink) const {
    const int32_t number = item.live ? fragments[item.flat].face : -1;
    if (!sink.any(number >= 0)) return;
    Face face{};
    Vec3f weights{}, gradient{};
    if (faces.has(number)) {
      face = source.faces[number];
      find_gradient(item, number, face, weights, gradient);
    }
    if (!sink.any(!(gradient == Vec3f{}))) return;
    const auto first_row = static_cast<int32_t>(item.view * view_stride);
    unrolled<3>([&](int k) { sink.add(first_row + face[k], 0, padded(gradient * weights[k])); });
  }

  PENUMBRA_HD void find_gradient(const Item& item, int32_t number, const Face& face, Vec3f& weights,
                                 Vec3f& gradient) const {
    const int width = fragments.extent.width;
    const Vec2i at{item.index % width, item.index / width};
    const auto pixel_of = [&](const Vec2i& there) { return item.flat + ((there.y - at.y) * width + there.x - at.x); };
    const auto face_at = [&](const Vec2i& there) {
      const int32_t other = fragments[pixel_of(there)].face;
      return faces.has(other) ? other : -1;
    };
    const Projection<float>& camera = source.cameras[item.view];
    const Neighbourhood<decltype(face_at)> around{camera, source.faces, source.vertices(item.view), at, number,
                                                  face,   face_at};
    // A mask is the same all over the mesh, which spares it nearly all the work.
    const unsigned sides = around.sides([&](const Vec2i& there) {
      return image.channels() > 1 || image.load(item.flat).x != image.load(pixel_of(there)).x;
    });
    if (sides == 0) return;
    const SurfacePoint<float> point(camera, around.positions, face, at.x, at.y);
    const BoundaryPull pull = around.template pull<true>(
        sides, point, [&](const Vec2i& there, const Face&, const Vec3f&) { return gain(item.flat, pixel_of(there)); });
    weights = point.weights;
    gradient = point.backward(camera, {}, pull.grad_depth, pull.grad_motion);
  }

  [[nodiscard]] PENUMBRA_HD float gain(int64_t own, int64_t other) const {
    float sum = 0;
    for (int first = 0; first < image.channels(); first += 4) {
      sum += dot(grad_image.load(own, first) + grad_image.load(other, first),
                 image.load(own, first) - image.load(other, first));
    }
    return sum / 2;
  }
};

}  // namespace
}  // namespace penumbra::internal

namespace penumbra {

using namespace internal;

void edge_gradient(const Device& device, const Drawing<float>& drawing, ImagesIn<Fragment<float>> fragments,
                   In<float> image, In<float> grad_image, const DrawingGradients<float>& gradients, Scratch& scratch) {
  require_images("fragments", fragments, fragments.extent);
  const auto channels = static_cast<int>(max<int64_t>(image.size() / max<int64_t>(fragments.extent.pixels(), 1), 1));
  require_size("image", image.size(), fragments.extent.pixels() * channels);
  require_size("grad_image", grad_image.size(), image.size());
  Lease lease(device, scratch);
  const PositionGradients<float> out(lease, drawing, gradients);
  if (out.rows().empty()) return;
  const WorldVertices<float> source = source_of(checked(lease, drawing, fragments.extent));
  const Rows faces = fragment_faces(device, source.faces.size());
  const RowSums<float> sums(lease, out.rows().size(), 3, Items::of(fragments.extent));
  scatter(lease, "edge gradient", sums,
          EdgeGradient{source, faces, out.view_stride(), fragments, {image, channels}, {grad_image, channels}});
  sums.flush(device, out.rows().as<float>(), 3, Update::add);
  out.finish();
  throw_fault(device);
}

}  // namespace penumbra
