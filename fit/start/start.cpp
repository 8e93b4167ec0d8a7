#include "fit/start/start.h"

#include <algorithm>

#include "fit/observations/surface_maps.h"
#include "fit/start/cloud_hull.h"
#include "fit/start/hull.h"
#include "fit/start/lowest_visible.h"
#include "fit/start/sightlines.h"
#include "fit/start/working_frame.h"
#include "geometry/mesh/shapes.h"
#include "geometry/topology/weld.h"
#include "penumbra/cause.h"

namespace penumbra::internal {
namespace {

/// With the photos matched, and no mesh yet.
Start framed(const Capture& capture, const Frame& frame, std::optional<MaskViews> masks, const Monitor& monitor) {
  Start start{{capture, frame, std::move(masks)}};
  if (!capture.use.image) return start;
  Photos photos(capture, frame, monitor);
  const Evidence& use = capture.use;
  if (photos.fault && !use.mask && !use.depth && !use.normal && !capture.cloud) throw Error(photos.fault->notice);
  start.unmatched = photos.fault;
  if (!photos.fault) start.seen.photos = std::move(photos);
  return start;
}

Start framed(const Capture& capture, const Frame& frame, const Monitor& monitor) {
  std::optional<MaskViews> masks;
  if (capture.has_masks()) masks.emplace(capture.device, capture.fitted_views(), frame, capture.coarseness);
  return framed(capture, frame, std::move(masks), monitor);
}

DepthViews depth_views(const Photos& photos) {
  const PhotoLevel& level = photos.levels[photos.stereo.level];
  return {level.projections, photos.stereo.depths.images(level.extent)};
}

/// Fuses the depth maps and the photos' matches into the start's mesh. There must be one of the two.
void carve_by_depths(const Capture& capture, Fusion& fusion, Start& start) {
  if (capture.use.depth) {
    const SurfaceMaps maps(capture, start.seen.frame, map_strides(capture, start.seen.frame, 2 * fusion.spacing()),
                           {.depth = true});
    fusion.add({maps.projections, maps.depths.images(maps.extent)});
  }
  if (start.seen.photos) fusion.add(depth_views(*start.seen.photos));
  start.mesh = fusion.surface(start.seen.masks ? &*start.seen.masks : nullptr);
  start.origin = Origin::carved;
  if (!start.mesh.faces.empty()) return;
  throw Error(capture.use.depth ? "the depth maps leave no solid: check the cameras, and each view's 'depth_scale'"
                                : "the photos leave no solid: check the cameras");
}

/// Carves again for as long as the photos' depths take away what the masks need, and once more if they dig false pits.
/// The pixels that misled them would mislead the descent too, so they are left out from then on.
void refute_depths(const Capture& capture, const Photos& photos, const MaskViews& masks, Fusion& fusion, Start& start) {
  constexpr int most_repeats = 3;
  int repeats = 0;
  for (; repeats < most_repeats && fusion.heed_outlines(masks, start.mesh.view()); ++repeats)
    carve_by_depths(capture, fusion, start);
  // A depth camera or a scanner may have seen what stereo has not.
  const bool has_pits = !capture.use.depth && !capture.cloud && fusion.fill_false_pits(photos, start.mesh.view());
  if (has_pits) carve_by_depths(capture, fusion, start);
  if (repeats == 0 && !has_pits) return;
  const PhotoLevel& level = photos.levels[photos.stereo.level];
  const Buffer<float> kept = clone(capture.device, photos.stereo.depths.span());
  fusion.drop_refuted(level.projections, kept.images(level.extent));
  photos.ignore_dropped(capture.device, photos.stereo.level, photos.stereo.depths, kept);
}

/// The hull's back, which no view shows, is a cone or a wedge. This cuts it off just behind what they do show.
void close_back(const Device& device, const Vec3d& viewed_side, bool has_support, const MaskViews& masks,
                Fusion& fusion, Start& start) {
  const float level = lowest_visible(device, masks, start.mesh.view(), cast<float>(viewed_side));
  const HalfSpace front({viewed_side, level - fusion.spacing()});
  if (!has_support) start.seen.allowed = front;
  fusion.limit_to(front);
  start.mesh = fusion.surface(&masks);
}

double uncovered_share(const MaskViews& masks, const DeviceMesh& mesh) {
  Scratch scratch;
  double sum = 0;
  for (const auto& misfit : masks.misfits(mesh.view(), scratch)) sum += misfit.uncovered;
  return sum / static_cast<double>(masks.cameras().size());
}

/// Carves out of the hull, whose mesh the start has and `outer` is, what depths, photos and a scan show to be empty.
Start carved(const Capture& capture, Start start, const Solid& hull, const Mesh& outer) {
  const Device& device = capture.device;
  if (!capture.use.depth && !start.seen.photos && !capture.cloud) return start;
  Fusion fusion(device, bounds(outer), &hull, capture.coarseness);
  if (capture.use.depth || start.seen.photos) carve_by_depths(capture, fusion, start);
  if (start.seen.photos && start.seen.masks) {
    refute_depths(capture, *start.seen.photos, *start.seen.masks, fusion, start);
    if (fusion.hollow_vessel(depth_views(*start.seen.photos))) start.mesh = fusion.surface(&*start.seen.masks);
    if (capture.viewed_side)
      close_back(device, *capture.viewed_side, capture.support.has_value(), *start.seen.masks, fusion, start);
  }
  if (!capture.cloud || !start.seen.masks) return start;
  // Lines pass through a part that the scan lacks, so it may carve only what the masks do not miss.
  constexpr double most_lost = 0.01;
  const ScanViews scan = scan_views(device, *capture.cloud, start.seen.frame, outer);
  fusion.add({upload(device, projections(scan.cameras)), upload(device, scan.depths).images(scan.extent)});
  DeviceMesh carved_mesh = fusion.surface(&*start.seen.masks);
  if (!carved_mesh.faces.empty() &&
      uncovered_share(*start.seen.masks, carved_mesh) < uncovered_share(*start.seen.masks, start.mesh) + most_lost)
    start.mesh = std::move(carved_mesh);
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
  if (start.seen.photos) points = start.seen.photos->points(capture.device, surveyed_depths);
  for (const Vec3d& point : depth_points(capture.fitted_views(), capture.use.depth ? surveyed_depths : 0))
    points.push_back(start.seen.frame.to_local(point));
  Fusion fusion(capture.device, box_around(points), nullptr, capture.coarseness);
  carve_by_depths(capture, fusion, start);
  return start;
}

/// Carves the hull, and again in a better frame while it turns out far smaller than the ball or is cut by it.
Start hull_start(const Capture& capture, Frame frame, const Monitor& monitor) {
  constexpr int most_tries = 3;
  constexpr double smallest = 0.7;
  constexpr double largest = 0.97 * working_radius;
  for (int tries = 1;; ++tries) {
    MaskViews masks(capture.device, capture.fitted_views(), frame, capture.coarseness);
    const HalfSpace allowed = capture.support ? HalfSpace(capture.support->to_local(frame)) : HalfSpace();
    Hull hull = visual_hull(capture.device, masks, allowed);
    if (hull.mesh.faces.empty()) no_common_region(capture);
    const Mesh outer = download_mesh(capture.device, hull.mesh.view());
    const Frame own = unit_frame(outer);
    const bool cut = std::ranges::any_of(
        outer.positions, [](const Vec3d& position) { return squared_length(position) > square(largest); });
    if (tries == most_tries || (own.scale > smallest && !cut)) {
      Start start = framed(capture, frame, std::move(masks), monitor);
      start.mesh = std::move(hull.mesh);
      start.seen.allowed = allowed;
      return carved(capture, std::move(start), hull.solid, outer);
    }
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

Start given_start(const Capture& capture, const Mesh& given, const Monitor& monitor) {
  Start start = framed(capture, frame_around(capture, given), monitor);
  const std::vector<int32_t> first = first_with_same_position(given.positions);
  Mesh welded;
  for (size_t vertex = 0; vertex < first.size(); ++vertex) {
    const bool is_first = first[vertex] == static_cast<int32_t>(vertex);
    start.seen.welded.push_back(is_first ? static_cast<int32_t>(welded.positions.size())
                                         : start.seen.welded[first[vertex]]);
    if (is_first) welded.positions.push_back(given.positions[vertex]);
  }
  for (const Face& face : given.faces)
    welded.faces.push_back(map([&](int32_t vertex) { return start.seen.welded[vertex]; }, face));
  start.mesh = upload_mesh(capture.device, welded, start.seen.frame);
  start.origin = Origin::given;
  return start;
}

Start found_start(const Capture& capture, StartShape shape, const Monitor& monitor) {
  const Frame region = find_frame(capture, capture.use.image, monitor);
  if (shape == StartShape::sphere) return sphere_start(capture, framed(capture, region, monitor));
  if (capture.region && (capture.use.mask || !capture.use.depth)) return hull_start(capture, region, monitor);
  Start start = framed(capture, region, monitor);
  if (capture.cloud && !capture.region && !start.seen.photos)
    return cloud_start(capture, *capture.cloud, std::move(start));
  return depth_start(capture, std::move(start));
}

void broke_down() {
  throw Error("the fit broke down, as it can when the mesh touches a camera: check the cameras and the start mesh");
}

Mesh world_mesh(const Observations& seen, const DeviceMesh& mesh) {
  Mesh fitted = download_mesh(seen.capture.device, mesh.view(), seen.frame);
  for (const Vec3d& position : fitted.positions) {
    if (!std::isfinite(squared_length(position))) broke_down();
  }
  return fitted;
}

}  // namespace penumbra::internal
