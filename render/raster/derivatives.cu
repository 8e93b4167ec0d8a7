// The derivatives of rasterized pixels: by the mesh and the cameras, and along the screen.
#include "render/raster/fragments_backward.cuh"
#include "render/raster/position_gradients.h"
#include "render/raster/weight_slopes.h"

namespace penumbra::internal {
namespace {

struct FindSlopes {
  WorldVertices<float> source;
  Rows faces;
  Images<const Fragment<float>> fragments;
  Images<Vec4f> slopes;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    const int32_t number = fragments(view, y, x).face;
    Vec4f found{};
    if (faces.has(number)) {
      const Projection<float> camera = source.cameras[view];
      found = SurfacePoint<float>(camera, source.vertices(view), source.faces[number], x, y).weight_slopes(camera);
    }
    slopes(view, y, x) = found;
  }
};

template <class T, bool with_slopes>
void pull_back(const Device& device, const Drawing<T>& drawing, Images<const Fragment<T>> fragments,
               Images<const Fragment<T>> grad_fragments, Images<const Vec4<T>> grad_slopes,
               const DrawingGradients<T>& gradients, Scratch& scratch) {
  Lease lease(device, scratch);
  const PositionGradients<T> out(lease, drawing, gradients);
  if (out.rows().empty()) return;
  const WorldVertices<T> source = source_of(checked(lease, drawing, fragments.extent));
  const Vertices vertices{vertices_of(drawing), fault_of(device, "drawing.mesh.faces: an index is out of range")};
  const RowSums<T> sums(lease, out.rows().size(), 3, Items::of(fragments.extent));
  scatter(lease, "rasterize backward", sums,
          FragmentsBackward<WorldVertices<T>, Fragment<T>, with_slopes>{
              source, fragment_faces(device, source.faces.size()), vertices, out.view_stride(), fragments,
              grad_fragments, grad_slopes});
  sums.flush(device, out.rows().template as<T>(), 3, Update::add);
  out.finish();
  throw_fault(device);
}

}  // namespace

void weight_slopes(const Device& device, const Drawing<float>& drawing, ImagesIn<Fragment<float>> fragments,
                   ImagesOut<Vec4f> slopes, Scratch& scratch) {
  require_images("fragments", fragments, fragments.extent);
  require_images("slopes", slopes, fragments.extent);
  Lease lease(device, scratch);
  const WorldVertices<float> source = source_of(checked(lease, drawing, fragments.extent));
  for_each_pixel(device, "weight slopes", fragments.extent,
                 FindSlopes{source, fragment_faces(device, source.faces.size()), fragments, slopes});
  throw_fault(device);
}

void weight_slopes_backward(const Device& device, const Drawing<float>& drawing, ImagesIn<Fragment<float>> fragments,
                            ImagesIn<Vec4f> grad_slopes, const DrawingGradients<float>& gradients, Scratch& scratch) {
  require_images("fragments", fragments, fragments.extent);
  require_images("grad_slopes", grad_slopes, fragments.extent);
  pull_back<float, true>(device, drawing, fragments, {}, grad_slopes, gradients, scratch);
}

}  // namespace penumbra::internal

namespace penumbra {

using namespace internal;

template <class T>
void rasterize_backward(const Device& device, const Drawing<T>& drawing, ImagesIn<Fragment<T>> fragments,
                        ImagesIn<Fragment<T>> grad_fragments, const DrawingGradients<T>& gradients, Scratch& scratch) {
  require_images("fragments", fragments, fragments.extent);
  require_images("grad_fragments", grad_fragments, fragments.extent);
  pull_back<T, false>(device, drawing, fragments, grad_fragments, {}, gradients, scratch);
}

template decltype(rasterize_backward<float>) rasterize_backward<float>;
template decltype(rasterize_backward<double>) rasterize_backward<double>;

}  // namespace penumbra
