// The hard rasterizer, what its fragments hold, and the gradients that moving outlines give an image.
#include "compute/kernel/for_each.cuh"
#include "penumbra/antialias.h"
#include "python/binding/operators/drawing.h"
#include "render/scan/scan_gradient.h"

namespace penumbra::internal::python {
namespace {

struct Rasterize {
  Call& call;
  Posed<> posed = call;
  Culling culling = call["cull_back"].flag() ? Culling::back : Culling::none;

  void forward() const {
    const auto [views, height, width] = posed.extent;
    const Tensor faces = posed.faces();
    const Tensor behind = call.kept("behind", {{views, height, width, 4}});
    const Drawing<> drawing = posed.kept_drawing(faces);
    const Tensor fragments = call.result("fragments", {views, height, width, 4}, Type::int32);
    rasterize(call.device, drawing, fragments.images<Fragment<>>(), call.scratch,
              {culling, behind.images<const Fragment<>>(posed.extent)});
  }
};

/// Writes one of the two.
struct UnpackFragments {
  Images<const Fragment<>> fragments;
  Span<Vec3f> weights;
  Span<float> depths;

  PENUMBRA_HD void operator()(int64_t pixel) const {
    const Fragment<> fragment = fragments[pixel];
    if (!weights.empty()) weights[pixel] = fragment.face >= 0 ? fragment.weights() : Vec3f{};
    if (!depths.empty()) depths[pixel] = fragment.depth;
  }
};

struct PackGradients {
  Span<const Vec3f> weights;
  Span<const float> depths;
  Images<Fragment<>> fragments;

  PENUMBRA_HD void operator()(int64_t pixel) const {
    const Vec3f corners = weights.empty() ? Vec3f{} : weights[pixel];
    fragments[pixel] = {0, corners.y - corners.x, corners.z - corners.x, depths.empty() ? 0 : depths[pixel]};
  }
};

/// The depths, or else the barycentric coordinates.
struct FragmentValues {
  Call& call;
  Seen seen{call};
  bool depth = call["depth"].flag();
  Shape shape = depth ? Shape{seen.extent.views, seen.extent.height, seen.extent.width}
                      : Shape{seen.extent.views, seen.extent.height, seen.extent.width, 3};

  void forward() const {
    const Tensor out = call.result("out", shape);
    for_each(
        call.device, "unpack fragments", seen.extent.pixels(),
        UnpackFragments{seen.fragments, (depth ? Tensor{} : out).out<Vec3f>(), (depth ? out : Tensor{}).out<float>()});
  }

  void backward() const {
    const Tensor given = call.floats("grad_out", {Pattern(shape.begin(), shape.end())});
    const Images<Fragment<>> packed = call.lease.take<Fragment<>>(seen.extent);
    for_each(call.device, "pack gradients", seen.extent.pixels(),
             PackGradients{(depth ? Tensor{} : given).in<Vec3f>(), (depth ? given : Tensor{}).in<float>(), packed});
    seen.backpropagate([&](const Drawing<>& drawing, const DrawingGradients<>& gradients) {
      rasterize_backward(call.device, drawing, seen.fragments, packed, gradients, call.scratch);
    });
  }
};

/// `scan` takes four channels.
struct WithOutlines {
  Call& call;
  Seen seen{call};
  Extent extent = seen.extent;
  Tensor image = call.floats(
      "image", {{extent.views, extent.height, extent.width, "C"}, {extent.views, extent.height, extent.width}});
  bool scan = call["scan"].flag();

  void forward() const { call.pass_on("out", image); }

  void backward() const {
    const Tensor given = call.given("grad_out");
    if (call.wants(image)) call.pass_on("grad_image", given);
    seen.backpropagate([&](const Drawing<>& drawing, const DrawingGradients<>& gradients) {
      if (scan) {
        scan_gradient(call.device, drawing, seen.fragments, image.images<const Vec4f>(),
                      given.images<const Vec4f>(extent), gradients, call.scratch);
      } else {
        edge_gradient(call.device, drawing, seen.fragments, image.in<float>(), given.in<float>(), gradients,
                      call.scratch);
      }
    });
  }
};

const Operators rasterizers{define<Rasterize>("rasterize"), define<FragmentValues>("fragment_values"),
                            define<WithOutlines>("with_outlines")};

}  // namespace
}  // namespace penumbra::internal::python
