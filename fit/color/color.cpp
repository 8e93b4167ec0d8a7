#include "fit/color/color.h"

#include <numeric>

#include "fit/color/gather.h"
#include "fit/color/paint.h"
#include "fit/statistics.h"
#include "geometry/mesh/shapes.h"
#include "geometry/topology/topology.h"
#include "penumbra/asset.h"

namespace penumbra::internal {
namespace {

double area_in_pixels(const Capture& capture, const Mesh& mesh) {
  const Frame frame = tight_frame(mesh);
  const std::vector<double> areas = face_areas(mesh, frame);
  return std::accumulate(areas.begin(), areas.end(), 0.0) / square(photo_pixel(capture, frame));
}

/// Cuts every face in four, which keeps the shape, until a face is a few pixels or the budget is spent.
void subdivide(Mesh& mesh, double pixels, int64_t most_triangles) {
  constexpr double widest_face_in_pixels = 5;
  while (static_cast<double>(mesh.faces.size()) < pixels / widest_face_in_pixels &&
         4 * std::ssize(mesh.faces) <= most_triangles)
    mesh = subdivided(mesh);
}

/// The least power of two, within what any viewer can show, whose atlas has a texel for each pixel.
int texture_size_for(double pixels) {
  constexpr int least = 256, most = 4096;
  constexpr double used_share = 0.65;
  int size = least;
  while (size < most && used_share * size * size < pixels) size *= 2;
  return size;
}

void paint(const Capture& capture, FittedMesh& fitted, std::optional<int> texture_size, std::optional<int> steps,
           const Monitor& monitor, FitLog& log) {
  Mesh& mesh = fitted.mesh;
  const Device& device = capture.device;
  const Frame frame = tight_frame(mesh);
  const Canvas canvas = plan_canvas(mesh, frame, photo_pixel(capture, frame), texture_size, log.warnings);
  const DeviceMesh surface = upload_mesh(device, mesh, frame);
  const Buffer<SurfaceSample> samples = upload(device, canvas.samples);
  // A texture is fine enough to show the seams between exposures, even on a mere hull.
  const bool is_rough = !capture.use.image && !texture_size;
  const Buffer<Vec4f> colors =
      gather_colors(capture, fitted.outliers, frame, surface.view(), samples, {canvas.spacing, is_rough}, monitor)
          .colors;
  fill_unseen(device, surface.view(), samples, canvas.spacing, colors);
  apply_canvas(canvas, fit_colors(device, mesh, surface.faces, canvas, samples, colors, {steps}, monitor, log), mesh);
  mesh.baked_light = true;
}

}  // namespace

double photo_pixel(const Capture& capture, const Frame& frame) {
  std::vector<double> resolutions;
  for (const int view : capture.fitted) {
    if (!capture.images[view].image.empty())
      resolutions.push_back(pixels_per_unit(in_frame(capture.scene.views[view].camera, frame)));
  }
  return 1 / quantile(resolutions, 0.75);
}

Frame tight_frame(const Mesh& mesh) {
  const Frame frame = unit_frame(mesh);
  return {frame.centre, frame.scale / (0.98 * working_radius)};
}

void paint_mesh(const Capture& capture, FittedMesh& fitted, const PaintOptions& options, const Monitor& monitor,
                FitLog& log) {
  // A PLY of about 12 MB.
  constexpr int64_t usual_triangles = 600'000;
  if (!options.keeps_faces)
    subdivide(fitted.mesh, area_in_pixels(capture, fitted.mesh), options.triangles.value_or(usual_triangles));
  paint(capture, fitted, {}, options.steps, monitor, log);
}

std::optional<int> renew_atlas(const Capture& capture, FittedMesh& fitted, const TextureOptions& options,
                               const Monitor& monitor, FitLog& log) {
  // The old paint's seams would only hinder simplifying.
  Mesh mesh{.positions = fitted.mesh.positions,
            .faces = fitted.mesh.faces,
            .normals = fitted.mesh.normals,
            .normal_faces = fitted.mesh.normal_faces,
            .groups = fitted.mesh.groups,
            .face_groups = fitted.mesh.face_groups,
            .vertex_properties = fitted.mesh.vertex_properties,
            .left_out = fitted.mesh.left_out};
  int size = 0;
  try {
    monitor.report("atlas", 0, 2);
    if (options.triangles) mesh = simplify(capture.device, mesh, *options.triangles, &log.warnings, monitor.stop);
    monitor.report("atlas", 1, 2);
    size = options.size.value_or(texture_size_for(area_in_pixels(capture, mesh)));
    fitted.mesh = unwrap(capture.device, std::move(mesh), size, monitor.stop);
  } catch (const Stopped&) {
    log.interrupted = true;
    return {};
  }
  monitor.report("atlas", 2, 2);
  return size;
}

void bake_texture(const Capture& capture, FittedMesh& fitted, const TextureOptions& options, const Monitor& monitor,
                  FitLog& log) {
  note_replaced_materials(fitted.mesh);
  if (const std::optional<int> size = renew_atlas(capture, fitted, options, monitor, log))
    paint(capture, fitted, size, options.steps, monitor, log);
}

}  // namespace penumbra::internal
