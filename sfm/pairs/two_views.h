// The geometry of two photos: which of their matches one motion explains, and what that motion may be.
#pragma once

#include "geometry/assembly/affine.h"
#include "sfm/features/feature_set.h"
#include "sfm/features/matcher.h"

namespace penumbra::internal {

/// Fewer matches may agree by chance.
constexpr int least_inliers = 15;

struct ViewPair : PhotoPair {
  /// The matches that agree with one fundamental matrix. Empty if they are too few.
  std::vector<Match> inliers{};
  /// What a camera that only turned and zoomed would leave of their motion, in the units of positions.
  double parallax = 0;
};

/// RANSAC with local optimisation (Chum, Matas and Kittler 2003), on the normalised eight-point algorithm.
ViewPair verify(const FeatureSet& set, PhotoPair pair);

/// The second camera's poses in the first's frame, a unit away, that explain the inliers about as well as any. A flat
/// scene has two, and so has one that is far away. The best is first.
std::vector<Affine> relative_poses(const FeatureSet& set, const ViewPair& pair, double first_focal,
                                   double second_focal);

/// The matrix E of a relative pose, for which b^T E a = 0.
inline Mat3d essential_matrix(const Affine& pose) {
  const Vec3d t = pose.shift;
  return Mat3d{{{0, -t.z, t.y}, {t.z, 0, -t.x}, {-t.y, t.x, 0}}} * pose.linear;
}

/// Sampson's estimate of how far two points are from agreeing with the matrix, with a sign.
inline double epipolar_error(const Mat3d& matrix, const Vec2d& a, const Vec2d& b) {
  const Vec3d line = matrix * Vec3d{a.x, a.y, 1}, other = matrix[0] * b.x + matrix[1] * b.y + matrix[2];
  return (dot(line.xy(), b) + line.z) / std::sqrt(squared_length(line.xy()) + squared_length(other.xy()) + 1e-300);
}

}  // namespace penumbra::internal
