// Losses that find their gradients as they run. The backward pass only scales those.
#include "compute/kernel/for_each.cuh"
#include "compute/runtime/arguments.h"
#include "penumbra/losses.h"
#include "penumbra/photos.h"
#include "python/binding/operators/drawing.h"

namespace penumbra::internal::python {
namespace {

struct ScaleGradient {
  Span<const float> found, factor;
  Span<float> out;

  PENUMBRA_HD void operator()(int64_t index) const { out[index] = found[index] * factor[0]; }
};

/// Zeros for the forward pass to add to, if the gradient is wanted.
template <class T>
Span<T> gradient_to_keep(Call& call, bool wanted, const char* name, const Shape& shape) {
  return wanted ? call.zeroed_result(name, shape).out<T>() : Span<T>{};
}

void scale_kept_gradient(Call& call, const Tensor& input, const char* name, const Tensor& factor) {
  if (!call.wants(input)) return;
  for_each(call.device, "scale gradient", input.count(),
           ScaleGradient{call.floats(name, {input.pattern()}).in<float>(), factor.in<float>(),
                         call.gradient(input).out<float>()});
}

struct PairEdges {
  Call& call;
  Tensor faces = call.indices("faces", {{"F", 3}});

  void forward() const {
    pair_edges(call.device, faces.in<Face>(), call.result("twins", faces.shape, Type::int32).out<Vec3i>(),
               call.scratch);
  }
};

/// Compares with `masks`, or `colors` with `images`.
struct SquaredError {
  Call& call;
  Posed<> posed = call;
  int count = posed.vertices.size(-2);
  Tensor colors = call.optional_floats("colors", {{count, "C"}, {posed.extent.views, count, "C"}, {1, count, "C"}});

  void forward() const {
    const auto [views, height, width] = posed.extent;
    const int channels = colors ? colors.size(-1) : 0;
    const char* name = colors ? "images" : "masks";
    const Tensor target =
        colors ? call.fractions(name, {{views, height, width, channels}, {views, height, width, channels + 1}}, false)
               : call.fractions(name, {{views, height, width}, {views, height, width, 1}}, true);
    if (target.count() == 0) throw ValueError(name, "must not be empty");
    const Tensor weights = call.has("weights") ? call.fractions("weights", {{views, height, width}}, false) : Tensor{};
    call.refuse_gradient(name);
    call.refuse_gradient("weights");
    const Tensor faces = posed.faces();
    const Comparison comparison{colors.in<float>(),
                                channels,
                                colors.per_view(2),
                                posed.extent,
                                target.in<float>(),
                                weights.in<float>(),
                                call.kept("twins", {faces.pattern()}).in<Vec3i>()};
    const DrawingGradients<> gradients{
        gradient_to_keep<Vec3f>(call, call.wants(posed.vertices), "unit_vertices", posed.vertices.shape),
        gradient_to_keep<Vec4f>(call, wants_cameras(call), "unit_projections", {views, 3, 4})};
    mean_squared_error(call.device, posed.drawing(faces), comparison, call.result("loss", {}).out<float>(), gradients,
                       gradient_to_keep<float>(call, call.wants(colors), "unit_colors", colors.shape), call.scratch);
  }

  void backward() const {
    const Tensor factor = call.floats("grad_loss", {Pattern{}});
    scale_kept_gradient(call, posed.vertices, "unit_vertices", factor);
    scale_kept_gradient(call, colors, "unit_colors", factor);
    posed.cameras.backpropagate(call.kept("unit_projections").in<Vec4f>(), factor.in<float>());
  }
};

/// As a PhotoSet has them.
struct MakeGreys {
  Span<const float> photos;
  int channels;
  Span<const uint8_t> valid;
  Images<uint8_t> greys;

  PENUMBRA_HD void operator()(int64_t pixel) const {
    const float* color = &photos[pixel * channels];
    const float grey = std::rint(255 * (channels == 1 ? color[0] : (color[0] + 2 * color[1] + color[2]) / 4));
    const bool used = (valid.empty() || valid[pixel] != 0) && !std::isnan(grey);
    greys[pixel] = used ? static_cast<uint8_t>(clamp(grey, 1.0F, 255.0F)) : 0;
  }
};

struct PhotoLoss {
  Call& call;
  Posed<> posed = call;

  void forward() const {
    const auto [views, height, width] = posed.extent;
    require_shape("vertices", posed.vertices.shape, {{"V", 3}});
    const Tensor photos =
        call.fractions("photos", {{views, height, width}, {views, height, width, 3}, {views, height, width, 4}}, true);
    call.refuse_gradient("photos");
    if (wants_cameras(call)) throw ValueError("cameras", "get no gradient here, so detach them");
    const Images<uint8_t> greys = call.lease.take<uint8_t>(posed.extent);
    for_each(call.device, "make greys", posed.extent.pixels(),
             MakeGreys{photos.in<float>(), photos.rank() == 4 ? photos.size(3) : 1,
                       call.kept("valid", {{views, height, width}}).in<uint8_t>(), greys});
    const PhotoSet set{greys, call.indices("neighbours", {{views, "M"}}).in<int32_t>()};
    photo_loss(call.device, posed.drawing(posed.faces()), set, call.result("loss", {}).out<float>(),
               gradient_to_keep<Vec3f>(call, call.wants(posed.vertices), "unit_vertices", posed.vertices.shape),
               call.scratch);
  }

  void backward() const {
    scale_kept_gradient(call, posed.vertices, "unit_vertices", call.floats("grad_loss", {Pattern{}}));
  }
};

const Operators losses{define<PairEdges>("pair_edges"), define<SquaredError>("squared_error"),
                       define<PhotoLoss>("photo_loss")};

}  // namespace
}  // namespace penumbra::internal::python
