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

/// With no mesh yet.
Start framed(const Capture& capture, const Frame& frame) {
  Start start{.frame = frame};
  if (capture.has_masks()) start.masks.emplace(capture.device, capture.fitted_views(), frame);
  return start;
}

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

void add_depth_maps(const Capture& capture, const Frame& frame, const Fusion& fusion) {
  const SurfaceMaps maps(capture, frame, map_strides(capture, frame, 2 * fusion.spacing()), {.depth = true});
  fusion.add({maps.projections, maps.depths.images(maps.extent)});
}

double missed_share(const MaskViews& masks, const DeviceMesh& mesh) {
  Scratch scratch;
  double sum = 0;
  for (const auto& misfit : masks.misfits(mesh.view(), scratch)) sum += misfit.missed;
  return sum / static_cast<double>(masks.cameras().size());
}

/// Digs out of the hull what the depths and the scan show to be empty. `outer` is the hull's mesh.
Start dug_out(const Capture& capture, const Frame& frame, MaskViews masks, Hull hull, const Mesh& outer) {
  const Device& device = capture.device;
  if (!capture.use.depth && !capture.cloud) return {frame, std::move(masks), std::move(hull.mesh)};
  const Fusion fusion(device, bounds(outer), &hull.solid);
  Origin origin = Origin::hull;
  if (capture.use.depth) {
    add_depth_maps(capture, frame, fusion);
    hull.mesh = fusion.surface();
    origin = Origin::carved;
    if (hull.mesh.faces.empty())
      throw Error("the depths lie behind all that the masks show: check their units, and each view's 'depth_scale'");
  }
  if (capture.cloud) {
    // Lines pass through a part that the scan lacks, so it may carve only what the masks do not miss.
    constexpr double most_lost = 0.01;
    const ScanViews scan = scan_views(device, *capture.cloud, frame, outer);
    fusion.add({upload(device, projections(scan.cameras)), upload(device, scan.depths).images(scan.extent)});
    DeviceMesh dug = fusion.surface();
    if (!dug.faces.empty() && missed_share(masks, dug) < missed_share(masks, hull.mesh) + most_lost)
      hull.mesh = std::move(dug);
  }
  return {frame, std::move(masks), std::move(hull.mesh), origin};
}

/// The box around the points that lie in the working ball, with room for a back behind what was seen from one side.
Box box_around(const std::vector<Vec3d>& points, const Frame& frame) {
  constexpr double room = 0.15;
  Box box;
  for (const Vec3d& point : points) {
    if (const Vec3d local = frame.to_local(point); length(local) < working_radius) box.include(local);
  }
  if (box.empty()) box.include({});
  return {box.low - Vec3d{room, room, room}, box.high + Vec3d{room, room, room}};
}

/// Without masks to carve a hull by: a map's holes are no sign that the object has any.
Start depth_start(const Capture& capture, const Frame& frame) {
  Start start = framed(capture, frame);
  const Fusion fusion(capture.device, box_around(depth_points(capture.fitted_views(), surveyed_points), frame),
                      nullptr);
  add_depth_maps(capture, frame, fusion);
  start.mesh = fusion.surface();
  start.origin = Origin::carved;
  if (start.mesh.faces.empty())
    throw Error("the depth maps agree on no surface: check the cameras, and each view's 'depth_scale'");
  return start;
}

/// Carves the hull, and again in a better frame while it turns out far smaller than the ball or is cut by it.
Start hull_start(const Capture& capture, Frame frame) {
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
      return dug_out(capture, frame, std::move(masks), std::move(hull), outer);
    frame = {frame.to_world(own.centre), frame.scale * own.scale};
  }
}

Start cloud_start(const Capture& capture, const Cloud& cloud) {
  Start start = framed(capture, cloud.frame);
  start.mesh = cloud_hull(capture.device, cloud);
  if (start.mesh.faces.empty())
    throw Error(Notice{"the scan encloses nothing", Cause::start_mesh_needed, "input.points"});
  return start;
}

Start sphere_start(const Capture& capture, const Frame& frame) {
  constexpr double radius = 0.7;
  constexpr int subdivisions = 3;
  Start start = framed(capture, frame);
  start.mesh = upload_mesh(capture.device, icosphere(subdivisions), {.scale = 1 / radius});
  start.origin = Origin::sphere;
  return start;
}

}  // namespace

Start given_start(const Capture& capture, const Mesh& given) {
  const std::optional<Frame> region = object_region(capture);
  Start start = framed(capture, region ? enclosing(*region, unit_frame(given)) : unit_frame(given));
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

Start found_start(const Capture& capture, StartShape shape) {
  const std::optional<Frame> region = object_region(capture);
  if (!region) no_common_region(capture);
  if (shape == StartShape::sphere) return sphere_start(capture, *region);
  if (!capture.region && capture.cloud) return cloud_start(capture, *capture.cloud);
  return capture.use.depth && !(capture.use.mask && capture.region) ? depth_start(capture, *region)
                                                                    : hull_start(capture, *region);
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
