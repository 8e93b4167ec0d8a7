// The drop-in's operators that take vertices in clip space.
#include <fmt/format.h>

#include "geometry/topology/twins.h"
#include "python/binding/core/arrays.h"
#include "python/binding/operators/drawing.h"
#include "render/antialias/edge_blend.h"
#include "render/interpolate/interpolate.h"

namespace penumbra::internal::python {
namespace {

Tensor read_triangles(Call& call) {
  // Before anything is copied.
  if (const int64_t count = describe(call["tri"], {{"T", 3}}).shape[0]; count > most_clip_faces)
    throw ValueError("tri",
                     fmt::format("a float cannot hold the ids of more than 2^24 triangles, and there are {}", count));
  return call.indices("tri");
}

std::vector<Vec2i> read_ranges(const Call& call, const Tensor& tri) {
  const Value given = call["ranges"];
  if (!given.given()) given.refuse("must be given where pos has the shape [V, 4]");
  if (call.capturing()) throw Error("ranges: lie on the CPU, so a CUDA graph cannot capture a call that has them");
  std::vector<Vec2i> ranges = read_rows<Vec2i>(given, "N");
  for (const auto& [first, count] : ranges) {
    if (first < 0 || count < 0 || int64_t{first} + count > tri.size(0))
      given.refuse(fmt::format("each must lie within the {} triangles", tri.size(0)));
  }
  return ranges;
}

struct RasterizeClip {
  Call& call;
  Tensor pos = call.floats("pos", {{"N", "V", 4}, {"V", 4}});
  Tensor tri = read_triangles(call);
  ClipMesh mesh{pos.in<Vec4f>(), tri.in<Face>(), pos.rank() == 3};
  std::vector<Value> resolution = call["resolution"].items(2);
  int height = resolution[0].whole(1, longest_side);
  int width = resolution[1].whole(1, longest_side);
  bool grad_db = call["grad_db"].flag();
  bool peels = call["peels"].flag();
  std::vector<Vec2i> ranges = mesh.per_view || call.is_backward() ? std::vector<Vec2i>{} : read_ranges(call, tri);

  void forward() const {
    const Extent extent{mesh.per_view ? pos.size(0) : static_cast<int>(ranges.size()), height, width};
    ClipOptions options{.behind = call.kept("behind", {{extent.views, height, width}}).images<const uint32_t>(extent)};
    if (peels)
      options.peel_depths = call.result("peel_depths", {extent.views, height, width}, Type::int32).images<uint32_t>();
    if (!ranges.empty()) {
      const Span<Vec2i> on_device = call.lease.take<Vec2i>(extent.views);
      upload(call.device, ranges, on_device);
      options.ranges = on_device;
      options.longest_range = std::ranges::max(ranges, {}, &Vec2i::y).y;
    }
    const Shape shape{extent.views, height, width, 4};
    rasterize_clip(call.device, mesh, call.result("rast", shape).images<ClipFragment>(),
                   call.result("rast_db", shape).images<Vec4f>(), call.scratch, options);
  }

  void backward() const {
    const auto rast = call.floats("rast", {{"N", height, width, 4}}).images<const ClipFragment>();
    const Tensor grad_rast_db = grad_db ? call.given("grad_rast_db") : Tensor{};
    rasterize_clip_backward(call.device, mesh, rast, call.given("grad_rast").images<const ClipFragment>(rast.extent),
                            grad_rast_db.images<const Vec4f>(rast.extent), call.gradient(pos).out<Vec4f>(),
                            call.scratch);
  }
};

/// Gives derivatives if there is `rast_db`.
struct InterpolateClip {
  Call& call;
  Tensor rast = call.floats("rast", {{"N", "H", "W", 4}});
  Extent extent = rast.extent();
  Tensor attr = call.floats("attr", {{extent.views, "V", "C"}, {1, "V", "C"}, {"V", "C"}});
  Tensor rast_db = call.optional_floats("rast_db", {rast.pattern()});
  int channels = channels_of("attr", attr);
  bool with_image = call["with_image"].flag();
  Interpolation<ClipFragment> input{{read_triangles(call).in<Face>(), attr.in<float>(), channels, attr.per_view(2)},
                                    rast.images<const ClipFragment>(),
                                    rast_db.images<const Vec4f>(extent)};

  void forward() const {
    const auto result = [&](const char* name, int64_t depth) {
      return call.result(name, {extent.views, extent.height, extent.width, depth}).out<float>();
    };
    interpolate_pixels(
        call.device, input,
        {result("out", with_image ? channels : 0), result("out_da", rast_db ? 2 * int64_t{channels} : 0)});
  }

  void backward() const {
    interpolate_pixels_backward(call.device, input,
                                {call.given("grad_out").in<float>(), call.given("grad_out_da").in<float>()},
                                {call.gradient(attr).out<float>(), call.gradient(rast).images<ClipFragment>(extent),
                                 call.gradient(rast_db).images<Vec4f>(extent), Update::write},
                                call.scratch);
  }
};

struct FindTwins {
  Call& call;
  Tensor tri = read_triangles(call);

  void forward() const {
    find_twins(call.device, tri.in<Face>(), call.result("twins", tri.shape, Type::int32).out<Vec3i>(), call.scratch);
  }
};

struct Antialias {
  Call& call;
  Tensor rast = call.floats("rast", {{"N", "H", "W", 4}});
  Extent extent = rast.extent();
  Tensor color = call.floats("color", {{extent.views, extent.height, extent.width, "C"}});
  Tensor pos = call.floats("pos", {{extent.views, "V", 4}, {"V", 4}});
  Tensor tri = read_triangles(call);
  float boost = static_cast<float>(call["pos_gradient_boost"].number());
  EdgeBlend input{{pos.in<Vec4f>(), tri.in<Face>(), pos.rank() == 3},
                  rast.images<const ClipFragment>(),
                  color.in<float>(),
                  channels_of("color", color)};

  [[nodiscard]] Span<const Vec3i> twins() const {
    if (call.has("topology_hash")) return call.indices("topology_hash", {tri.pattern()}).in<Vec3i>();
    const Span<Vec3i> found = call.lease.take<Vec3i>(tri.size(0));
    find_twins(call.device, input.mesh.faces, found, call.scratch);
    return found;
  }

  void forward() const {
    const Tensor sides = call.result("sides", {extent.views, extent.height, extent.width}, Type::uint8);
    blend_edges(call.device, input, twins(), call.result("out", color.shape).out<float>(), sides.images<uint8_t>(),
                call.scratch);
  }

  void backward() const {
    blend_edges_backward(call.device, input, call.kept("sides").images<const uint8_t>(extent),
                         call.given("grad_out").in<float>(),
                         {call.gradient(color).out<float>(), call.gradient(pos).out<Vec4f>(), boost}, call.scratch);
  }
};

const Operators operators{define<RasterizeClip>("clip_rasterize", Interface::nvdiffrast),
                          define<InterpolateClip>("clip_interpolate", Interface::nvdiffrast),
                          define<FindTwins>("clip_twins", Interface::nvdiffrast),
                          define<Antialias>("clip_antialias", Interface::nvdiffrast)};

}  // namespace
}  // namespace penumbra::internal::python
