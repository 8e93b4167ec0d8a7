// `reconstruct`, as a script over the stages: observe, refine the cameras, choose the subject, fit the shape, bake the
// texture, report, and stand the model up.
#include "fit/arguments.h"
#include "fit/cameras/cameras.h"
#include "fit/color/color.h"
#include "fit/material/material.h"
#include "fit/report/report.h"
#include "fit/shape/shape.h"
#include "fit/subject/subject.h"
#include "geometry/mesh/faces.h"
#include "penumbra/cause.h"

namespace penumbra {

using namespace internal;

namespace {

/// Presses the mesh into the box. If it `is_cut`, the faces that lie wholly outside go first.
void keep_within(const Box& box, bool is_cut, Mesh& mesh) {
  const auto pressed = [&](const Vec3d& point) { return min(max(point, box.low), box.high); };
  const auto is_outside = [&](int32_t vertex) { return pressed(mesh.positions[vertex]) != mesh.positions[vertex]; };
  if (is_cut) {
    std::erase_if(mesh.faces,
                  [&](const Face& face) { return is_outside(face.x) && is_outside(face.y) && is_outside(face.z); });
    mesh = without_unused_vertices(mesh.positions, mesh.faces);
  }
  if (mesh.faces.empty())
    throw Error(Notice{.text = "the photos show nothing within them", .argument = "options.bounds"});
  std::ranges::transform(mesh.positions, mesh.positions.begin(), pressed);
}

/// Simplifying leaves a flat base a little uneven.
void rest_on(const Support& support, Mesh& mesh) {
  const double tolerance = 0.001 * unit_frame(mesh).scale;
  for (Vec3d& position : mesh.positions) {
    if (support.height(position) < tolerance) position -= support.up * support.height(position);
  }
}

/// Moves the result into the frame that `upright` and `height` ask for.
void place_model(const Capture& capture, const FitOptions& options, FitResult& result) {
  const Affine motion = standing_and_scaling(result.mesh.positions, capture.up(), options.upright, options.height,
                                             -result.cameras[0].rotation[2]);
  result.mesh = moved(std::move(result.mesh), motion);
  for (Mesh& snapshot : result.snapshots) snapshot = moved(std::move(snapshot), motion);
  for (Camera& camera : result.cameras) camera = moved(camera, motion);
  if (result.light && options.upright) stand_upright(capture.device, motion.linear, *result.light);
  result.transform = motion.rows();
}

}  // namespace

FitResult reconstruct(const Device& device, FitInput input, const FitOptions& options) {
  // A GLB of about 1.5 MB before its texture.
  constexpr int64_t usual_triangles = 50'000;
  constexpr int stages = 4, draft_steps = 80;
  FitLog log{options.snapshots};
  check_reconstruct_arguments(input, options);
  const Monitor monitor{options.on_progress, options.stop};
  int stage = 0;
  const auto begin_stage = [&](const char* name) {
    if (options.on_stage) options.on_stage(name, ++stage, stages);
  };
  std::optional<Mesh> mesh = std::exchange(input.start, {});
  for (ViewImages& images : input.images) {
    if (options.subject == Subject::scene) images.mask = {};
  }

  begin_stage(options.draft ? "preparing the photos" : "refining the cameras");
  const Evidence use{.mask = true, .depth = true, .normal = true, .image = true};
  Capture capture = observe(device, std::move(input), {use, options.hold_out, mesh.has_value()}, log.warnings);
  if (!capture.has_photos()) throw Error("the scene has no photos: give each view an \"image\"", Cause::photos_needed);

  capture.coarseness = options.draft ? 2 : 1;
  if (!options.draft) capture = refine_cameras(std::move(capture), {.uses_photos = true}, monitor, log);

  begin_stage("finding the subject");
  if (options.bounds) capture.bounds = Box{(*options.bounds)[0], (*options.bounds)[1]};
  const Subject subject = choose_subject(capture, {options.subject, options.upright}, monitor);

  begin_stage(subject == Subject::object ? "shaping the object" : "shaping the scene");
  FittedMesh fitted = fit_shape(capture, std::move(mesh),
                                {.start = options.start,
                                 .gradient = options.gradient,
                                 .steps = options.draft && !options.steps ? draft_steps : options.steps,
                                 .needs_matches = false},
                                monitor, log);

  if (capture.bounds) keep_within(*capture.bounds, !capture.has_found_masks, fitted.mesh);

  begin_stage(options.solve.material ? "finding the material" : "texturing");
  const TextureOptions texture{options.triangles.value_or(usual_triangles), options.texture_size, options.steps};
  if (!log.interrupted) {
    options.solve.material ? fit_material(capture, fitted, {texture, options.environment, options.steps}, monitor, log)
                           : bake_texture(capture, fitted, texture, monitor, log);
  }
  if (capture.bounds) keep_within(*capture.bounds, false, fitted.mesh);
  if (subject == Subject::object && capture.support) rest_on(*capture.support, fitted.mesh);
  FitResult result = report(capture, {.shape = Unknowns::Shape::vertices, .color = true, .cameras = true},
                            std::move(fitted), {}, std::move(log));
  result.subject = subject;
  if (options.upright || options.height) place_model(capture, options, result);
  return result;
}

}  // namespace penumbra
