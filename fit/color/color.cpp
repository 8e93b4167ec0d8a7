#include "fit/color/color.h"

#include <numeric>

#include "fit/color/gather.h"
#include "fit/color/paint.h"
#include "fit/statistics.h"
#include "geometry/mesh/shapes.h"
#include "geometry/topology/topology.h"
#include "penumbra/asset.h"
#include "render/picture/renderer.h"

namespace penumbra::internal {
namespace {

/// The width of a pixel at the object in the sharper photos.
double photo_pixel(const Capture& capture, const Frame& frame) {
  std::vector<double> resolutions;
  for (const int view : capture.fitted) {
    if (!capture.images[view].image.empty())
      resolutions.push_back(pixels_per_unit(in_frame(capture.scene.views[view].camera, frame)));
  }
  return 1 / quantile(resolutions, 0.75);
}

std::optional<double> psnr(const ViewImages& images, const Image8& drawn) {
  // What equal images get.
  constexpr double least_error = 1e-10;
  int64_t sum = 0;
  int64_t count = 0;
  for (int y = 0; y < drawn.height; ++y) {
    for (int x = 0; x < drawn.width; ++x) {
      if (drawn(y, x, 3) != UINT8_MAX || !shows_object(images, y, x)) continue;
      for (int channel = 0; channel < 3; ++channel) sum += square(drawn(y, x, channel) - images.image(y, x, channel));
      count += 3;
    }
  }
  if (count == 0) return {};
  return -10 * std::log10(max(static_cast<double>(sum) / static_cast<double>(count) / square(255.0), least_error));
}

/// The mesh all but fills the working ball, so that little else of the photos is read.
Frame tight_frame(const Mesh& mesh) {
  const Frame frame = unit_frame(mesh);
  return {frame.centre, frame.scale / (0.98 * working_radius)};
}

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

Mesh painted(const Capture& capture, const std::vector<bool>& outliers, Mesh mesh, std::optional<int> texture_size,
             const FitOptions& options, History& history, Warnings& warnings) {
  const Device& device = capture.device;
  const Frame frame = tight_frame(mesh);
  const Canvas canvas = plan_canvas(mesh, frame, photo_pixel(capture, frame), texture_size, warnings);
  const DeviceMesh surface = upload_mesh(device, mesh, frame);
  const Buffer<SurfaceSample> samples = upload(device, canvas.samples);
  // On a mere hull, errors of the shape would pass for exposures. A texture is fine enough to show seams even so.
  const bool evens_exposure = capture.use.image || texture_size;
  const Buffer<Vec4f> colors =
      gather_colors(capture, outliers, frame, surface.view(), samples, canvas.spacing, evens_exposure, options);
  fill_unseen(device, surface.view(), samples, canvas.spacing, colors);
  apply_canvas(canvas, paint(device, mesh, surface.faces, canvas, samples, colors, options, history), mesh);
  mesh.baked_light = true;
  return mesh;
}

}  // namespace

Mesh solve_color(const Capture& capture, const std::vector<bool>& outliers, Mesh mesh, bool keeps_faces,
                 const FitOptions& options, History& history, Warnings& warnings) {
  // A PLY of about 12 MB.
  constexpr int64_t usual_triangles = 600'000;
  if (!keeps_faces) subdivide(mesh, area_in_pixels(capture, mesh), options.triangles.value_or(usual_triangles));
  return painted(capture, outliers, std::move(mesh), {}, options, history, warnings);
}

Mesh solve_texture(const Capture& capture, const std::vector<bool>& outliers, Mesh mesh,
                   std::optional<int64_t> triangles, const FitOptions& options, History& history, Warnings& warnings) {
  // The old paint's seams would only hinder simplifying.
  mesh = {.positions = std::move(mesh.positions),
          .faces = std::move(mesh.faces),
          .normals = std::move(mesh.normals),
          .normal_faces = std::move(mesh.normal_faces),
          .groups = std::move(mesh.groups),
          .face_groups = std::move(mesh.face_groups)};
  if (options.on_progress) options.on_progress("atlas", 0, 2);
  if (triangles) mesh = simplify(capture.device, mesh, *triangles);
  if (options.on_progress) options.on_progress("atlas", 1, 2);
  const int size = options.texture_size.value_or(texture_size_for(area_in_pixels(capture, mesh)));
  mesh = unwrap(capture.device, std::move(mesh), size);
  if (options.on_progress) options.on_progress("atlas", 2, 2);
  return painted(capture, outliers, std::move(mesh), size, options, history, warnings);
}

std::vector<ViewScore> with_photo_scores(const Capture& capture, const Mesh& mesh, std::vector<ViewScore> scores) {
  std::vector<size_t> views;
  std::vector<Camera> cameras;
  for (size_t view = 0; view < capture.images.size(); ++view) {
    if (capture.images[view].image.empty()) continue;
    views.push_back(view);
    cameras.push_back(capture.scene.views[view].camera);
  }
  Renderer(capture.device, mesh, {.shading = Shading::unlit}, hard_painter(1))
      .draw(cameras, {.color = true}, [&](size_t k, const Picture& picture) {
        scores[views[k]].psnr = psnr(capture.images[views[k]], picture.color);
      });
  return scores;
}

}  // namespace penumbra::internal
