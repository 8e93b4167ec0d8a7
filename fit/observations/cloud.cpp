#include "fit/observations/cloud.h"

#include <numbers>
#include <numeric>

#include "compute/math/random.h"
#include "compute/runtime/parallel.h"
#include "fit/context.h"
#include "fit/statistics.h"
#include "geometry/camera/lens.h"
#include "geometry/mesh/surface_samples.h"
#include "geometry/query/deviation.h"
#include "geometry/topology/weld.h"

namespace penumbra::internal {
namespace {

/// A few for each face of the finest mesh that a fit makes.
constexpr int64_t most_points = 300'000;
constexpr int64_t fewest_points = 32;

/// Distinct points in random order.
std::vector<Vec3d> sample_of(const Mesh& scan) {
  std::vector<Vec3d> points = scan.faces.empty() ? scan.positions : surface_samples(scan, most_points);
  // PrefixSums that write a row for every pixel repeat one point for all that they missed.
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
bool ruled_out_by_masks(const FitContext& context, const Vec3d& point) {
  int seen = 0;
  int against = 0;
  for (const int view : context.fitted) {
    const Camera& camera = context.input.scene.views[view].camera;
    const ViewImages& images = context.input.images[view];
    const Vec2d pixel = project(camera, point).value_or(Vec2d{-1, -1});
    if (!(pixel.x >= 0 && pixel.y >= 0 && pixel.x < camera.width && pixel.y < camera.height)) continue;
    const int reach = 2 + max(camera.width, camera.height) / 200;
    const auto background = [&](Vec2i step) {
      const Vec2i at = min(max(cast<int32_t>(pixel) + step * reach, {}), {camera.width - 1, camera.height - 1});
      return images.mask(at.y, at.x) == 0 && (images.ignore.empty() || images.ignore(at.y, at.x) == 0);
    };
    ++seen;
    against +=
        std::ranges::all_of(std::array<Vec2i, 5>{{{0, 0}, {1, 0}, {0, 1}, {-1, 0}, {0, -1}}}, background) ? 1 : 0;
  }
  return 3 * seen < std::ssize(context.fitted) || 5 * against > seen;
}

void keep_within_masks(FitContext& context, std::vector<Vec3d>& points) {
  constexpr int64_t chunk = 4096;
  const int64_t count = std::ssize(points);
  std::vector<uint8_t> out(count);
  parallel_for(context.device.threads(), divide_up(count, chunk), [&](int64_t task) {
    for (int64_t k = task * chunk; k < min(count, (task + 1) * chunk); ++k)
      out[k] = ruled_out_by_masks(context, points[k]);
  });
  int64_t kept = 0;
  for (int64_t k = 0; k < count; ++k) {
    if (out[k] == 0) points[kept++] = points[k];
  }
  if (kept < max(fewest_points, count / 100)) {
    throw Error("--points: the scan lies outside the masks; it must be in the cameras' frame and units");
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

Scan without_strays(const std::vector<Vec3d>& points, const std::vector<double>& areas) {
  // A part of a scan that was seen at a slant is a few times sparser than the rest. Strays are far sparser.
  constexpr double sparsest = 12;
  // No point counts for more, lest the strays that remain outweigh the surface.
  constexpr double heaviest = 2;
  const double usual_area = quantile(areas, 0.5);
  Scan scan;
  for (size_t k = 0; k < points.size(); ++k) {
    if (areas[k] > sparsest * usual_area) continue;
    scan.points.push_back(points[k]);
    scan.areas.push_back(min(areas[k], heaviest * usual_area));
  }
  scan.frame = unit_frame({.positions = scan.points});
  return scan;
}

void warn_of_losses(Warnings& warnings, size_t before, size_t after, const std::string& why) {
  if (after == before) return;
  warnings.push_back({"--points: left out " + std::to_string(before - after) + " of " + std::to_string(before) +
                      " points, which " + why});
}

}  // namespace

Scan prepare_scan(FitContext& context) {
  const std::optional<Mesh>& given = context.input.points;
  std::vector<Vec3d> points = given ? sample_of(*given) : std::vector<Vec3d>();
  const size_t sampled = points.size();
  if (std::ssize(points) < fewest_points) {
    throw Error("--points: the scan has " + std::to_string(sampled) + " distinct points; a fit needs at least " +
                std::to_string(fewest_points));
  }
  if (context.use.mask) keep_within_masks(context, points);
  const size_t within_masks = points.size();
  warn_of_losses(context.result.warnings, sampled, within_masks, "lie outside the masks");
  keep_near_middle(points);
  Scan scan = without_strays(points, areas_of(context.device, points));
  warn_of_losses(context.result.warnings, within_masks, scan.points.size(), "lie far from the others");
  return scan;
}

void score_scan(FitContext& context) {
  constexpr size_t scored_points = 20'000;
  // As a share of the scan's radius. Noise is seldom a tenth of this.
  constexpr double too_far = 0.03;
  if (!context.scan) return;
  FitResult& result = context.result;
  const std::span points(context.scan->points.data(), min(scored_points, context.scan->points.size()));
  const Frame& ball = context.scan->frame;
  const Vec3d corner = Vec3d{1, 1, 1} * ball.scale;
  const Reference mesh(context.device, result.mesh, {ball.centre - corner, ball.centre + corner});
  const double distance = quantile(mesh.measure(points).distances, 0.5);
  result.scan_distance = distance;
  if (result.interrupted || !result.failure.empty() || result.losses.empty() || distance <= too_far * ball.scale)
    return;
  result.failure = "half of the scan is more than " + std::to_string(std::lround(100 * distance / ball.scale)) +
                   "% of its radius from the fit: check that it has the frame and units of the scene or the start mesh";
}

}  // namespace penumbra::internal
