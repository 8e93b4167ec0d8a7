// Light on materials: each pixel alone, or by paths.
#include <bit>

#include "python/binding/core/module.h"
#include "render/light/split_sum.h"

namespace penumbra::internal::python {
namespace {

Tensor read_cube(Call& call) {
  Tensor cube = call.optional_floats("environment", {{6, "s", "s", 3}});
  if (cube && (cube.size(1) != cube.size(2) || !std::has_single_bit(static_cast<unsigned>(cube.size(1)))))
    throw ValueError("environment", "its faces must be square, with a power of two for a side");
  return cube;
}

struct Prefilter {
  Call& call;
  Tensor cube = read_cube(call);

  void forward() const {
    const Tensor out = call.result("out", {prefiltered_size(cube.in<Vec3f>().size()), 4});
    prefilter_environment(call.device, cube.in<Vec3f>(), out.out<Vec4f>(), call.scratch);
  }

  void backward() const {
    prefilter_gradients(call.device, call.kept("out").in<Vec4f>(), call.given("grad_out").in<Vec4f>(),
                        call.gradient(cube).out<Vec3f>(), Update::write, call.scratch);
  }
};

struct LightArguments {
  Call& call;
  int views;
  Tensor punctual = call.optional_floats("lights", {{1, "L", 12}, {views, "L", 12}});
  Tensor harmonics = call.optional_floats("harmonics", {{1, 3}, {4, 3}, {9, 3}});
  Tensor cube = read_cube(call);

  [[nodiscard]] Lights lights(const Tensor& prefiltered = {}) const {
    return {punctual.in<Light>(), punctual.per_view(2), harmonics.in<Vec3f>(), cube.in<Vec3f>(),
            prefiltered.in<Vec4f>()};
  }
};

struct Shade {
  Call& call;
  Tensor positions = call.floats("positions", {{"N", "H", "W", 3}});
  Extent extent = positions.extent();
  Pattern numbers{extent.views, extent.height, extent.width, 1};
  Tensor normals = call.floats("normals", {positions.pattern()});
  Tensor base_color = call.floats("base_color", {positions.pattern()});
  Tensor metallic = call.optional_floats("metallic", {numbers});
  Tensor roughness = call.optional_floats("roughness", {numbers});
  Tensor emissive = call.optional_floats("emissive", {positions.pattern()});
  Tensor occlusion = call.optional_floats("occlusion", {numbers});
  Tensor eyes = call.floats("eyes", {{extent.views, 3}});
  LightArguments sources{call, extent.views};
  Tensor prefiltered = call.optional_floats("prefiltered", {{"T", 4}});
  SurfaceImages surface{
      positions.images<const Vec3f>(), normals.in<Vec3f>(),  base_color.in<Vec3f>(), metallic.in<float>(),
      roughness.in<float>(),           emissive.in<Vec3f>(), occlusion.in<float>(),  eyes.in<Vec3f>(),
      call["orthographic"].flag()};

  void forward() const {
    shade(call.device, surface, sources.lights(prefiltered), call.result("out", positions.shape).images<Vec3f>(),
          call.scratch);
  }

  void backward() const {
    const auto vectors = [&](const Tensor& input) { return call.gradient(input).out<Vec3f>(); };
    const auto scalars = [&](const Tensor& input) { return call.gradient(input).out<float>(); };
    shade_gradients(call.device, surface, sources.lights(prefiltered), call.given("grad_out").images<const Vec3f>(),
                    {vectors(positions), vectors(normals), vectors(base_color), scalars(metallic), scalars(roughness),
                     vectors(emissive), scalars(occlusion), vectors(eyes)},
                    {call.gradient(sources.punctual).out<Light>(), vectors(sources.harmonics), vectors(sources.cube),
                     call.gradient(prefiltered).out<Vec4f>()},
                    Update::write, call.scratch);
  }
};

struct Trace {
  Call& call;
  Tensor vertices = call.floats("vertices", {{"V", 3}});
  Images<const Fragment<>> fragments = call.kept("fragments", {{"N", "H", "W", 4}}).images<const Fragment<>>();
  Tensor faces = call.indices("faces", {{"F", 3}});
  Tensor base_color = values("base_color", 3), metallic = values("metallic", 1), roughness = values("roughness", 1),
         emissive = values("emissive", 3);
  LightArguments sources{call, fragments.extent.views};
  TracedMesh mesh{
      .drawing = {{vertices.in<Vec3f>(), faces.in<Face>()}, call.kept("projections").in<Projection<float>>()},
      .normals = call.optional_floats("normals", {vertices.pattern()}).in<Vec3f>(),
      .uvs = call.optional_floats("uvs", {{"U", 2}}).in<Vec2f>(),
      .uv_faces = call.has("uv_faces") ? call.indices("uv_faces", {faces.pattern()}).in<Face>() : Span<const Face>(),
      .base_color = spread(base_color),
      .metallic = spread(metallic),
      .roughness = spread(roughness),
      .emissive = spread(emissive)};
  TraceOptions options{call["paths"].whole(1, TraceOptions::most_paths),
                       call["bounces"].whole(0, TraceOptions::most_bounces),
                       static_cast<uint32_t>(call["seed"].whole())};

  [[nodiscard]] Tensor values(const char* name, int channels) const {
    Tensor given = call.optional_floats(name, {{channels}, {vertices.size(0), channels}, {"h", "w", channels}});
    if (given.rank() == 3 && (given.count() == 0 || !call.has("uvs")))
      throw ValueError(name, "a texture needs uvs, and at least one texel");
    return given;
  }

  static MeshValues spread(const Tensor& given) {
    return given.rank() == 3 ? MeshValues{given.in<float>(), given.size(1), given.size(0)}
                             : MeshValues{given.in<float>()};
  }

  void forward() const {
    const auto [views, height, width] = fragments.extent;
    trace(call.device, mesh, sources.lights(), fragments, call.result("out", {views, height, width, 3}).images<Vec3f>(),
          call.scratch, options);
  }

  void backward() const {
    const auto zeroed = [&](const Tensor& input) { return call.zeroed_gradient(input).out<float>(); };
    trace_backward(
        call.device, mesh, sources.lights(), fragments, call.given("grad_out").images<const Vec3f>(),
        {zeroed(base_color), zeroed(metallic), zeroed(roughness), zeroed(emissive)},
        {zeroed(sources.punctual).as<Light>(), zeroed(sources.harmonics).as<Vec3f>(), zeroed(sources.cube).as<Vec3f>()},
        call.scratch, {options.paths, options.bounces, ~options.seed});
  }
};

const Operators operators{define<Prefilter>("prefilter"), define<Shade>("shade"), define<Trace>("trace")};

}  // namespace
}  // namespace penumbra::internal::python
