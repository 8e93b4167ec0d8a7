// Cameras from the forms in which calibration tools give them.
#pragma once

#include <optional>

#include "geometry/camera/camera.h"

namespace penumbra::internal {

/// The camera, with no size, whose K [R t] is a positive multiple of P = [linear offset]. R has the sign of `linear`'s
/// determinant, so a mirrored world stays mirrored. Empty if `linear` is singular.
std::optional<Camera> camera_from_projection(const Mat3d& linear, const Vec3d& offset);

/// The largest entry of M M^T - I.
double orthogonality_error(const Mat3d& matrix);

/// Makes a rotation that was written with few digits orthogonal. A pinhole camera's pixels stay where they were,
/// because K takes up the difference.
void straighten_rotation(Camera& camera);

/// The rotation of the quaternion w + (x, y, z), which need not have unit length.
Mat3d rotation_from_quaternion(double w, const Vec3d& xyz);

/// The reverse, as (x, y, z, w) of length 1. The determinant must be 1.
Vec4d quaternion_of(const Mat3d& rotation);

/// The camera whose pose is the inverse of this one's: it converts camera-to-world to world-to-camera.
Camera with_inverse_pose(Camera camera);

/// The camera with its y and z axes reversed: it converts between OpenGL's axes and OpenCV's.
Camera with_opengl_axes_swapped(Camera camera);

/// K for focal lengths and a principal point, in pixels.
Mat3d intrinsics_from(const Vec2d& focal, const Vec2d& centre);

/// Where the optical axis meets the image unless calibration says otherwise.
Vec2d image_centre(const Camera& camera);

/// The focal length at which `pixels` span a full angle of `radians`.
double focal_length(int pixels, double radians);

/// A lens of this model, or of a simpler one that is the same: OpenCV's for Brown's, and a pinhole for OpenCV's.
Lens make_lens(Lens::Model model, const std::array<double, 8>& coefficients);

}  // namespace penumbra::internal
