// Operators on point clouds.
#include "penumbra/points.h"

#include "geometry/query/neighbors.h"
#include "python/binding/core/module.h"
#include "render/interpolate/interpolate.h"

namespace penumbra::internal::python {
namespace {

struct TwoClouds {
  Call& call;
  Tensor points = call.floats("points", {{"P", 3}, {"B", "P", 3}});
  int clouds = points.rank() == 3 ? points.size(0) : 1;
  Tensor others = call.floats("others", {points.rank() == 3 ? Pattern{clouds, "Q", 3} : Pattern{"Q", 3}});

  void backpropagate(const char* given, bool is_chamfer) const {
    neighbors_backward(call.lease,
                       {points.in<float>(), others.in<float>(), call.kept("rows").in<int32_t>(),
                        call.given(given).in<float>(), is_chamfer},
                       call.gradient(points).out<float>(), call.gradient(others).out<float>(), Update::write);
  }
};

struct Neighbors : TwoClouds {
  int count = call["k"].whole(1);

  void forward() const {
    Shape shape = points.shape;
    shape.back() = count;
    nearest_neighbors(
        call.device, points.in<Vec3f>(), others.in<Vec3f>(),
        {call.result("squared", shape).out<float>(), call.result("rows", shape, Type::int32).out<int32_t>()},
        call.scratch, {count, std::max(clouds, 1)});
  }
  void backward() const { backpropagate("grad_squared", false); }
};

struct Chamfer : TwoClouds {
  void forward() const {
    chamfer_distance(call.device, points.in<Vec3f>(), others.in<Vec3f>(), call.result("out", {}).out<float>(),
                     call.result("rows", {(points.count() + others.count()) / 3}, Type::int32).out<int32_t>(),
                     call.scratch, clouds);
  }
  void backward() const { backpropagate("grad_out", true); }
};

struct SampleSurface {
  Call& call;
  Tensor vertices = call.floats("vertices", {{"N", "V", 3}});
  Tensor uniforms = call.floats("uniforms", {{vertices.size(0), "P", 3}});
  MeshView<float> mesh{vertices.in<Vec3f>(), call.indices("faces", {{"F", 3}}).in<Face>()};

  void forward() const {
    const Tensor samples = call.result("samples", {uniforms.size(0), 1, uniforms.size(1), 4}, Type::int32);
    sample_surface(call.device, mesh, uniforms.in<Vec3f>(), samples.images<Fragment<>>(), call.scratch);
  }
};

struct InterpolateSamples {
  Call& call;
  Images<const Fragment<>> samples = call.kept("samples", {{"N", 1, "P", 4}}).images<const Fragment<>>();
  Tensor values = call.floats("attributes", {{"V", "C"}, {samples.extent.views, "V", "C"}});
  VertexAttributes<> attributes{call.indices("faces", {{"F", 3}}).in<Face>(), values.in<float>(),
                                channels_of("attributes", values), values.per_view(2)};

  void forward() const {
    const Tensor out = call.result("out", {samples.extent.views, samples.extent.width, attributes.channels});
    interpolate_pixels<Fragment<>>(call.device, {attributes, samples}, {out.out<float>()});
  }
  void backward() const {
    interpolate_pixels_backward<Fragment<>>(call.device, {attributes, samples}, {call.given("grad_out").in<float>()},
                                            {call.gradient(values).out<float>(), {}, {}, Update::write}, call.scratch);
  }
};

const Operators operators{define<Neighbors>("nearest_neighbors"), define<Chamfer>("chamfer_distance"),
                          define<SampleSurface>("sample_surface"), define<InterpolateSamples>("interpolate_samples")};

}  // namespace

}  // namespace penumbra::internal::python
