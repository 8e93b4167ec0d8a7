#include "fit/color/color.h"

#include <numeric>

#include "fit/color/gather.h"
#include "fit/color/paint.h"
#include "fit/statistics.h"
#include "geometry/mesh/shapes.h"
#include "geometry/topology/topology.h"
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

/// Cuts every face in four, which keeps the shape, until a face is a few pixels or the budget is spent.
void subdivide(Mesh& mesh, const Frame& frame, double pixel, int64_t most_triangles) {
  constexpr double widest_face_in_pixels = 5;
  const std::vector<double> areas = face_areas(mesh, frame);
  const double wanted = std::accumulate(areas.begin(), areas.end(), 0.0) / square(pixel) / widest_face_in_pixels;
  while (static_cast<double>(mesh.faces.size()) < wanted && 4 * std::ssize(mesh.faces) <= most_triangles)
    mesh = subdivided(mesh);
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

}  // namespace

Mesh solve_color(const Capture& capture, const std::vector<bool>& outliers, Mesh mesh, bool keeps_faces,
                 const FitOptions& options, History& history, Warnings& warnings) {
  // A PLY of about 12 MB.
  constexpr int64_t usual_triangles = 600'000;
  // The mesh all but fills the working ball, so that little else of the photos is read.
  constexpr double mesh_radius = 0.98 * working_radius;
  const Device& device = capture.device;
  Frame frame = unit_frame(mesh);
  frame.scale /= mesh_radius;
  const double pixel = photo_pixel(capture, frame);
  if (!keeps_faces) subdivide(mesh, frame, pixel, options.triangles.value_or(usual_triangles));

  const Canvas canvas = plan_canvas(mesh, frame, pixel, warnings);
  const DeviceMesh surface = upload_mesh(device, mesh, frame);
  const Buffer<SurfaceSample> samples = upload(device, canvas.samples);
  const Buffer<Vec4f> colors =
      gather_colors(capture, outliers, frame, surface.view(), samples, canvas.spacing, options);
  fill_unseen(device, surface.view(), samples, canvas.spacing, colors);
  apply_canvas(canvas, paint(device, mesh, surface.faces, canvas, samples, colors, options, history), mesh);
  return mesh;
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
