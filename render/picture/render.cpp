#include "penumbra/render.h"

#include <fmt/format.h>

#include "compute/runtime/arguments.h"
#include "geometry/camera/check_camera.h"
#include "geometry/camera/framing.h"
#include "render/picture/renderer.h"
#include "render/picture/soft_painter.h"

namespace penumbra {

using namespace internal;

namespace {

std::unique_ptr<Painter> painter_for(const RenderOptions& options) {
  if (!options.soft) return hard_painter(options.samples, options.culling);
  SoftOptions soft = *options.soft;
  soft.sides = options.culling == Culling::back ? SoftSides::front : SoftSides::both;
  return soft_painter(soft, options.samples);
}

/// Smooth normals take longer to find than a large mesh takes to draw, so they are left out where they cannot show.
Look needed_of(Look look, Layers layers) {
  if (!layers.color && !layers.normal) look.shading = Shading::flat;
  return look;
}

}  // namespace

void render(const Device& device, const Mesh& mesh, const std::vector<Camera>& cameras,
            const std::function<void(size_t, Picture&)>& receive, const RenderOptions& options) {
  check_mesh(mesh, "mesh");
  require(!mesh.faces.empty(), "mesh.faces", "is empty");
  for (size_t view = 0; view < cameras.size(); ++view) check_camera(cameras[view], fmt::format("cameras[{}]", view));
  require(static_cast<bool>(receive), "receive", "is empty");
  require(options.samples > 0 && options.samples % 2 == 1, "options.samples", "must be odd and positive");
  Renderer(device, mesh, needed_of(options.look, options.layers), painter_for(options))
      .draw(cameras, options.layers, receive);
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
