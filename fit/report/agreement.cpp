#include "fit/report/agreement.h"

#include "fit/statistics.h"
#include "geometry/mesh/faces.h"
#include "geometry/query/deviation.h"
#include "render/picture/renderer.h"

namespace penumbra::internal {
namespace {

/// In radii of the mesh.
constexpr double least_tolerance = 0.02, most_tolerance = 0.06;

struct Tally {
  double inliers = 0, all = 0;
};

/// From the second differences of depths that are `lag` pixels apart, which a slant does not show in.
double noise_of(const ViewImages& images, int lag) {
  // The median size of a second difference, in standard deviations.
  constexpr double usual_size = 1.65;
  const PixelBox box = mask_box(images);
  std::vector<double> sizes;
  for (int y = box.top; y < box.bottom; y += lag) {
    for (int x = box.left + lag; x + lag < box.right; x += lag) {
      const Vec3f depths{images.depth(y, x - lag), images.depth(y, x), images.depth(y, x + lag)};
      if (is_object(images, y, x) && min(depths.x, min(depths.y, depths.z)) > 0)
        sizes.push_back(std::fabs(depths.x - 2 * depths.y + depths.z));
    }
  }
  return sizes.empty() ? 0 : quantile(sizes, 0.5) / usual_size;
}

void tally_view(const Capture& capture, int view, const Image<float>& drawn, const Reference& surface, const Frame& own,
                Tally& tally) {
  // In radii: the spacing of the samples, and how far in front of the mesh a depth must be to hide it.
  constexpr double spacing = 0.03, hiding = 0.2;
  // However much is hidden, this share of where the mesh would show counts.
  constexpr double least_shown = 0.25;
  const Camera& camera = capture.scene.views[view].camera;
  const ViewImages& images = capture.images[view];
  const int stride = max(1, static_cast<int>(spacing * pixels_per_unit(in_frame(camera, own))));
  std::vector<Vec3d> points;
  double covered = 0;
  for (int y = 0; y < camera.height; y += stride) {
    for (int x = 0; x < camera.width; x += stride) {
      const float depth = images.depth(y, x);
      const bool is_covered = drawn(y, x) > 0;
      if (!(depth > 0) || (!is_covered && !(capture.has_own_mask[view] && is_object(images, y, x)))) continue;
      covered += is_covered ? 1 : 0;
      const bool may_hide = is_ignored(images, y, x);
      if (!is_covered || depth > drawn(y, x) - (may_hide ? 0 : hiding * own.scale))
        points.push_back(point_at(camera, {1.0 * x, 1.0 * y}, depth));
    }
  }
  const double tolerance = depth_tolerance(images, stride, own.scale);
  for (const double distance : surface.measure(points).distances) tally.inliers += distance < tolerance ? 1 : 0;
  tally.all += max(static_cast<double>(points.size()), least_shown * covered);
}

void tally_scan(const Cloud& cloud, const Mesh& mesh, const Reference& surface, const Frame& own, Tally& tally) {
  constexpr size_t most_points = 20'000;
  // In radii.
  constexpr double near = 0.2;
  // A mesh must explain half of the scan, or as much of it as would cover this share of its surface.
  constexpr double least_cover = 0.15;
  const std::span<const Vec3d> points = cloud.sample(most_points);
  double close = 0;
  for (const double distance : surface.measure(points).distances) {
    close += distance < near * own.scale ? 1 : 0;
    tally.inliers += distance < scan_tolerance(cloud, own.scale) ? 1 : 0;
  }
  tally.all +=
      max(close, static_cast<double>(points.size()) * min(0.5, least_cover * surface_area(mesh) / cloud.area()));
}

}  // namespace

double depth_tolerance(const ViewImages& images, int lag, double radius) {
  return clamp(3 * noise_of(images, lag), least_tolerance * radius, most_tolerance * radius);
}

double scan_tolerance(const Cloud& cloud, double radius) { return 0.025 * min(radius, 2 * cloud.frame.scale); }

std::optional<double> depth_agreement(const Capture& capture, const Mesh& mesh) {
  constexpr double fewest = 16;
  std::vector<int> views;
  std::vector<Camera> cameras;
  for (const int view : capture.fitted) {
    if (!capture.use.depth || capture.images[view].depth.empty()) continue;
    views.push_back(view);
    cameras.push_back(capture.scene.views[view].camera);
  }
  if (views.empty() && !capture.cloud) return {};
  const Frame own = unit_frame(mesh);
  const Reference surface(capture.device, mesh, bounds(mesh));
  Tally tally;
  Renderer(capture.device, mesh, {.shading = Shading::flat})
      .draw(cameras, {.depth = true}, [&](size_t k, const Picture& picture) {
        tally_view(capture, views[k], picture.depth, surface, own, tally);
      });
  if (capture.cloud) tally_scan(*capture.cloud, mesh, surface, own, tally);
  return tally.all >= fewest ? std::optional(tally.inliers / tally.all) : std::nullopt;
}

}  // namespace penumbra::internal
