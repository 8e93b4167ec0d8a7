#include "fit/start/start.h"

#include <algorithm>

#include "fit/observations/surface_maps.h"
#include "fit/start/cloud_hull.h"
#include "fit/start/hull.h"
#include "fit/start/sightlines.h"
#include "geometry/mesh/shapes.h"
#include "geometry/topology/weld.h"
#include "penumbra/cause.h"

namespace penumbra::internal {
namespace {

[[noreturn]] void no_common_region(const Capture& capture) {
  if (const std::optional<Notice> mistake = diagnose(capture)) throw Error(*mistake);
  throw Error(capture.fitted.size() < 2
                  ? "one view cannot tell how far away the object is: add views from other sides, or start from a mesh"
                  : "the masks have no region in common that the cameras see from two directions: check the cameras, "
                    "or start from a mesh",
              Cause::start_mesh_needed);
}

/// The smallest ball that holds two others.
Frame enclosing(const Frame& a, const Frame& b) {
  const double apart = length(b.centre - a.centre);
  if (apart + b.scale <= a.scale) return a;
  if (apart + a.scale <= b.scale) return b;
  const double radius = (apart + a.scale + b.scale) / 2;
  return {a.centre + (b.centre - a.centre) * ((radius - a.scale) / apart), radius};
}

/// Throws Error if they cannot be matched, and are all that there is.
std::optional<Photos> photos_of(const Capture& capture, const Frame& frame, const FitOptions& options) {
  if (!capture.use.image) return {};
  Photos photos(capture, frame, options);
  const Evidence& use = capture.use;
  if (photos.fault && !use.mask && !use.depth && !use.normal && !capture.cloud) throw Error(*photos.fault);
  return photos;
}

/// With no mesh yet.
Start framed(const Capture& capture, const Frame& frame, const FitOptions& options) {
  Start start{.frame = frame, .photos = photos_of(capture, frame, options)};
  if (capture.has_masks()) start.masks.emplace(capture.device, capture.fitted_views(), frame);
  return start;
}

bool has_matches(const Start& start) { return start.photos && !start.photos->fault; }

/// Enough to tell where the object is.
constexpr size_t surveyed_points = 20'000;

/// Where the masks show the object, or else the points, or else the depths.
std::optional<Frame> object_region(const Capture& capture) {
  if (capture.region) return capture.region;
  if (capture.cloud) return capture.cloud->frame;
  if (!capture.use.depth) return {};
  const std::vector<Vec3d> points = depth_points(capture.fitted_views(), surveyed_points);
  const std::optional<Frame> ball = points.empty() ? std::nullopt : std::optional(ball_around(points));
  return ball && ball->scale > 0 ? ball : std::nullopt;
}

/// Fuses the depth maps and the photos' matches into the start's mesh. There must be one of the two.
void carve_by_depths(const Capture& capture, const Fusion& fusion, Start& start) {
  if (capture.use.depth) {
    const SurfaceMaps maps(capture, start.frame, map_strides(capture, start.frame, 2 * fusion.spacing()),
                           {.depth = true});
    fusion.add({maps.projections, maps.depths.images(maps.extent)});
  }
  if (start.photos && has_matches(start)) {
    const PhotoLevel& level = start.photos->levels[start.photos->stereo.level];
    fusion.add({level.projections, start.photos->stereo.depths.images(level.extent)});
  }
  start.mesh = fusion.surface();
  start.origin = Origin::carved;
  if (!start.mesh.faces.empty()) return;
  throw Error(capture.use.depth ? "the depth maps leave no solid: check the cameras, and each view's 'depth_scale'"
                                : "the photos leave no solid: check the cameras");
}

double missed_share(const MaskViews& masks, const DeviceMesh& mesh) {
  Scratch scratch;
  double sum = 0;
  for (const auto& misfit : masks.misfits(mesh.view(), scratch)) sum += misfit.missed;
  return sum / static_cast<double>(masks.cameras().size());
}

/// Digs out of the hull, whose mesh the start has and `outer` is, what depths, photos and a scan show to be empty.
Start dug_out(const Capture& capture, Start start, const Solid& hull, const Mesh& outer) {
  const Device& device = capture.device;
  if (!capture.use.depth && !has_matches(start) && !capture.cloud) return start;
  const Fusion fusion(device, bounds(outer), &hull);
  if (capture.use.depth || has_matches(start)) carve_by_depths(capture, fusion, start);
  if (!capture.cloud || !start.masks) return start;
  // Lines pass through a part that the scan lacks, so it may carve only what the masks do not miss.
  constexpr double most_lost = 0.01;
  const ScanViews scan = scan_views(device, *capture.cloud, start.frame, outer);
  fusion.add({upload(device, projections(scan.cameras)), upload(device, scan.depths).images(scan.extent)});
  DeviceMesh dug = fusion.surface();
  if (!dug.faces.empty() && missed_share(*start.masks, dug) < missed_share(*start.masks, start.mesh) + most_lost)
    start.mesh = std::move(dug);
  return start;
}

/// The box around the points that lie in the working ball, with room for a back behind what was seen from one side.
Box box_around(const std::vector<Vec3d>& points) {
  constexpr double room = 0.15;
  Box box;
  for (const Vec3d& point : points) {
    if (length(point) < working_radius) box.include(point);
  }
  if (box.empty()) box.include({});
  return {box.low - Vec3d{room, room, room}, box.high + Vec3d{room, room, room}};
}

/// Without masks to carve a hull by: a map's holes are no sign that the object has any.
Start depth_start(const Capture& capture, Start start) {
  std::vector<Vec3d> points;
  if (start.photos && has_matches(start)) points = start.photos->points(capture.device, surveyed_points);
  for (const Vec3d& point : depth_points(capture.fitted_views(), capture.use.depth ? surveyed_points : 0))
    points.push_back(start.frame.to_local(point));
  carve_by_depths(capture, Fusion(capture.device, box_around(points), nullptr), start);
  return start;
}

/// Carves the hull, and again in a better frame while it turns out far smaller than the ball or is cut by it.
Start hull_start(const Capture& capture, Frame frame, const FitOptions& options) {
  constexpr int most_tries = 3;
  constexpr double smallest = 0.7;
  constexpr double largest = 0.97 * working_radius;
  for (int tries = 1;; ++tries) {
    MaskViews masks(capture.device, capture.fitted_views(), frame);
    Hull hull = visual_hull(capture.device, masks);
    if (hull.mesh.faces.empty()) no_common_region(capture);
    const Mesh outer = download_mesh(capture.device, hull.mesh.view());
    const Frame own = unit_frame(outer);
    const bool cut = std::ranges::any_of(
        outer.positions, [](const Vec3d& position) { return squared_length(position) > square(largest); });
    if (tries == most_tries || (own.scale > smallest && !cut))
      return dug_out(capture,
                     {.frame = frame,
                      .masks = std::move(masks),
                      .mesh = std::move(hull.mesh),
                      .photos = photos_of(capture, frame, options)},
                     hull.solid, outer);
    frame = {frame.to_world(own.centre), frame.scale * own.scale};
  }
}

Start cloud_start(const Capture& capture, const Cloud& cloud, Start start) {
  start.mesh = cloud_hull(capture.device, cloud);
  if (start.mesh.faces.empty())
    throw Error(Notice{"the scan encloses nothing", Cause::start_mesh_needed, "input.points"});
  return start;
}

Start sphere_start(const Capture& capture, Start start) {
  constexpr double radius = 0.7;
  constexpr int subdivisions = 3;
  start.mesh = upload_mesh(capture.device, icosphere(subdivisions), {.scale = 1 / radius});
  start.origin = Origin::sphere;
  return start;
}

}  // namespace

Frame first_frame(const Capture& capture, const Mesh* given, const FitOptions& options) {
  const std::optional<Frame> region = object_region(capture);
  if (given != nullptr) return region ? enclosing(*region, unit_frame(*given)) : unit_frame(*given);
  if (!region && !(options.use && options.use->image)) no_common_region(capture);
  return region ? *region : photo_region(capture, options);
}

Start given_start(const Capture& capture, const Mesh& given, const FitOptions& options) {
  Start start = framed(capture, first_frame(capture, &given, options), options);
  const std::vector<int32_t> first = first_with_same_position(given.positions);
  Mesh welded;
  for (size_t vertex = 0; vertex < first.size(); ++vertex) {
    const bool is_first = first[vertex] == static_cast<int32_t>(vertex);
    start.joined.push_back(is_first ? static_cast<int32_t>(welded.positions.size()) : start.joined[first[vertex]]);
    if (is_first) welded.positions.push_back(given.positions[vertex]);
  }
  for (const Face& face : given.faces)
    welded.faces.push_back(map([&](int32_t vertex) { return start.joined[vertex]; }, face));
  start.mesh = upload_mesh(capture.device, welded, start.frame);
  start.origin = Origin::given;
  return start;
}

Start found_start(const Capture& capture, const FitOptions& options) {
  const Frame region = first_frame(capture, nullptr, options);
  if (options.start == StartShape::sphere) return sphere_start(capture, framed(capture, region, options));
  if (capture.region && (capture.use.mask || !capture.use.depth)) return hull_start(capture, region, options);
  Start start = framed(capture, region, options);
  if (capture.cloud && !capture.region && !has_matches(start))
    return cloud_start(capture, *capture.cloud, std::move(start));
  return depth_start(capture, std::move(start));
}

Mesh world_mesh(const Observations& seen, const DeviceMesh& mesh) {
  Mesh fitted = download_mesh(seen.device, mesh.view(), seen.frame);
  if (!std::ranges::all_of(fitted.positions,
                           [](const Vec3d& position) { return std::isfinite(squared_length(position)); })) {
    throw Error("the fit broke down, as it can when the mesh touches a camera: check the cameras and the start mesh");
  }
  return fitted;
}

Mesh deformed(Mesh given, const std::vector<int32_t>& joined, const std::vector<Vec3d>& positions) {
  for (size_t vertex = 0; vertex < joined.size(); ++vertex) given.positions[vertex] = positions[joined[vertex]];
  // The given normals are those of the old shape.
  given.normals.clear();
  given.normal_faces.clear();
  return given;
}

}  // namespace penumbra::internal
