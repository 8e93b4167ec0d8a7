#include "penumbra/render.h"

#include <fmt/format.h>

#include "compute/runtime/arguments.h"
#include "geometry/camera/check_camera.h"
#include "geometry/camera/framing.h"
#include "io/limits.h"
#include "penumbra/shade.h"
#include "render/picture/renderer.h"
#include "render/picture/soft_painter.h"

namespace penumbra::internal {
namespace {

std::unique_ptr<Painter> painter_for(const RenderOptions& options) {
  if (!options.soft) return hard_painter(options.samples, options.culling);
  SoftOptions soft = *options.soft;
  soft.sides = options.culling == Culling::back ? SoftSides::front : SoftSides::both;
  return soft_painter(soft, options.samples);
}

void check_look(const Look& look) {
  const auto is_amount = [](float value) { return value >= 0 && std::isfinite(value); };
  const auto is_finite = [](const Vec3f& color) { return std::isfinite(color.x + color.y + color.z); };
  require(look.paths >= 1 && look.paths <= TraceOptions::most_paths, "options.look.paths", "must be from 1 to 2^20");
  require(look.bounces >= 0 && look.bounces <= TraceOptions::most_bounces, "options.look.bounces",
          "must be from 0 to 16");
  require(std::fabs(look.exposure) <= limits::exposure_stops, "options.look.exposure", "must be from -32 to 32");
  require(!look.environment || (is_amount(look.environment->strength) && std::isfinite(look.environment->rotation)),
          "options.look.environment", "its rotation and strength must be finite, and the second not negative");
  require(std::isfinite(look.ground.value_or(Ground{}).height.value_or(0)), "options.look.ground", "must be finite");
  const Vec4f background = look.background.value_or(Vec4f{});
  require(is_finite(background.xyz()) && background.w >= 0 && background.w <= 1, "options.look.background",
          "must be finite, with an alpha from 0 to 1");
  require(is_finite(look.ambient.value_or(Vec3f{})), "options.look.ambient", "must be finite");
  for (const DirectionalLight& light : look.lights.value_or(std::vector<DirectionalLight>())) {
    require(std::isnormal(length(light.direction)) && is_finite(light.color), "options.look.lights",
            "must be finite, and no direction zero");
  }
  for (const PointLight& light : look.point_lights) {
    require(std::isfinite(length(light.position)) && is_amount(light.color.x) && is_amount(light.color.y) &&
                is_amount(light.color.z),
            "options.look.point_lights", "must be finite, and no color negative");
    require(!light.cone || (light.cone->x >= 0 && light.cone->x <= light.cone->y && light.cone->y <= 180 &&
                            std::isnormal(length(light.direction))),
            "options.look.point_lights", "a cone needs a direction, and two rising angles from 0 to 180");
  }
}

/// Smooth normals take longer to find than a large mesh takes to draw, and maps to decode, so they are left out where
/// they cannot show.
Look look_for(const RenderOptions& options, const Layers& layers) {
  Look look = options.look;
  if (!layers.color && !layers.linear) {
    if (!layers.normal && !layers.camera_normal && !layers.albedo) return {.shading = Shading::flat};
    return {.shading = look.shading == Shading::flat || look.shading == Shading::clay ? look.shading : Shading::smooth};
  }
  if (!options.soft) return look;
  if (look.shading ? look.shading >= Shading::pbr : look.shows_environment) look.shading = Shading::smooth;
  if (!look.shows_environment) look.environment.reset();
  look.point_lights.clear();
  look.ground.reset();
  look.shadows = false;
  return look;
}

/// The soft rasterizer has no holes, no gloss and no metal.
Mesh for_soft_rasterizer(Mesh mesh) {
  for (Material& material : mesh.materials) {
    material.alpha_cutoff = material.metallic = 0;
    material.roughness.reset();
    material.maps.clear();
  }
  return mesh;
}

/// Gives a picture of flattened objects their own numbers, from the faces of the one mesh.
void renumber(Picture& picture, const Assembly& assembly, const Arrangement& arrangement, const Layers& layers) {
  const std::vector<int32_t> firsts = first_numbers(assembly.meshes, assembly.mesh_of);
  std::vector<int32_t> flat_firsts{0};
  for (const Posed& posed : arrangement)
    flat_firsts.push_back(flat_firsts.back() + firsts[posed.object + 1] - firsts[posed.object]);
  for (size_t pixel = 0; pixel < picture.face.values.size(); ++pixel) {
    int32_t& face = picture.face.values[pixel];
    if (face < 0) continue;
    const size_t place = std::ranges::upper_bound(flat_firsts, face) - flat_firsts.begin() - 1;
    face += firsts[arrangement[place].object] - flat_firsts[place];
    if (layers.object) picture.object.values[pixel] = arrangement[place].object + 1;
  }
  if (!layers.face) picture.face = {};
}

}  // namespace

Renderer checked_renderer(const Device& device, const Mesh& mesh, const Layers& layers, const RenderOptions& options) {
  check_mesh(mesh, "mesh");
  require(!mesh.positions.empty(), "mesh.positions", "is empty");
  require(!mesh.faces.empty() || !options.soft, "mesh.faces", "is empty, and the soft rasterizer draws no clouds");
  require(options.samples > 0 && options.samples % 2 == 1, "options.samples", "must be odd and positive");
  check_look(options.look);
  const Look look = look_for(options, layers);
  if (options.soft) return {device, for_soft_rasterizer(mesh), look, painter_for(options)};
  return {device, mesh, look, painter_for(options)};
}

void check_cameras(std::span<const Camera> cameras) {
  for (size_t view = 0; view < cameras.size(); ++view) check_camera(cameras[view], fmt::format("cameras[{}]", view));
}

void render_objects(const Device& device, const Assembly& assembly, std::span<const Camera> cameras,
                    const Arranger& arrange, const Layers& layers, const RenderOptions& options,
                    const PictureReceiver& receive) {
  const Look look = look_for(options, layers);
  if (!options.soft)
    return Renderer(device, assembly, look, painter_for(options)).draw(cameras, arrange, layers, receive);
  Layers with_faces = layers;
  with_faces.face = layers.face || layers.object;
  for (size_t first = 0, end = 0; first < cameras.size(); first = end) {
    const Arrangement arrangement = arrange(first);
    while (end < cameras.size() && arrange(end) == arrangement) ++end;
    Renderer(device, for_soft_rasterizer(flattened(assembly, arrangement)), look,
             arrangement.empty() ? hard_painter(1) : painter_for(options))
        .draw(
            cameras.subspan(first, end - first), [&](size_t) { return Arrangement(arrangement.empty() ? 0 : 1); },
            with_faces,
            [&](size_t view, Picture& picture) {
              renumber(picture, assembly, arrangement, layers);
              receive(first + view, picture);
            });
  }
}

}  // namespace penumbra::internal

namespace penumbra {

using namespace internal;

void render(const Device& device, const Mesh& mesh, const std::vector<Camera>& cameras,
            const std::function<void(size_t, Picture&)>& receive, const RenderOptions& options) {
  require(static_cast<bool>(receive), "receive", "is empty");
  check_cameras(cameras);
  checked_renderer(device, mesh, options.layers, options).draw(cameras, options.layers, receive);
}

void render_into(const Device& device, const Mesh& mesh, const std::vector<Camera>& cameras,
                 const DevicePictures& pictures, const RenderOptions& options) {
  check_cameras(cameras);
  checked_renderer(device, mesh, layers_of(pictures), options).draw_into(cameras, pictures);
}

Picture render(const Device& device, const Mesh& mesh, const Camera& camera, const RenderOptions& options) {
  check_camera(camera, "camera");
  Picture result;
  render(device, mesh, {camera}, [&](size_t, Picture& picture) { result = std::move(picture); }, options);
  return result;
}

std::vector<Camera> orbit(const Mesh& mesh, int count, int width, int height) {
  check_mesh(mesh, "mesh");
  require(!mesh.positions.empty(), "mesh.positions", "is empty");
  require(count > 0, "count", "must be positive");
  require(width > 0, "width", "must be positive");
  require(height > 0, "height", "must be positive");
  return orbit_cameras(mesh, count, {.width = width, .height = height});
}

}  // namespace penumbra
