#include "jobs/fit_job.h"

#include <fmt/format.h>

#include "compute/runtime/parallel.h"
#include "fit/pose/color_match.h"
#include "geometry/assembly/affine.h"
#include "io/image/grey_photo.h"
#include "io/scene/camera_frame.h"
#include "io/scene/missing_files.h"
#include "io/scene/scene_output.h"
#include "jobs/cameras_job.h"
#include "jobs/light_file.h"
#include "jobs/pose_photos.h"
#include "penumbra/jobs.h"

namespace penumbra::internal {
namespace {

/// Landmarks count views and pixels as the scene's file does, before views are left out and cameras scaled down.
void renumber(std::vector<Landmark>& landmarks, const ViewNumbers& numbers, const Scene& scene, Warnings& warnings) {
  std::vector<Landmark> kept;
  for (Landmark landmark : landmarks) {
    if (landmark.view && *landmark.view >= 0 && std::cmp_less(*landmark.view, numbers.total)) {
      const auto place = std::ranges::find(numbers.kept, static_cast<size_t>(*landmark.view));
      if (place == numbers.kept.end()) continue;
      landmark.view = static_cast<int>(place - numbers.kept.begin());
      const Camera& camera = scene.views[*landmark.view].camera;
      const ImageSize stated = numbers.stated_sizes[*landmark.view];
      const Vec2d scale{1.0 * camera.width / stated.width, 1.0 * camera.height / stated.height};
      landmark.pixel = landmark.pixel * scale + (scale - Vec2d{1, 1}) / 2.0;
    }
    kept.push_back(landmark);
  }
  if (kept.size() < landmarks.size()) {
    warnings.push_back({.text = fmt::format("left out {} of {} landmarks with their views",
                                            landmarks.size() - kept.size(), landmarks.size()),
                        .argument = "input.landmarks"});
  }
  landmarks = std::move(kept);
}

/// `scale` is the similarity's. An environment cannot be tilted, so this drops it if that `turns`.
void move_lights(Look& look, const Affine& similarity, double scale, bool turns, Warnings& warnings) {
  if (look.lights) {
    for (DirectionalLight& light : *look.lights) light.direction = similarity.linear * light.direction / scale;
  }
  for (PointLight& light : look.point_lights) {
    light.position = similarity(light.position);
    light.direction = similarity.linear * light.direction / scale;
    light.color *= static_cast<float>(square(scale));
  }
  if (look.ground && look.ground->height)
    look.ground->height = turns ? std::nullopt : std::optional(*look.ground->height * scale);
  if (!turns) return;
  look.z_up = look.shows_environment = false;
  if (std::exchange(look.environment, {}))
    warnings.push_back({"the environment lies in the scene's own frame, so an upright scene does not name it"});
}

/// Takes what a scene says of the world, other than its cameras, through a similarity.
void move_contents(Scene& scene, const Affine& similarity, Warnings& warnings) {
  const auto move = [&](std::array<Vec4d, 4>& rows) { rows = (similarity * Affine::of_rows(rows)).rows(); };
  const double scale = length(similarity.linear[0]);
  const bool turns = similarity.linear[0].x != scale || similarity.linear[1].y != scale;
  move_lights(scene.look, similarity, scale, turns, warnings);
  bool loses_normals = false;
  for (SceneObject& object : scene.objects) move(object.transform);
  for (View& view : scene.views) {
    view.depth_scale *= scale;
    for (ViewObject& object : view.objects) {
      if (object.transform) move(*object.transform);
    }
    loses_normals = (turns && !std::exchange(view.normal, {}).empty()) || loses_normals;
  }
  if (loses_normals)
    warnings.push_back(
        {"the normal maps hold directions in the scene's own frame, so an upright scene does not name them"});
}

FitResult run_on_files(const Device& device, FitJob job, const FitFiles& files) {
  Warnings warnings;
  check_light_output(files.saved_light, job.options);
  const auto& [masks, images, invert_masks, object] = files.loading;
  if (job.task == FitJob::Task::reconstruct && is_bare(files.scene)) {
    CamerasJob cameras(files.scene, {masks, images, invert_masks, object});
    cameras.run([&] { return device; }, device.threads(), {job.options.on_progress, job.options.stop});
    if (cameras.found.interrupted) return {.interrupted = true};
    cameras.hand_over(job, files.saved_scene, device.threads(), warnings);
    if (job.input.images.empty()) job.read_images(device.threads(), warnings);
  } else if (!files.scene.empty()) {
    job.input.scene = read_scene(files.scene, {masks, images, invert_masks, object}, warnings, &job.numbers);
    job.read_images(device.threads(), warnings);
  }
  // A place that would be refused is refused before the work.
  if (!files.saved_scene.empty()) scene_outputs(files.saved_scene, job.input.scene);
  FitResult result = job.run(device);
  result.warnings.insert(result.warnings.begin(), warnings.begin(), warnings.end());
  if (!files.saved_scene.empty() && !result.interrupted)
    save_scene(files.saved_scene, job.input.scene, result.warnings);
  save_light(files.saved_light, result);
  return result;
}

}  // namespace

void FitJob::read_images(int threads, Warnings& warnings) {
  const std::optional<Evidence> asked = task == Task::fit ? options.use : std::nullopt;
  const Evidence use = asked.value_or(Evidence{.mask = true, .depth = true, .normal = true});
  const Wanted wanted{.mask = true, .image = use.image || solves_color(), .depth = use.depth, .normal = use.normal};
  ViewNumbers remaining{.total = numbers.total};
  for (const size_t place : leave_out_incomplete_views(input.scene, wanted, {.mask = use.mask}, warnings)) {
    remaining.kept.push_back(numbers.kept[place]);
    remaining.stated_sizes.push_back(numbers.stated_sizes.at(place));
  }
  renumber(input.landmarks, remaining, input.scene, warnings);
  if (wanted.image) input.reduction = photo_reduction(input.scene.views);
  if (task == Task::reconstruct) {
    // A draft uses about a third of these pixels.
    constexpr int halved_above = 600'000;
    const auto is_large = [](const View& view) {
      return int64_t{view.camera.width} * view.camera.height > halved_above;
    };
    if (options.draft && std::ranges::all_of(input.scene.views, is_large)) input.reduction *= 2;
    for (const View& view : input.scene.views) input.photo_ups.push_back(shown_up(CameraFrame(view).orientation()));
  }
  input.images = read_view_images(input.scene.views, wanted, threads, warnings, input.reduction);
  const bool matches_colors =
      !asked && options.solve.pose != Unknowns::Pose::fixed && input.start && has_pattern(*input.start);
  if (wanted.image || !matches_colors) return;
  // A few are enough to tell a mesh's sides apart.
  constexpr int64_t most_photos = 6;
  const int64_t stride = max<int64_t>(1, divide_up(std::ssize(input.images), most_photos));
  std::vector<Warnings> by_view(input.images.size());
  parallel_for(threads, divide_up(std::ssize(input.images), stride), [&](int64_t k) {
    add_photo(input.scene.views[k * stride], input.images[k * stride], by_view[k * stride]);
  });
  std::ranges::move(merge_view_warnings(by_view), std::back_inserter(warnings));
}

FitResult FitJob::run(const Device& device) {
  FitInput given = std::exchange(input, {.scene = input.scene});
  FitResult result = (task == Task::fit ? fit : reconstruct)(device, std::move(given), options);
  for (size_t view = 0; view < result.cameras.size(); ++view) input.scene.views[view].camera = result.cameras[view];
  if (task == Task::reconstruct && result.transform)
    move_contents(input.scene, Affine::of_rows(*result.transform), result.warnings);
  return result;
}

}  // namespace penumbra::internal

namespace penumbra {

using internal::FitJob;

FitResult fit_files(const Device& device, const FitFiles& files, FitInput input, const FitOptions& options) {
  return internal::run_on_files(device, {FitJob::Task::fit, std::move(input), options}, files);
}

FitResult reconstruct_files(const Device& device, const FitFiles& files, FitInput input, const FitOptions& options) {
  return internal::run_on_files(device, {FitJob::Task::reconstruct, std::move(input), options}, files);
}

}  // namespace penumbra
