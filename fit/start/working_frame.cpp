#include "fit/start/working_frame.h"

#include "fit/observations/surface_maps.h"
#include "fit/photos/photos.h"
#include "penumbra/cause.h"

namespace penumbra::internal {
namespace {

/// The smallest ball that holds two others.
Frame enclosing(const Frame& a, const Frame& b) {
  const double apart = length(b.centre - a.centre);
  if (apart + b.scale <= a.scale) return a;
  if (apart + a.scale <= b.scale) return b;
  const double radius = (apart + a.scale + b.scale) / 2;
  return {a.centre + (b.centre - a.centre) * ((radius - a.scale) / apart), radius};
}

/// Where the masks show the object, or else the points, or else the depths.
std::optional<Frame> object_region(const Capture& capture) {
  if (capture.region) return capture.region;
  if (capture.cloud) return capture.cloud->frame;
  if (!capture.use.depth) return {};
  const std::vector<Vec3d> points = depth_points(capture.fitted_views(), surveyed_depths);
  const std::optional<Frame> ball = points.empty() ? std::nullopt : std::optional(ball_around(points));
  return ball && ball->scale > 0 ? ball : std::nullopt;
}

}  // namespace

Frame find_frame(const Capture& capture, bool uses_photos, const Monitor& monitor) {
  if (const std::optional<Frame> region = object_region(capture)) return *region;
  if (!uses_photos) no_common_region(capture);
  if (capture.bounds)
    return {capture.bounds->centre(), length(capture.bounds->high - capture.bounds->low) / (2 * working_radius)};
  return photo_region(capture, monitor);
}

Frame frame_around(const Capture& capture, const Mesh& mesh) {
  const std::optional<Frame> region = object_region(capture);
  return region ? enclosing(*region, unit_frame(mesh)) : unit_frame(mesh);
}

void no_common_region(const Capture& capture) {
  if (const std::optional<Notice> mistake = diagnose(capture)) throw Error(*mistake);
  throw Error(capture.fitted.size() < 2
                  ? "one view cannot tell how far away the object is: add views from other sides, or start from a mesh"
                  : "the masks have no region in common that the cameras see from two directions: check the cameras, "
                    "or start from a mesh",
              Cause::start_mesh_needed);
}

}  // namespace penumbra::internal
