// `reconstruct`, as a script over the stages: observe, refine the cameras, choose the subject, fit the shape, bake the
// texture, report, and stand the model up.
#include "fit/arguments.h"
#include "fit/cameras/cameras.h"
#include "fit/color/color.h"
#include "fit/material/material.h"
#include "fit/report/report.h"
#include "fit/shape/shape.h"
#include "fit/subject/subject.h"
#include "penumbra/cause.h"

namespace penumbra {

using namespace internal;

namespace {

/// Moves the result into the frame that `upright` and `height` ask for.
void place_model(const Capture& capture, const std::vector<Vec2d>& photo_ups, const FitOptions& options,
                 FitResult& result) {
  const Vec3d up = capture.support ? capture.support->up : camera_up(result.cameras, photo_ups);
  Affine motion;
  if (options.upright) motion = standing(result.mesh.positions, up, -result.cameras[0].rotation[2]);
  if (options.height) motion = scaling(scale_to_height(result.mesh.positions, up, *options.height)) * motion;
  result.mesh = moved(std::move(result.mesh), motion);
  for (Camera& camera : result.cameras) camera = moved(camera, motion);
  if (result.light)
    result.light->environment = turned_panorama(capture.device, result.light->environment, motion.linear);
  result.transform = motion.rows();
}

}  // namespace

FitResult reconstruct(const Device& device, FitInput input, const FitOptions& options) {
  // A GLB of about 1.5 MB before its texture.
  constexpr int64_t usual_triangles = 50'000;
  constexpr int stages = 4;
  FitLog log{options.snapshots};
  check_reconstruct_arguments(input, options);
  const Monitor monitor{options.on_progress, options.stop};
  int stage = 0;
  const auto begin_stage = [&](const char* name) {
    if (options.on_stage) options.on_stage(name, ++stage, stages);
  };
  std::optional<Mesh> mesh = std::exchange(input.start, {});
  const std::vector<Vec2d> photo_ups = std::move(input.photo_ups);

  begin_stage("refining the cameras");
  const Evidence use{.mask = options.subject != Subject::scene, .depth = true, .normal = true, .image = true};
  Capture capture = observe(device, std::move(input), {use, options.hold_out, mesh.has_value()}, log.warnings);
  if (!capture.has_photos()) throw Error("the scene has no photos: give each view an \"image\"", Cause::photos_needed);
  if (options.bounds) capture.bounds = Box{(*options.bounds)[0], (*options.bounds)[1]};
  capture.coarseness = options.draft ? 2 : 1;
  capture = refine_cameras(std::move(capture), {.uses_photos = true}, monitor, log);

  begin_stage("finding the subject");
  const Subject subject = choose_subject(capture, {options.subject, options.upright}, monitor);

  begin_stage(subject == Subject::object ? "shaping the object" : "shaping the scene");
  FittedMesh fitted =
      fit_shape(capture, std::move(mesh),
                {.start = options.start, .gradient = options.gradient, .steps = options.steps, .needs_matches = false},
                monitor, log);

  begin_stage(options.solve.material ? "finding the material" : "texturing");
  const TextureOptions texture{options.triangles.value_or(usual_triangles), options.texture_size, options.steps};
  if (!log.interrupted) {
    options.solve.material ? fit_material(capture, fitted, {texture, options.environment, options.steps}, monitor, log)
                           : bake_texture(capture, fitted, texture, monitor, log);
  }
  FitResult result = report(capture, {.shape = Unknowns::Shape::vertices, .color = true, .cameras = true},
                            std::move(fitted), {}, std::move(log));
  result.subject = subject;
  if (options.upright || options.height) place_model(capture, photo_ups, options, result);
  return result;
}

}  // namespace penumbra
