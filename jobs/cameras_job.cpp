#include "jobs/cameras_job.h"

#include <fmt/format.h>

#include "compute/runtime/parallel.h"
#include "io/files.h"
#include "io/image/grey_photo.h"
#include "io/photos/video.h"
#include "io/scene/draft.h"
#include "io/scene/formats/colmap_project.h"
#include "io/scene/scene_file.h"
#include "io/text.h"
#include "penumbra/cause.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

constexpr size_t most_photos = 500;
constexpr const char* more_overlap =
    "take a sharp photo every 10 to 15 degrees around the subject, and stand a plain or shiny one on something "
    "patterned";

bool is_scene_file(const fs::path& output) { return lower_case_extension(output) == ".json"; }

std::string advice_for(Mapping::Failure failure) {
  switch (failure) {
    case Mapping::Failure::no_motion:
      return "the photos all show the same view; walk around the subject between photos, or turn it by 10 to 15 "
             "degrees";
    case Mapping::Failure::no_parallax:
      return "the camera turned but hardly moved, which shows no depth; step sideways between photos, and walk around "
             "the subject";
    case Mapping::Failure::inconsistent:
      return "the photos contradict each other, as they do if a pattern repeats or something moved; keep the scene "
             "still, and put a few unlike things around the subject. COLMAP may do better";
    default:
      return fmt::format("the photos overlap too little to be placed; {}. COLMAP may do better", more_overlap);
  }
}

}  // namespace

CamerasJob::CamerasJob(fs::path source, SceneOptions reading)
    : source_(std::move(source)), reading_(std::move(reading)), photos_(bare_photos_at(source_)) {
  const std::string name = source_.string();
  const size_t count = photos_.files.size();
  if (!is_present(source_)) throw Error(name + ": no such file or folder");
  if (!reading_.images.empty() || reading_.object)
    throw ArgumentError(name +
                        ": has no cameras, so there is nothing to pair other photos with, and no object to choose");
  if (!photos_.video.empty() && !reading_.masks.empty())
    throw ArgumentError("loading.masks",
                        "a video's frames have no names to pair masks by; save its cameras as a scene first");
  if (!photos_.video.empty()) return;
  if (!is_folder(source_))
    throw Error(name + ": is neither a folder of photos nor a video, such as an MP4 or MOV file");
  if (count == 0)
    throw Error(name + ": the folder holds no photos, such as JPEG, HEIC or PNG files; for a video, name its file");
  if (count < least_photos)
    throw Error(fmt::format("{}: holds {}, and finding cameras takes at least {}; {}", name, counted(count, "photo"),
                            least_photos, more_overlap));
  if (count > most_photos) {
    throw Error(fmt::format(
        "{}: holds {} photos, and the limit is {}; use fewer, or find their cameras with COLMAP and give its model",
        name, count, most_photos));
  }
}

void CamerasJob::check_output(const fs::path& output) const {
  if (is_scene_file(output)) return check_writable(output);
  check_colmap_project(output, photos_.files.empty() ? fs::path() : folder_of(photos_.files[0]));
}

SparseModel CamerasJob::solve(const std::function<Device()>& device, int threads, const Monitor& monitor) {
  // Photos are decoded so many at a time, which bounds the memory.
  constexpr int batch = 64;
  const auto count = static_cast<int>(all_.size());
  std::optional<StructureFromMotion> motion;
  for (int first = 0; first < count && !monitor.stopped(); first += batch) {
    std::vector<GreyFile> files(min(batch, count - first));
    parallel_for(threads, std::ssize(files), [&](int64_t k) {
      Photo& photo = all_[first + k];
      try {
        if (!monitor.stopped())
          files[k] =
              photo.pixels.empty() ? read_grey(photo.name, searched_pixels) : to_grey(photo.pixels, searched_pixels);
      } catch (const Error& error) {
        photo.fault = error.notice().text;
      }
    });
    if (!motion) motion.emplace(device(), count);
    for (int k = 0; k < std::ssize(files) && !monitor.stopped(); ++k) {
      auto& [header, pixels, reduction, lens_name, focal_length] = files[k];
      all_[first + k].orientation = header.orientation;
      if (!pixels.empty()) {
        motion->add(first + k, {std::move(pixels), header.size.width, header.size.height, reduction},
                    {lens_name, focal_length, shown_up(header.orientation)});
      }
      monitor.report("finding features", first + k + 1, count);
    }
  }
  const auto is_faulty = [](const Photo& photo) { return !photo.fault.empty(); };
  if (const size_t faults = std::ranges::count_if(all_, is_faulty); faults > 0 && all_.size() - faults < least_photos)
    throw Error(std::ranges::find_if(all_, is_faulty)->fault);
  return motion && !monitor.stopped() ? motion->solve(monitor) : SparseModel{};
}

void CamerasJob::run(const std::function<Device()>& device, int threads, const Monitor& monitor) {
  for (const fs::path& file : photos_.files) all_.push_back({file});
  if (!photos_.video.empty()) {
    for (VideoFrame& frame : read_video(photos_.video, monitor, found.warnings))
      all_.push_back(
          {fmt::format("{:06}ms.jpg", int64_t{1000} * frame.number / frames_per_second), std::move(frame.image)});
  }
  SparseModel model =
      all_.size() < least_photos ? SparseModel{Mapping::Failure::no_motion} : solve(device, threads, monitor);
  found.interrupted = monitor.stopped();
  if (found.interrupted) return;
  if (model.failure != Mapping::Failure::none)
    throw Error(fmt::format("{}: {}", source_.string(), advice_for(model.failure)), Cause::photos_unmatched);
  for (int k = 0; k < std::ssize(all_); ++k) {
    if (const std::optional<Camera>& camera = model.cameras[k]) {
      placed_.push_back(k);
      found.scene.views.push_back({.camera = *camera,
                                   .image = photos_.video.empty() ? all_[k].name : "",
                                   .image_as_stored = all_[k].orientation != Orientation::upright});
    } else {
      found.left_out.push_back(all_[k].name);
    }
  }
  report(model);
  found.frames.resize(photos_.video.empty() ? 0 : placed_.size());
  parallel_for(threads, std::ssize(found.frames),
               [&](int64_t k) { found.frames[k] = to_rgba(std::move(all_[placed_[k]].pixels)); });
  found.points.resize(model.points.size());
  std::ranges::transform(model.points, found.points.begin(), &SparsePoint::position);
  found.error = model.error;
  points_ = std::move(model.points);
}

void CamerasJob::report(const SparseModel& model) {
  const bool has_group = model.other_group.size() >= least_photos;
  std::vector<std::string> apart, loose;
  for (int k = 0; k < std::ssize(all_); ++k) {
    if (!all_[k].fault.empty()) {
      found.warnings.push_back({all_[k].fault + "; it is left out"});
    } else if (!model.cameras[k]) {
      (has_group && std::ranges::count(model.other_group, k) > 0 ? apart : loose)
          .push_back(all_[k].name.filename().string());
    }
  }
  // A few photos that happen to match are no capture.
  constexpr size_t loose_per_placed = 3;
  if (loose.size() > loose_per_placed * placed_.size()) {
    throw Error(fmt::format("{}: only {} of the {} photos overlap enough to be placed; {}. COLMAP may do better",
                            source_.string(), placed_.size(), all_.size(), more_overlap),
                Cause::photos_unmatched);
  }
  if (model.breaks_order) {
    found.warnings.push_back(
        {"some photos match the next but were placed far from it, so the subject may look alike from two sides and "
         "its cameras be mixed up; take photos closer together, and put a few unlike things around it",
         Cause::photos_unmatched});
  }
  if (!apart.empty()) {
    found.warnings.push_back(
        {fmt::format(
             "left out a group of {} photos that match each other but do not join the other {}: {}; "
             "take more photos on the way from one group to the other, each sharing most of its view with the last",
             apart.size(), placed_.size(), fmt::join(apart, ", ")),
         Cause::photos_unmatched});
  }
  if (!loose.empty()) {
    found.warnings.push_back(
        {fmt::format("left out {} that could not be placed: {}; a photo must be sharp, and share most of its view with "
                     "two others",
                     counted(loose.size(), photos_.video.empty() ? "photo" : "frame"), fmt::join(loose, ", ")),
         Cause::photos_unmatched});
  }
}

void CamerasJob::save_frames(const fs::path& scene, int threads) {
  if (found.frames.empty()) return;
  const fs::path folder = is_scene_file(scene) ? fs::path(scene).replace_extension() += "-frames" : scene / "images";
  std::vector<FileContents> files(found.frames.size());
  parallel_for(threads, std::ssize(files), [&](int64_t k) {
    files[k] = {found.scene.views[k].image = folder / all_[placed_[k]].name, encode_jpeg(found.frames[k])};
  });
  make_folder(folder);
  write_file_set(files, "video frame", found.warnings);
}

void CamerasJob::hand_over(FitJob& job, const fs::path& saved_scene, int threads, Warnings& warnings) {
  if (!saved_scene.empty()) save_frames(saved_scene, threads);
  std::ranges::move(std::exchange(found.warnings, {}), std::back_inserter(warnings));
  DraftScene draft{.project = photos_.video.empty() ? source_ : ""};
  draft.views.reserve(found.scene.views.size());
  for (const View& view : found.scene.views)
    draft.views.push_back({.view = view, .name = view.image.filename().string()});
  assign_files(draft, reading_, warnings);
  job.options.upright = true;
  if (job.options.environment) {
    warnings.push_back(
        {.text = "is taken to have the first photo's camera toward +z, since bare photos have no frame of their own",
         .argument = "options.environment"});
  }
  job.input.scene = {};
  job.input.images.assign(found.frames.size(), {});
  job.numbers = {.total = draft.views.size()};
  for (size_t number = 0; number < draft.views.size(); ++number) {
    View& view = job.input.scene.views.emplace_back(std::move(draft.views[number].view));
    view.invert_mask = reading_.invert_masks;
    job.numbers.kept.push_back(number);
    job.numbers.stated_sizes.push_back({view.camera.width, view.camera.height});
    if (!found.frames.empty()) job.input.images[number] = {.image = std::move(found.frames[number])};
  }
}

void CamerasJob::save(const fs::path& output, int threads, const Monitor& monitor) {
  if (is_scene_file(output)) {
    save_frames(output, threads);
    return write_scene(output, found.scene);
  }
  std::vector<ProjectPhoto> photos(placed_.size());
  std::vector<int> view_of(all_.size());
  for (int view = 0; view < std::ssize(placed_); ++view) {
    const Photo& photo = all_[placed_[view]];
    photos[view] = {found.scene.views[view].camera, photo.name, found.frames.empty() ? nullptr : &found.frames[view],
                    photo.orientation};
    view_of[placed_[view]] = view;
  }
  for (size_t point = 0; point < points_.size(); ++point) {
    for (const auto& [photo, pixel] : points_[point].pixels) photos[view_of[photo]].features.push_back({pixel, point});
  }
  write_colmap_project(output, photos, found.points, threads, monitor, found.warnings);
  found.interrupted = monitor.stopped();
}

}  // namespace penumbra::internal

penumbra::FoundCameras penumbra::find_cameras(const Device& device, const std::filesystem::path& photos,
                                              const FindCamerasOptions& options) {
  const internal::Monitor monitor{options.on_progress, options.stop};
  internal::CamerasJob job(photos);
  if (!options.output.empty()) job.check_output(options.output);
  job.run([&] { return device; }, device.threads(), monitor);
  if (!options.output.empty() && !job.found.interrupted) job.save(options.output, device.threads(), monitor);
  return std::move(job.found);
}
