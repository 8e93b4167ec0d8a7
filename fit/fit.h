// Fits a mesh to views and scans. Everything here is in the scene's own frame and units.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>

#include "compute/runtime/device.h"
#include "penumbra/error.h"
#include "penumbra/mesh.h"
#include "penumbra/scene.h"

namespace penumbra::internal {

struct FitInput {
  Scene scene;
  /// One for each view.
  std::vector<ViewImages> images;
  /// The mesh to start from, if one is given.
  std::optional<Mesh> start;
  /// A scan to fit to: a cloud or a mesh.
  std::optional<Mesh> points;
};

enum class StartShape { hull, sphere };
enum class MaskGradient { edge, soft, scan };

/// What to solve for. The pose comes first, then the shape or the distance grid, then the color.
struct Unknowns {
  bool shape = false, sdf = false, pose = false, color = false;
};

/// Which of the views' files the loss compares with.
struct Evidence {
  bool mask = false, depth = false, normal = false, image = false;
};

struct FitOptions {
  /// Where the input has no mesh to start from.
  StartShape start = StartShape::hull;
  MaskGradient gradient = MaskGradient::edge;
  Unknowns solve{.shape = true};
  /// Unset means the masks, depths and normals that the scene has.
  std::optional<Evidence> use;
  /// Views N - 1, 2N - 1, ... are scored but take no part in the fit. 0 for none.
  int hold_out = 0;
  /// Steps for each unknown, in place of its own schedule's.
  std::optional<int> steps;
  /// The most triangles that remeshing may make.
  std::optional<int64_t> triangles;
  /// The pose may also scale the mesh.
  bool pose_scale = false;
  /// About how many meshes to keep from along the way.
  int snapshots = 0;

  /// Called now and then with what is being solved, the steps done and the steps in all.
  std::function<void(const std::string&, int, int)> on_progress;
  /// Once this is true the fit stops, and returns the best that it has.
  const std::atomic<bool>* stop = nullptr;
};

struct ViewScore {
  /// Of the hard mask with the view's; unset where the view has none.
  std::optional<double> iou;
  /// In decibels, of the colored mesh against the photo; unset unless the color was solved for.
  std::optional<double> psnr;
  bool held_out = false;
  /// It disagrees with the other views, and was all but left out.
  bool outlier = false;
};

struct FitResult {
  Mesh mesh;
  std::vector<ViewScore> views;
  /// The median distance from the scan's points to the mesh.
  std::optional<double> scan_distance;
  /// One for each step taken.
  std::vector<float> losses;
  std::vector<Mesh> snapshots;
  /// The rows of the 4 x 4 matrix that took the given mesh to its pose.
  std::optional<std::vector<Vec4d>> transform;
  /// Finding the object, the start shape and all steps; not the scoring.
  double seconds = 0;
  bool interrupted = false;
  /// If not empty, the fit ended far from its targets, and this says what to check.
  std::string failure;
  Warnings warnings;

  /// The mean IoU of the views that were held out, or of those that were not; unset if there are none.
  [[nodiscard]] std::optional<double> mean_iou(bool held_out) const;
  [[nodiscard]] std::optional<double> mean_psnr(bool held_out) const;
};

/// Throws Error if the input cannot be fitted, and ArgumentError if an option lacks its data.
FitResult fit(const Device& device, FitInput input, const FitOptions& options);

}  // namespace penumbra::internal
