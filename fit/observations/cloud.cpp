#include "fit/observations/cloud.h"

#include <fmt/format.h>

#include <array>
#include <numbers>
#include <numeric>

#include "compute/math/random.h"
#include "compute/runtime/parallel.h"
#include "fit/statistics.h"
#include "geometry/camera/lens.h"
#include "geometry/mesh/surface_samples.h"
#include "geometry/query/deviation.h"
#include "geometry/topology/weld.h"

namespace penumbra::internal {
namespace {

/// A few for each face of the finest mesh that a fit makes.
constexpr int64_t most_points = 300'000;

Notice about_points(std::string text) { return {.text = std::move(text), .argument = "input.points"}; }

/// Distinct points in random order.
std::vector<Vec3d> sample_of(const Mesh& given) {
  std::vector<Vec3d> points = given.faces.empty() ? given.positions : surface_samples(given, most_points);
  // Scanners that write a row for every pixel repeat one point for all that they missed.
  const std::vector<int32_t> first = first_with_same_position(points);
  int64_t distinct = 0;
  for (int32_t row = 0; row < std::ssize(points); ++row) {
    if (first[row] == row) points[distinct++] = points[row];
  }
  Random random(0);
  const int64_t count = min(distinct, most_points);
  for (int64_t k = 0; k < count; ++k) std::swap(points[k], points[k + random.below(distinct - k)]);
  points.resize(count);
  return points;
}

/// Whether under a third of the views see the point, or over a fifth of those that do show background all around it.
bool ruled_out_by_masks(const std::vector<SeenView>& views, const Vec3d& point) {
  int seen = 0;
  int against = 0;
  for (const SeenView& view : views) {
    const Camera& camera = *view.camera;
    const ViewImages& images = *view.images;
    const Vec2d pixel = project(camera, point).value_or(Vec2d{-1, -1});
    if (!(pixel.x >= 0 && pixel.y >= 0 && pixel.x < camera.width && pixel.y < camera.height)) continue;
    const int reach = 2 + max(camera.width, camera.height) / 200;
    const auto background = [&](Vec2i step) {
      const Vec2i at = min(max(cast<int32_t>(pixel) + step * reach, {}), {camera.width - 1, camera.height - 1});
      return images.mask(at.y, at.x) == 0 && !is_ignored(images, at.y, at.x);
    };
    ++seen;
    against +=
        std::ranges::all_of(std::array<Vec2i, 5>{{{0, 0}, {1, 0}, {0, 1}, {-1, 0}, {0, -1}}}, background) ? 1 : 0;
  }
  return 3 * seen < std::ssize(views) || 5 * against > seen;
}

void keep_within_masks(int threads, const std::vector<SeenView>& views, std::vector<Vec3d>& points) {
  constexpr int64_t chunk = 4096;
  const int64_t count = std::ssize(points);
  std::vector<uint8_t> out(count);
  parallel_for(threads, divide_up(count, chunk), [&](int64_t task) {
    for (int64_t k = task * chunk; k < min(count, (task + 1) * chunk); ++k)
      out[k] = ruled_out_by_masks(views, points[k]);
  });
  int64_t kept = 0;
  for (int64_t k = 0; k < count; ++k) {
    if (out[k] == 0) points[kept++] = points[k];
  }
  if (kept < max(fewest_cloud_points, count / 100)) {
    throw Error(about_points("the scan lies outside the masks; it must be in the cameras' frame and units"));
  }
  points.resize(kept);
}

void keep_near_middle(std::vector<Vec3d>& points) {
  // In units of the radius that holds nine points in ten.
  constexpr double farthest = 4;
  const Vec3d middle = middle_of(points);
  const auto radius_of = [&](const Vec3d& point) { return length(point - middle); };
  std::vector<double> radii(points.size());
  std::ranges::transform(points, radii.begin(), radius_of);
  const double limit = farthest * quantile(radii, 0.9);
  std::erase_if(points, [&](const Vec3d& point) { return radius_of(point) > limit; });
}

/// On a surface of even density, the disc that reaches the nearest point of a random Nth of all holds N on average.
std::vector<double> areas_of(const Device& device, const std::vector<Vec3d>& points) {
  constexpr int64_t parts = 8;
  constexpr int64_t parts_used = 5;
  const Mesh cloud{.positions = points};
  const Frame frame = unit_frame(cloud);
  const Buffer<Vec3f> local = upload(device, local_positions(cloud, frame));
  const int64_t part_size = local.size() / parts;
  const Buffer<uint32_t> order = query_order(device, local);
  const Buffer<float> squared_distances(device, local.size());
  const Buffer<int32_t> rows(device, local.size());
  std::vector<double> areas(points.size());
  for (int64_t part = 0; part < parts_used; ++part) {
    const PointTree tree(device, local.span().subspan(part * part_size, part_size));
    point_to_point(device, local, tree, {squared_distances, rows}, {.order = order});
    const std::vector<float> found = download(device, squared_distances);
    for (int64_t k = 0; k < local.size(); ++k) {
      // In its own part a point finds itself.
      const auto others = static_cast<double>(k < parts_used * part_size ? parts_used - 1 : parts_used);
      areas[k] += std::numbers::pi * square(frame.scale) * found[k] / (parts * others);
    }
  }
  return areas;
}

Cloud without_strays(const std::vector<Vec3d>& points, const std::vector<double>& areas) {
  // A part of a scan that was seen at a slant is a few times sparser than the rest. Strays are far sparser.
  constexpr double sparsest = 12;
  // No point counts for more, lest the strays that remain outweigh the surface.
  constexpr double heaviest = 2;
  const double usual_area = quantile(areas, 0.5);
  Cloud cloud;
  for (size_t k = 0; k < points.size(); ++k) {
    if (areas[k] > sparsest * usual_area) continue;
    cloud.points.push_back(points[k]);
    cloud.areas.push_back(min(areas[k], heaviest * usual_area));
  }
  cloud.frame = unit_frame({.positions = cloud.points});
  return cloud;
}

void warn_of_losses(Warnings& warnings, size_t before, size_t after, const std::string& why) {
  if (after == before) return;
  warnings.push_back(about_points(fmt::format("left out {} of {} points, which {}", before - after, before, why)));
}

}  // namespace

Mesh finite_part(Mesh points, Warnings& warnings) {
  const bool has_normals = !points.normals.empty() && points.normal_faces.empty();
  const auto is_finite = [&](size_t row) {
    // Devices compute in float.
    const auto fits = [](const Vec3f& v) { return std::isfinite(v.x) && std::isfinite(v.y) && std::isfinite(v.z); };
    return fits(cast<float>(points.positions[row])) && (!has_normals || fits(points.normals[row]));
  };
  std::vector<int32_t> rows(points.positions.size());
  int32_t count = 0;
  for (size_t row = 0; row < rows.size(); ++row) rows[row] = is_finite(row) ? count++ : -1;
  if (count == std::ssize(rows)) return points;
  warn_of_losses(warnings, rows.size(), count, "are not finite");
  Mesh kept;
  for (size_t row = 0; row < rows.size(); ++row) {
    if (rows[row] < 0) continue;
    kept.positions.push_back(points.positions[row]);
    if (has_normals) kept.normals.push_back(points.normals[row]);
  }
  for (const auto& [a, b, c] : points.faces) {
    if (rows[a] >= 0 && rows[b] >= 0 && rows[c] >= 0) kept.faces.push_back({rows[a], rows[b], rows[c]});
  }
  return kept;
}

Cloud clean_cloud(const Device& device, const Mesh& given, const std::vector<SeenView>& views, Warnings& warnings) {
  std::vector<Vec3d> points = sample_of(given);
  const size_t sampled = points.size();
  if (std::ssize(points) < fewest_cloud_points) {
    throw Error(about_points(
        fmt::format("the scan has {} distinct points; a fit needs at least {}", sampled, fewest_cloud_points)));
  }
  if (!views.empty()) keep_within_masks(device.threads(), views, points);
  const size_t within_masks = points.size();
  warn_of_losses(warnings, sampled, within_masks, "lie outside the masks");
  keep_near_middle(points);
  Cloud cloud = without_strays(points, areas_of(device, points));
  warn_of_losses(warnings, within_masks, cloud.points.size(), "lie far from the others");
  return cloud;
}

double median_distance(const Device& device, const Cloud& cloud, const Mesh& mesh) {
  constexpr size_t scored_points = 20'000;
  const Vec3d corner = Vec3d{1, 1, 1} * cloud.frame.scale;
  const Reference surface(device, mesh, {cloud.frame.centre - corner, cloud.frame.centre + corner});
  return quantile(surface.measure(cloud.sample(scored_points)).distances, 0.5);
}

}  // namespace penumbra::internal
