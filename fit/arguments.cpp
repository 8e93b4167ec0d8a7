#include "fit/arguments.h"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>

#include "compute/runtime/arguments.h"
#include "fit/pose/color_match.h"
#include "geometry/atlas/texture_size.h"
#include "geometry/camera/camera.h"
#include "geometry/camera/check_camera.h"
#include "geometry/mesh/mesh.h"
#include "penumbra/cause.h"

namespace penumbra::internal {
namespace {

bool is_finite(const Vec3d& vector) { return std::isfinite(squared_length(vector)); }

void check_view(const Camera& camera, const ViewImages& images, int view) {
  const auto check = [&](const char* name, const auto& image, int channels) {
    if (image.empty() || (image.width == camera.width && image.height == camera.height && image.channels == channels &&
                          image.values.size() == size_t{1} * camera.width * camera.height * channels)) {
      return;
    }
    throw ArgumentError(Notice{
        .text = fmt::format("is {} x {} x {} with {} values, and must be {} x {} x {} or empty", image.width,
                            image.height, image.channels, image.values.size(), camera.width, camera.height, channels),
        .argument = fmt::format("input.images[{}].{}", view, name),
        .view = view});
  };
  check("mask", images.mask, 1);
  check("ignore", images.ignore, 1);
  check("image", images.image, 4);
  check("depth", images.depth, 1);
  check("normal", images.normal, 3);
}

void check_landmarks(const FitInput& input) {
  if (!input.landmarks.empty() && !input.start)
    throw ArgumentError("input.landmarks", "name the vertices of a start mesh", Cause::start_mesh_needed);
  for (size_t k = 0; k < input.landmarks.size(); ++k) {
    const Landmark& landmark = input.landmarks[k];
    const auto check = [&](const char* what, const char* whole, int64_t number, int64_t count) {
      if (number >= 0 && number < count) return;
      throw ArgumentError("input.landmarks", fmt::format("landmark {} names {} {}, but the {} has {}, counted from 0",
                                                         k, what, number, whole, count));
    };
    check("vertex", "start mesh", landmark.vertex, input.start ? std::ssize(input.start->positions) : 0);
    if (landmark.view) check("view", "scene", *landmark.view, std::ssize(input.scene.views));
    require(is_finite(landmark.position) && std::isfinite(squared_length(landmark.pixel)), "input.landmarks",
            "must be finite");
  }
}

void check_input(const FitInput& input) {
  require_size("input.images", std::ssize(input.images), std::ssize(input.scene.views));
  check_cameras(input.scene, "input.scene");
  if (!input.photo_ups.empty()) require_size("input.photo_ups", std::ssize(input.photo_ups), std::ssize(input.images));
  for (const Vec2d& up : input.photo_ups)
    require(std::isnormal(squared_length(up)), "input.photo_ups", "must be finite, and not zero");
  require(input.reduction >= 1, "input.reduction", "must be at least 1");
  for (int view = 0; view < std::ssize(input.images); ++view)
    check_view(scaled(input.scene.views[view].camera, 1.0 / input.reduction), input.images[view], view);
  if (input.points) check_mesh(*input.points, "input.points");
  check_landmarks(input);
  if (input.start) check_surface(*input.start, "input.start");
}

void check_limits(const FitOptions& options) {
  // An icosahedron.
  constexpr int64_t fewest_triangles = 20;
  require(options.hold_out == 0 || options.hold_out >= 2, "options.hold_out", "must be 0 or at least 2");
  require(options.steps.value_or(0) >= 0, "options.steps", "may not be negative");
  require(options.snapshots >= 0, "options.snapshots", "may not be negative");
  require(options.triangles.value_or(fewest_triangles) >= fewest_triangles, "options.triangles", "must be at least 20");
  if (options.texture_size) check_texture_size(*options.texture_size, "options.texture_size");
  require(!options.environment || options.solve.material, "options.environment",
          "is for the material, which is not solved for");
}

using Shape = Unknowns::Shape;
using Pose = Unknowns::Pose;
const char* paint_argument(const Unknowns& solve) {
  return solve.material ? "options.solve.material" : "options.solve.color";
}

constexpr const char* simplified_away = "name vertices that simplifying would remove";

}  // namespace

void check_fit_arguments(const FitInput& input, const FitOptions& options) {
  check_input(input);
  check_limits(options);
  const Unknowns& solve = options.solve;
  if (solve.pose != Pose::fixed && !input.start)
    throw ArgumentError("options.solve.pose", "needs the mesh to place", Cause::start_mesh_needed);
  if (solve.shape == Shape::fixed && !input.start) {
    throw ArgumentError(solve.paints() ? paint_argument(solve) : "options.solve",
                        "needs a start mesh, since the shape is not solved for", Cause::shape_needed);
  }
  require(!options.texture_size || solve.paints(), "options.texture_size",
          "is for the colour, which is not solved for");
  require(!options.triangles || !input.start || options.texture_size || solve.shape == Shape::distance_grid,
          "options.triangles", "cannot be met with a start mesh, which keeps its faces");
  if (options.use && options.use->image && !solve.paints() && !solve.cameras && solve.shape == Shape::fixed &&
      !(input.start && has_pattern(*input.start)))
    throw ArgumentError("options.use.image", "photos serve a pose only if the mesh has colours", Cause::color_needed);
  require(!solve.cameras || !input.images.empty(), "options.solve.cameras", "needs a scene");
  require(input.landmarks.empty() || !options.triangles, "input.landmarks", simplified_away);
  require(input.landmarks.empty() || solve.shape == Shape::vertices ||
              (solve.shape == Shape::fixed && solve.pose != Pose::fixed),
          "input.landmarks", "serve only a pose, or a shape that keeps its vertices");
}

void check_reconstruct_arguments(const FitInput& input, const FitOptions& options) {
  check_input(input);
  check_limits(options);
  require(input.landmarks.empty(), "input.landmarks", simplified_away);
  require(!options.height || (std::isnormal(*options.height) && *options.height > 0), "options.height",
          "must be positive");
  if (options.bounds) {
    const Vec3d sides = (*options.bounds)[1] - (*options.bounds)[0];
    require(is_finite(sides) && min(sides.x, min(sides.y, sides.z)) > 0, "options.bounds",
            "takes two corners, with X0 < X1, Y0 < Y1 and Z0 < Z1");
  }
}

void check_evidence(const Capture& capture, const FitOptions& options) {
  const auto need = [](bool lacking, const char* argument, const char* what, const char* key, Cause cause) {
    if (!lacking) return;
    throw Error(Notice{fmt::format("needs {}, and the scene has none: give each view {}", what, key), cause, argument});
  };
  const Unknowns& solve = options.solve;
  const Evidence asked = options.use.value_or(Evidence{}), &use = capture.use;
  need(solve.paints() && !capture.has_photos(), paint_argument(solve), "photos", "an \"image\"", Cause::photos_needed);
  need(asked.image && !capture.has_photos(), "options.use.image", "photos", "an \"image\"", Cause::photos_needed);
  need(asked.mask && !use.mask, "options.use.mask", "masks", "a \"mask\"", Cause::masks_needed);
  need(asked.depth && !use.depth, "options.use.depth", "depth maps", "a \"depth\"", Cause::other);
  need(asked.normal && !use.normal, "options.use.normal", "normal maps", "a \"normal\"", Cause::other);
  const bool moves = solve.shape != Shape::fixed || solve.pose != Pose::fixed || solve.cameras;
  const bool follows_photos = use.image || (asked.image && solve.cameras);
  if (moves && !use.mask && !use.depth && !use.normal && !follows_photos && !capture.points)
    throw Error("the fit needs masks, depth maps, normal maps or points", Cause::evidence_needed);
}

}  // namespace penumbra::internal
