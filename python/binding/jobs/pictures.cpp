// The jobs that make finished pictures.
#include <Python.h>

#include <mutex>

#include "penumbra/shade.h"
#include "python/binding/jobs/records.h"
#include "render/picture/renderer.h"

namespace penumbra::internal::python {
namespace {

bool is_tensor(const Value& value) { return value.object.is_instance(torch()["Tensor"]); }

/// One number for grey, or three.
Vec3f read_light_color(const Value& value) {
  const bool is_one = is_tensor(value) ? value["ndim"].whole() == 0 : PySequence_Check(value.object.get()) == 0;
  const Vec3f color = cast<float>(is_one ? Vec3d{1, 1, 1} * value.number() : value.three_numbers());
  if (!(min(color.x, min(color.y, color.z)) >= 0) || !std::isfinite(color.x + color.y + color.z))
    value.refuse("must be finite, and not negative");
  return color;
}

void read_lights(const Value& value, Look& look) {
  std::vector<DirectionalLight>& directional = look.lights.emplace();
  for (const Value& light : value.items()) {
    const Vec3f color = read_light_color(light.of_class("Light")["color"]);
    const Vec3d direction = light["direction"].given() ? light["direction"].three_numbers() : Vec3d{0, -1, 0};
    if (!std::isnormal(length(direction))) light["direction"].refuse("must be finite, and not zero");
    if (!light["position"].given()) {
      directional.push_back({direction, color});
      continue;
    }
    PointLight& lamp = look.point_lights.emplace_back(PointLight{light["position"].three_numbers(), color, direction});
    if (!light["cone"].given()) continue;
    const std::vector<Value> angles = light["cone"].items(2);
    lamp.cone = Vec2d{angles[0].number(), angles[1].number()};
  }
}

void read_environment(const Keywords& given, Look& look) {
  const Value source = given["environment"];
  Environment environment = read_environment_source(source);
  environment.rotation = given["environment_rotation"].number();
  environment.strength = static_cast<float>(given["environment_strength"].number());
  if (!source.given() && environment.rotation == 0 && environment.strength == 1) return;
  look.environment = environment;
}

void read_background(const Value& value, Look& look) {
  if (is_tensor(value) && value["ndim"].whole() > 1) {
    look.backdrop = {.image = std::make_shared<Image8>(std::move(read_rgba(value, {"h", "w"}).front()))};
  } else if (!is_tensor(value) &&
             (PyUnicode_Check(value.object.get()) != 0 || value.object.is_instance(Object::import("os")["PathLike"]))) {
    look.shows_environment = value.object.equals(Object::text("environment"));
    if (look.shows_environment) return;
    if (!value.path().has_extension())
      value.refuse("must be three or four numbers, 'environment', or a picture or its file");
    look.backdrop = {.file = value.path()};
  } else {
    const std::vector<Value> parts = value.items();
    if (parts.size() != 3 && parts.size() != 4) value.refuse("must be three or four numbers");
    Vec4f background{0, 0, 0, 1};
    for (int k = 0; k < std::ssize(parts); ++k) background[k] = static_cast<float>(parts[k].number());
    require_fractions(value, {&background.x, 3});
    look.background = background;
  }
}

Look read_look(const Keywords& given) {
  Look look{.shadows = given["shadows"].flag(),
            .z_up = given["up"].choice<bool>({{"y", false}, {"z", true}}),
            .exposure = static_cast<float>(given["exposure"].number()),
            .tone_mapping = given["tone_mapping"].choice<ToneMapping>(
                {{"clip", ToneMapping::clip}, {"neutral", ToneMapping::neutral}}),
            .paths = given["paths"].whole(1, TraceOptions::most_paths),
            .bounces = given["bounces"].whole(0, TraceOptions::most_bounces)};
  if (given["shading"].given()) {
    look.shading = given["shading"].choice<Shading>({{"smooth", Shading::smooth},
                                                     {"flat", Shading::flat},
                                                     {"unlit", Shading::unlit},
                                                     {"clay", Shading::clay},
                                                     {"pbr", Shading::pbr},
                                                     {"traced", Shading::traced}});
  }
  if (given["ambient"].given()) look.ambient = read_light_color(given["ambient"]);
  if (given["lights"].given()) read_lights(given["lights"], look);
  if (given["ground"].flag()) look.ground = Ground{};
  read_environment(given, look);
  read_background(given["background"], look);
  if ((look.environment || !look.point_lights.empty()) && look.shading.value_or(Shading::pbr) < Shading::pbr)
    warn({{"an environment, a point light or a spot light falls on the mesh only with pbr or traced shading"}});
  return look;
}

RenderOptions read_options(const Keywords& given) {
  RenderOptions options{.layers = {},
                        .look = read_look(given),
                        .samples = given["samples"].whole(1),
                        .culling = given["cull_back"].flag() ? Culling::back : Culling::none};
  for (const Value& name : given["outputs"].items()) {
    options.layers.*name.choice<bool Layers::*>({{"color", &Layers::color},
                                                 {"mask", &Layers::mask},
                                                 {"depth", &Layers::depth},
                                                 {"normal", &Layers::normal},
                                                 {"face", &Layers::face},
                                                 {"object", &Layers::object},
                                                 {"uv", &Layers::uv},
                                                 {"albedo", &Layers::albedo},
                                                 {"camera_normal", &Layers::camera_normal},
                                                 {"linear", &Layers::linear}}) = true;
  }
  return options;
}

/// What Python's Renderer holds, in a capsule.
struct KeptRenderer {
  static constexpr const char* name = "penumbra.Renderer";

  int gpu;
  Layers layers;
  Device device;
  Renderer renderer;
  std::mutex one_call{};

  static KeptRenderer* in(PyObject* capsule) { return static_cast<KeptRenderer*>(PyCapsule_GetPointer(capsule, name)); }
};

Object make_renderer(const Keywords& given) {
  const Mesh mesh = read_mesh(given["mesh"]);
  const RenderOptions options = read_options(given);
  const int gpu = gpu_of(given["mesh"]["vertices"]);
  std::unique_ptr<KeptRenderer> kept;
  run_on(gpu, [&](const Device& device) {
    kept = std::make_unique<KeptRenderer>(gpu, options.layers, device,
                                          checked_renderer(device, mesh, options.layers, options));
  });
  Object capsule = Object::steal(
      PyCapsule_New(kept.get(), KeptRenderer::name, [](PyObject* self) { delete KeptRenderer::in(self); }));
  std::ignore = kept.release();
  return capsule;
}

Object render_pictures(const Keywords& given) {
  KeptRenderer* const kept = KeptRenderer::in(given["renderer"].object.get());
  if (kept == nullptr) throw PythonError();
  const std::vector<Camera> cameras = read_cameras(given["cameras"]);
  const Extent extent{static_cast<int>(cameras.size()), given["cameras"]["height"].whole(),
                      given["cameras"]["width"].whole()};
  Object::Keywords tensors;
  const auto add = [&]<class Pixel>(const char* name, bool wanted, Span<Pixel>& out, Type type, int channels) {
    if (!wanted) return;
    Shape shape{extent.views, extent.height, extent.width};
    if (channels > 1) shape.push_back(channels);
    out = {static_cast<Pixel*>(address_of(tensors.emplace_back(name, empty_tensor(kept->gpu, shape, type)).second)),
           extent.pixels()};
  };
  const Layers& layers = kept->layers;
  DevicePictures pictures;
  add("color", layers.color, pictures.color, Type::uint8, 4);
  add("mask", layers.mask, pictures.mask, Type::uint8, 1);
  add("depth", layers.depth, pictures.depth, Type::float32, 1);
  add("normal", layers.normal, pictures.normal, Type::uint8, 3);
  add("face", layers.face, pictures.face, Type::int32, 1);
  // As two bytes, since PyTorch can do little with 16 bits.
  add("object", layers.object, pictures.object, Type::uint8, 2);
  add("uv", layers.uv, pictures.uv, Type::float32, 2);
  add("albedo", layers.albedo, pictures.albedo, Type::uint8, 4);
  add("camera_normal", layers.camera_normal, pictures.camera_normal, Type::uint8, 3);
  add("linear", layers.linear, pictures.linear, Type::float32, 4);
  run_on(kept->gpu, [&](const Device& current) {
    check_cameras(cameras);
    // The renderer keeps the stream that it was made on, and earlier work on this one may still use the tensors'
    // memory.
    if (!same_queue(current, kept->device)) current.synchronize();
    const std::scoped_lock lock(kept->one_call);
    kept->renderer.draw_into(cameras, pictures);
    kept->device.synchronize();
  });
  return Object::dict(tensors);
}

Object read_environment_file(const Keywords& given) {
  const std::filesystem::path path = given["path"].path();
  std::vector<Vec3f> texels;
  run_on(-1,
         [&](const Device& device) { texels = download(device, environment_cube(device, load_linear_image(path))); });
  const int64_t side = std::llround(std::sqrt(static_cast<double>(texels.size()) / 6));
  return to_tensor(texels.data(), {6, side, side, 3}, Type::float32);
}

const Jobs jobs{{"renderer", make_renderer}, {"render", render_pictures}, {"load_environment", read_environment_file}};

}  // namespace

Environment read_environment_source(const Value& source) {
  Environment environment;
  if (is_tensor(source)) {
    const HostArray array = on_host(source, Type::float32, {{"H", "W", 3}, {6, "s", "s", 3}});
    const Tensor& texels = array.tensor;
    const bool is_cube = texels.rank() == 4;
    if (is_cube && texels.size(1) != texels.size(2)) source.refuse("the faces of a cube map must be square");
    environment.image = std::make_shared<Image<float>>(
        image_of<float>(array, 0, texels.size(-2), texels.size(-3) * (is_cube ? 6 : 1), 3));
  } else if (source.given() && !source.object.equals(Object::text("studio"))) {
    environment.file = source.path();
  }
  return environment;
}

}  // namespace penumbra::internal::python
