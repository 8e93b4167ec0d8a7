// Fits a mesh to calibrated views and to points. Everything here is in the scene's own frame and units.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "penumbra/device.h"
#include "penumbra/error.h"
#include "penumbra/mesh.h"
#include "penumbra/scene.h"

namespace penumbra {

/// A known place of one of the start mesh's vertices: a point, or a pixel of a view.
struct Landmark {
  int32_t vertex = 0;
  /// Where `view` is unset.
  Vec3d position{};
  std::optional<int> view{};
  Vec2d pixel{};
};

struct FitInput {
  /// Its files are not read, and serve only to name views in notices.
  Scene scene;
  /// One for each view.
  std::vector<ViewImages> images;
  /// The mesh to start from. Unless a distance grid is solved for, the result has its vertex order, faces, polygons,
  /// groups and UVs.
  std::optional<Mesh> start;
  /// A cloud to fit to, or a mesh whose surface is sampled for one.
  std::optional<Mesh> points;
  std::vector<Landmark> landmarks{};
  /// Each pixel of `images` stands for a block of this many pixels a side, from the top left. Cameras and landmarks are
  /// at the full size.
  int reduction = 1;
  /// For each view, the direction in its image that is up when the photo is shown. Empty if that is -y in all.
  std::vector<Vec2d> photo_ups{};
};

/// An object is cut from its support and its surroundings, and closed. A scene is all that the photos show.
enum class Subject { object, scene };

enum class StartShape { hull, sphere };
enum class MaskGradient { edge, soft, scan };

/// What to solve for. The cameras come first, then the pose, then the shape, then the color or the material.
struct Unknowns {
  /// With a distance grid, holes can open and close.
  enum class Shape { fixed, vertices, distance_grid };
  /// A scaled pose is a rigid motion and one factor.
  enum class Pose { fixed, rigid, scaled };

  Shape shape = Shape::fixed;
  Pose pose = Pose::fixed;
  bool color = false;
  /// The views' poses, and the focal length and radial distortion that views share. They follow the start mesh if its
  /// pose and shape are fixed, and otherwise each other. Held-out views are placed last, and move no other.
  bool cameras = false;
  /// Maps of base color, roughness and metalness, and the light. They take the place of the color.
  bool material = false;

  [[nodiscard]] bool paints() const { return color || material; }
};

/// Which of the views' images the loss compares with. Photos, as `image`, shape the mesh by how they agree with each
/// other, and choose among the poses of a symmetric mesh with colors.
struct Evidence {
  bool mask = false, depth = false, normal = false, image = false;
};

struct FitOptions {
  /// Where the input has no mesh to start from.
  StartShape start = StartShape::hull;
  MaskGradient gradient = MaskGradient::edge;
  Unknowns solve{.shape = Unknowns::Shape::vertices};
  /// Unset means the masks, depths and normals that the views have, and for a pose their photos too.
  std::optional<Evidence> use;
  /// Views N - 1, 2N - 1, ... are scored but take no part in the fit. At least 2, or 0 for none.
  int hold_out = 0;
  /// Steps for each unknown, in place of its own schedule's.
  std::optional<int> steps;
  /// The most triangles that remeshing may make, or that a mesh is simplified to before it gets a texture; at least 20.
  std::optional<int64_t> triangles;
  /// About how many meshes to keep from the descent of the shape, and from each of the pose's two.
  int snapshots = 0;

  /// Called now and then with what is being solved, the steps done and the steps in all.
  std::function<void(const std::string&, int, int)> on_progress;
  /// Once this is true the fit stops, and returns the best that it has.
  const std::atomic<bool>* stop = nullptr;

  /// The color goes into one square texture of this side, on a new atlas.
  std::optional<int> texture_size{};
  /// For the material: the light that the photos were taken in, if it is known.
  std::optional<Environment> environment{};

  /// The rest is for `reconstruct` alone. Unset, the subject is the object if there are masks, or if the photos go
  /// around a bounded thing in their middle.
  std::optional<Subject> subject{};
  /// The lowest and the highest corner of a box that limits the model.
  std::optional<std::array<Vec3d, 2>> bounds{};
  /// Stands the model on the origin with +y up and the first view toward +z, and moves the cameras with it.
  bool upright = false;
  /// Scales the model and the cameras, so that it is this high.
  std::optional<double> height{};
  /// Several times as fast, with less detail and the cameras as given.
  bool draft = false;
  /// Called as each stage begins, with its name, its number from 1, and the number of stages.
  std::function<void(const std::string&, int, int)> on_stage{};
};

struct ViewScore {
  /// Of the hard mask with the view's; unset where the view has none, or was left out.
  std::optional<double> iou;
  /// In decibels, of the colored mesh against the photo; unset unless the color or material was solved for.
  std::optional<double> psnr;
  bool held_out = false;
  /// It disagrees with the other views, and was all but left out.
  bool outlier = false;
  /// From 0 to 1, how its photo correlates with its neighbours' through the mesh; unset unless it shaped the mesh.
  std::optional<double> photo_agreement{};
  /// How far solving for the cameras moved the object in it, as a root mean square in pixels.
  std::optional<double> correction{};
};

/// A run of steps with one loss.
struct Descent {
  /// What was solved for, as `on_progress` names it.
  std::string name;
  int steps = 0;
};

/// The light that a material was found under.
struct FittedLight {
  /// Equirectangular and in linear RGB, as an Environment takes it.
  Image<float> environment;
  /// It is fixed to the camera, as on a turntable or with a flash. `environment` is then as it stood for view 0,
  /// with the flash as a small bright spot.
  bool follows_camera = false;
  /// For each view, the factors on the light that give its photo's exposure and white balance; 1 if it was not fitted.
  std::vector<Vec3f> exposures{};
  /// The picture's top is +z, as in a scene whose `look.z_up` is set, unless the model was stood upright.
  bool z_up = false;
};

struct FitResult {
  Mesh mesh;
  /// One for each view.
  std::vector<ViewScore> views;
  /// The median distance from the input's points to the mesh.
  std::optional<double> points_distance;
  /// One for each step taken.
  std::vector<float> losses;
  std::vector<Mesh> snapshots;
  /// The rows of the matrix that took the start mesh to its pose, if that was solved for. For `reconstruct`, of that
  /// which took the scene's frame to the result's, if `upright` or `height` changed it.
  std::optional<std::array<Vec4d, 4>> transform;
  /// Finding the object, the start shape and all steps; not the scoring.
  double seconds = 0;
  bool interrupted = false;
  /// Set if the fit ended far from its targets. It says what to check.
  std::optional<Notice> failure;
  Warnings warnings;
  /// How `losses` divides, in order.
  std::vector<Descent> descents{};
  /// How many of the mesh's faces pass through another.
  int64_t crossing_faces = 0;
  /// For a pose: the share of the depths and points at the mesh that lie on it.
  std::optional<double> depth_agreement{};
  /// The largest distance of a vertex from its landmark, or from its pixel's line of sight.
  std::optional<double> landmark_distance{};
  /// If photos shaped the mesh: for each vertex, how they correlate around it, from 0 to 1; NaN where no two show it.
  std::vector<float> photo_agreement{};
  /// One for each view, if they were solved for.
  std::vector<Camera> cameras{};
  /// What `reconstruct` made a model of.
  std::optional<Subject> subject{};
  /// Set if the material was solved for.
  std::optional<FittedLight> light{};

  /// The mean over the views that were held out, or over those that were not; unset if none has such a score.
  [[nodiscard]] std::optional<double> mean_iou(bool held_out) const;
  [[nodiscard]] std::optional<double> mean_psnr(bool held_out) const;
};

/// Views with an empty or a missing mask, and points that are not finite, are left out with a warning. Throws
/// ArgumentError for malformed input or options that contradict it, and Error if the input cannot be fitted.
FitResult fit(const Device& device, FitInput input, const FitOptions& options = {});

/// From photos, with or without masks, to a small textured model. It is `fit` for the cameras, the shape and the color
/// with all that the views have, whatever `use` says. Of `solve`, only `material` counts. `triangles` is 50,000 by
/// default, and the texture about as fine as the photos.
FitResult reconstruct(const Device& device, FitInput input, const FitOptions& options = {});

}  // namespace penumbra
