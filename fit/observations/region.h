// Where the object is, from the cameras and masks alone.
#pragma once

#include <optional>

#include "geometry/camera/ray.h"
#include "penumbra/scene.h"
#include "render/raster/coverage.h"

namespace penumbra::internal {

/// A view and its decoded files, which it does not own.
struct SeenView {
  const Camera* camera;
  const ViewImages* images;
};

inline bool is_ignored(const ViewImages& images, int y, int x) {
  return !images.ignore.empty() && images.ignore(y, x) != 0;
}

/// Whether the pixel is at least half covered and not ignored.
inline bool is_object(const ViewImages& images, int y, int x) {
  return images.mask(y, x) >= 128 && !is_ignored(images, y, x);
}

/// The same for a view that may have no mask.
inline bool shows_object(const ViewImages& images, int y, int x) {
  return images.mask.empty() ? !is_ignored(images, y, x) : is_object(images, y, x);
}

/// The box of the object's pixels. Empty if there are none.
PixelBox mask_box(const ViewImages& images);

/// The point nearest to the lines of sight through the middles of the boxes. Nothing if the views are all from one
/// direction, or if it does not lie in front of most of them.
std::optional<Vec3d> triangulate_centres(const std::vector<SeenView>& views, const std::vector<PixelBox>& boxes);

/// A ball around the object, about that point. `boxes` holds each view's `mask_box`.
std::optional<Frame> find_region(const std::vector<SeenView>& views, const std::vector<PixelBox>& boxes);

/// A ball around some points that a few strays do not swell.
Frame ball_around(const std::vector<Vec3d>& points);

/// Whether the views' lines of sight to a point all lie near one line, so that their masks leave its length open.
bool look_along_one_line(const std::vector<SeenView>& views, const Vec3d& point);

/// How many pixels a unit of length covers at the origin, for a camera in the working frame.
double pixels_per_unit(const Camera& camera);

/// The median `pixels_per_unit` of some cameras.
float median_resolution(const std::vector<Camera>& cameras);

/// The factor that makes a sum over this camera's pixels count as it would at the given resolution. An outlier's is
/// tiny.
float view_weight(float resolution, const Camera& camera, bool outlier);

/// In the working frame, the fit keeps within this distance of the origin.
constexpr double working_radius = 1.3;

/// The part of a camera's image that shows the working ball, for a camera in the working frame. It may be empty.
PixelBox working_window(const Camera& camera);

/// Whether all of the working ball lies well in front of the camera, and between its near and far.
bool sees_whole_depth(const Camera& camera);

}  // namespace penumbra::internal
