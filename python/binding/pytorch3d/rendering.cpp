// The operators behind PyTorch3D's renderers.
#include "python/binding/operators/composition.h"
#include "python/binding/operators/drawing.h"
#include "python/binding/pytorch3d/arguments.h"
#include "render/layers/add_rows.h"
#include "render/pytorch3d/fragments.h"

namespace penumbra::internal::python {
namespace {

using namespace pytorch3d;

struct PackedViews {
  Call& call;
  Tensor firsts = wide_indices(call, "firsts", {{"N"}});
  Packing packing{firsts.in<int64_t>(), wide_indices(call, "counts", {firsts.pattern()}).in<int64_t>()};
  Extent extent{firsts.size(0), call["height"].whole(1, longest_side), call["width"].whole(1, longest_side)};
  Slots slots{extent, call["layers"].whole(1, most_layers(extent))};
  Shape shape{extent.views, extent.height, extent.width, slots.layers};
};

struct FaceArguments {
  Call& call;
  Tensor triangles = call.any_floats("face_verts", {{"F", 3, 3}});
  Faces faces{triangles.in<Triangle>(), call["perspective_correct"].flag(), call["clip_barycentrics"].flag()};
};

struct RasterizeFaces : FaceArguments {
  PackedViews views{call};
  FaceOptions options{views.packing, wide_indices(call, "twins", {{triangles.size(0)}}).in<int64_t>(),
                      static_cast<float>(call["blur"].number()), call["cull_back"].flag()};

  void forward() const {
    Shape of_corners = views.shape;
    of_corners.push_back(3);
    rasterize_faces(
        call.lease, faces, options, views.slots, call.result("rows", views.shape, Type::int64).out<int64_t>(),
        {call.result("depths", views.shape).out<float>(), call.result("barycentrics", of_corners).out<Vec3f>(),
         call.result("distances", views.shape).out<float>()});
  }
};

struct FaceGradients : FaceArguments {
  Tensor rows = wide_indices(call, "rows", {{"N", "H", "W", "K"}});

  void forward() const {
    Pattern of_corners = rows.pattern();
    of_corners.emplace_back(3);
    rasterize_faces_backward(call.lease, faces, {rows.extent(), rows.size(3)}, rows.in<int64_t>(),
                             {call.any_floats("grad_depths", {rows.pattern()}).in<float>(),
                              call.any_floats("grad_barycentrics", {of_corners}).in<Vec3f>(),
                              call.any_floats("grad_distances", {rows.pattern()}).in<float>()},
                             call.result("out", triangles.shape).out<float>());
  }
};

struct RasterizeDiscs : PackedViews {
  Tensor points = call.any_floats("points", {{"P", 3}});

  void forward() const {
    rasterize_discs(call.lease, points.in<Vec3f>(), call.any_floats("radius", {{points.size(0)}}).in<float>(), packing,
                    slots, call.result("rows", shape, Type::int32).out<int32_t>(),
                    {call.result("depths", shape).out<float>(), call.result("distances", shape).out<float>()});
  }
};

struct DiscGradients {
  Call& call;
  Tensor points = call.any_floats("points", {{"P", 3}});
  Tensor rows = call.indices("rows", {{"N", "H", "W", "K"}});

  void forward() const {
    rasterize_discs_backward(call.lease, points.in<Vec3f>(), {rows.extent(), rows.size(3)}, rows.in<int32_t>(),
                             {call.any_floats("grad_depths", {rows.pattern()}).in<float>(),
                              call.any_floats("grad_distances", {rows.pattern()}).in<float>()},
                             call.result("out", points.shape).out<float>());
  }
};

struct CornerArguments {
  Call& call;
  Tensor values = call.any_floats("face_attributes", {{"F", 3, "D"}});
  Tensor rows = wide_indices(call, "pix_to_face", {{"P"}});
  CornerValues input{rows.in<int64_t>(), call.any_floats("barycentrics", {{rows.size(0), 3}}).in<Vec3f>(),
                     values.in<float>(), channels_of("face_attributes", values)};
};

struct InterpolateCorners : CornerArguments {
  void forward() const {
    interpolate_corners(call.device, input, call.result("out", {rows.size(0), input.channels}).out<float>());
  }
};

struct CornerGradients : CornerArguments {
  void forward() const {
    interpolate_corners_backward(call.lease, input,
                                 call.any_floats("given", {{rows.size(0), input.channels}}).in<float>(),
                                 call.result("to_barycentrics", {rows.size(0), 3}).out<Vec3f>(),
                                 call.result("to_attributes", values.shape).out<float>());
  }
};

struct BlendArguments {
  Call& call;
  Tensor distances = call.any_floats("distances", {{"N", "H", "W", "K"}});
  Blend input{wide_indices(call, "pix_to_face", {distances.pattern()}).in<int64_t>(), distances.in<float>(),
              distances.size(3), static_cast<float>(call["sigma"].number())};
  Shape pixels{distances.size(0), distances.size(1), distances.size(2)};
};

struct BlendAlphas : BlendArguments {
  void forward() const { blend_alphas(call.device, input, call.result("out", pixels).out<float>()); }
};

struct BlendGradients : BlendArguments {
  void forward() const {
    const Pattern pattern(pixels.begin(), pixels.end());
    blend_alphas_backward(call.device, input, call.any_floats("alphas", {pattern}).in<float>(),
                          call.any_floats("given", {pattern}).in<float>(),
                          call.result("out", distances.shape).out<float>());
  }
};

struct CompositeGradients : CompositionArguments {
  void forward() const {
    composite_backward(call.device, input, call.floats("given").in<float>(),
                       call.zeroed_result("to_values", values.shape).out<float>(),
                       call.zeroed_result("to_alphas", alphas.shape).out<float>(), call.scratch);
  }
};

struct AddRows {
  Call& call;
  Tensor values = call.any_floats("values", {{"M", "C"}});
  Tensor rows = call.indices("rows", {{values.size(0), "R"}});
  int count = call["count"].whole();

  void forward() const {
    const Tensor out = call.result("out", {count, values.size(1)});
    if (out.count() == 0) return;
    add_rows(call.lease,
             {values.in<float>(), values.size(1), rows.in<int32_t>(),
              call.optional_floats("weights", {rows.pattern()}).in<float>(), channels_of("rows", rows)},
             out.out<float>(), Update::write);
  }
};

const Operators operators{define<RasterizeFaces>("packed_faces"),
                          define<FaceGradients>("packed_face_gradients"),
                          define<RasterizeDiscs>("packed_discs"),
                          define<DiscGradients>("packed_disc_gradients"),
                          define<InterpolateCorners>("interpolate_corners"),
                          define<CornerGradients>("corner_gradients"),
                          define<BlendAlphas>("blend_alphas"),
                          define<BlendGradients>("blend_gradients"),
                          define<CompositeGradients>("composite_gradients"),
                          define<AddRows>("add_rows")};

}  // namespace
}  // namespace penumbra::internal::python
