#include "fit/start/start.h"

#include <algorithm>

#include "fit/start/cloud_hull.h"
#include "fit/start/hull.h"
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

/// Where the masks show the object, or else the points.
std::optional<Frame> object_region(const Capture& capture) {
  return !capture.region && capture.cloud ? capture.cloud->frame : capture.region;
}

/// Carves the hull, and again in a better frame while it turns out far smaller than the ball or is cut by it.
Start hull_start(const Capture& capture, Frame frame) {
  constexpr int most_tries = 3;
  constexpr double smallest = 0.7;
  constexpr double largest = 0.97 * working_radius;
  for (int tries = 1;; ++tries) {
    MaskViews masks(capture.device, capture.fitted_views(), frame);
    DeviceMesh mesh = visual_hull(capture.device, masks);
    if (mesh.faces.empty()) no_common_region(capture);
    const Mesh hull = download_mesh(capture.device, mesh.view());
    const Frame own = unit_frame(hull);
    const bool cut = std::ranges::any_of(
        hull.positions, [](const Vec3d& position) { return squared_length(position) > square(largest); });
    if (tries == most_tries || (own.scale > smallest && !cut)) return {frame, std::move(masks), std::move(mesh)};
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
  return start;
}

}  // namespace

Origin origin_of(const FitInput& input, const FitOptions& options) {
  if (input.start) return Origin::given;
  return options.start == StartShape::hull ? Origin::hull : Origin::sphere;
}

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
  return start;
}

Start found_start(const Capture& capture, StartShape shape) {
  const std::optional<Frame> region = object_region(capture);
  if (!region) no_common_region(capture);
  if (shape == StartShape::sphere) return sphere_start(capture, *region);
  return !capture.region && capture.cloud ? cloud_start(capture, *capture.cloud) : hull_start(capture, *region);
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
