// Several layers of faces or points at each pixel, and their composition.
#include "python/binding/operators/composition.h"
#include "python/binding/operators/drawing.h"

namespace penumbra::internal::python {
namespace {

struct RasterizeLayers {
  Call& call;
  Posed<> posed = call;
  int count = call["count"].whole(1, most_layers(posed.extent));
  Culling culling = call["cull_back"].flag() ? Culling::back : Culling::none;

  void forward() const {
    const auto [views, height, width] = posed.extent;
    const Tensor faces = posed.faces();
    const Drawing<> drawing = posed.kept_drawing(faces);
    const Tensor layers = call.result("fragments", {int64_t{count} * views, height, width, 4}, Type::int32);
    rasterize_layers(call.device, drawing, count, layers.images<Fragment<>>(), call.scratch, culling);
  }
};

struct RasterizePoints {
  Call& call;
  Posed<> posed = call;
  int count = call["count"].whole(1, most_layers(posed.extent));
  Shape shape{posed.extent.views, posed.extent.height, posed.extent.width, count};

  [[nodiscard]] PointDrawing drawing(Span<const float> radii = {}) const {
    const Drawing<> seen = posed.drawing({}, call.lease.take<Projection<float>>(posed.extent.views), {});
    return {seen.mesh.positions, radii, seen.cameras, seen.per_view};
  }

  void forward() const {
    const int points = posed.vertices.size(-2);
    const Tensor radii = call.any_floats("radius", {Pattern{}, {points}, {1, points}, {posed.extent.views, points}});
    rasterize_points(call.device, drawing(radii.in<float>()),
                     {posed.extent, count, call.result("rows", shape, Type::int32).out<int32_t>(),
                      call.result("depths", shape).out<float>(), call.result("squared", shape).out<float>()},
                     call.scratch);
  }

  void backward() const {
    const DrawingGradients<> gradients = zeroed_gradients<float>(call, posed.vertices, posed.extent.views);
    rasterize_points_backward(call.device, drawing(), {posed.extent, count, call.kept("rows").out<int32_t>()},
                              call.given("grad_depths").in<float>(), call.given("grad_squared").in<float>(), gradients,
                              call.scratch);
    posed.cameras.backpropagate(gradients.cameras);
  }
};

struct Composite : CompositionArguments {
  void forward() const {
    const auto [views, height, width] = alphas.extent();
    composite(call.device, input, call.result("out", {views, height, width, input.channels}).out<float>(),
              call.scratch);
  }

  void backward() const {
    composite_backward(call.device, input, call.given("grad_out").in<float>(),
                       call.zeroed_gradient(values).out<float>(), call.zeroed_gradient(alphas).out<float>(),
                       call.scratch);
  }
};

const Operators operators{define<RasterizeLayers>("rasterize_layers"), define<RasterizePoints>("rasterize_points"),
                          define<Composite>("composite")};

}  // namespace
}  // namespace penumbra::internal::python
