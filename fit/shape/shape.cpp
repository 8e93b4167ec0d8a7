#include "fit/shape/shape.h"

#include "fit/photos/seen_part.h"
#include "fit/sdf/sdf.h"
#include "fit/shape/vertices.h"
#include "fit/terms/terms.h"

namespace penumbra::internal {
namespace {

/// Warns if masks are all that there is to follow, and they leave the shape's length along one line open.
void warn_of_open_depth(const Capture& capture, Warnings& warnings) {
  if (!capture.region || capture.use.depth || capture.use.normal || capture.use.image || capture.cloud ||
      !look_along_one_line(capture.fitted_views(), capture.region->centre)) {
    return;
  }
  warnings.push_back(
      {"the views do not bound the object: they all look along nearly one line, so its length along that "
       "line is a guess; add a view from the side"});
}

/// The given mesh with each vertex at the position of the one that it was welded to.
Mesh deformed(Mesh given, const std::vector<int32_t>& welded, const std::vector<Vec3d>& positions) {
  for (size_t vertex = 0; vertex < welded.size(); ++vertex) given.positions[vertex] = positions[welded[vertex]];
  // The given normals are those of the old shape.
  given.normals.clear();
  given.normal_faces.clear();
  return given;
}

}  // namespace

FittedMesh fit_shape(const Capture& capture, std::optional<Mesh> given, const ShapeOptions& options,
                     const Monitor& monitor, FitLog& log) {
  warn_of_open_depth(capture, log.warnings);
  Start start = given ? given_start(capture, *given, monitor) : found_start(capture, options.start, monitor);
  Observations& seen = start.seen;
  FittedMesh fitted{.frame = seen.frame};
  using Kind = Photos::Fault::Kind;
  if (start.unmatched && options.needs_matches && start.unmatched->kind != Kind::no_pattern) {
    fitted.failure = start.unmatched->notice;
  } else if (start.unmatched && start.unmatched->kind == Kind::disagreement) {
    fitted.disagreement = start.unmatched->notice;
  } else if (start.unmatched) {
    log.warnings.push_back(start.unmatched->notice);
  }

  ViewWeights weights(seen);
  const Objective objective{geometry_terms(start, weights, {options.gradient, options.distance_grid}), seen.frame,
                            &weights};
  if (options.distance_grid) {
    if (given) check_sdf_start(capture.device, start.mesh, *given, log.warnings);
    given.reset();
    if (auto vanished = solve_sdf(start, objective, options, monitor, log)) fitted.failure = std::move(vanished);
  } else {
    solve_vertices(start, objective, options, monitor, log);
  }

  if (seen.photos && !capture.has_masks() && !given) {
    DeviceMesh part = seen_part(capture.device, *seen.photos, seen.photos->stereo.level, start.mesh.view());
    if (!part.faces.empty()) start.mesh = std::move(part);
  }
  fitted.mesh = world_mesh(seen, start.mesh);
  if (given) fitted.mesh = deformed(std::move(*given), seen.welded, fitted.mesh.positions);
  fitted.outliers = weights.outliers();
  fitted.photos = std::move(seen.photos);
  return fitted;
}

}  // namespace penumbra::internal
